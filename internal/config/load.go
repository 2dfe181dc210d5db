package config

import (
	"fmt"
	"reflect"

	"github.com/lacode-dev/lacode/internal/jsonc"
	"github.com/lacode-dev/lacode/internal/paths"
)

// Load reads config.json. What it cannot use keeps its default and gives a
// warning, except that a switch which sends code away is then off: the user may
// have tried to refuse it. Those switches are only the user's wish: package
// consent says whether they hold.
func Load(p paths.Paths) (c Config, warnings []string) {
	return Default().WithFile(p.Config("config.json"))
}

// WithFile lays a settings file over c. A missing file changes nothing.
func (c Config) WithFile(path string) (_ Config, warnings []string) {
	root, err := jsonc.LoadOptional(path)
	if root == nil && err == nil {
		return c, nil
	}
	return c.overlay(root, err, func(line int) string { return fmt.Sprintf("%s: line %d", path, line) })
}

// WithOptions lays the options of opencode's plugin entry, a JSON object, over c.
func (c Config) WithOptions(options []byte) (_ Config, warnings []string) {
	const source = "lacode's plugin options"
	root, err := jsonc.Parse(options)
	if err != nil {
		err = fmt.Errorf("%s: %w", source, err)
	}
	return c.overlay(root, err, func(int) string { return source })
}

func (c Config) overlay(root *jsonc.Node, err error, where func(line int) string) (Config, []string) {
	if err == nil && !root.IsObject() && !isNull(root) {
		err = fmt.Errorf("%s: the settings must be one object, in { and }", where(root.Line))
	}
	d := decoder{settings: settingsOf(reflect.ValueOf(&c).Elem(), ""), where: where, seen: map[string]bool{}}
	if err != nil {
		for _, s := range d.settings {
			s.withholdConsent()
		}
		return c, []string{err.Error() + "; until that is mended, none of it is used, and the pool and the context map are off"}
	}
	d.object(root, "")
	return c, d.warnings
}

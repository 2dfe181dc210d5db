package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/jsonc"
	"github.com/lacode-dev/lacode/internal/wire"
)

// A setting is a field of Config, or a section of it. Besides `json`, a field may be tagged:
//
//	oneof:"a b"    the words that it takes
//	min:"1"        its least value, in seconds for a Duration; the default is 0
//	consent:"yes"  a switch that is off when the user's wish cannot be understood
type setting struct {
	name  string // with its section, as in "notify.sounds"
	value reflect.Value
	tag   reflect.StructTag
}

func settingsOf(section reflect.Value, prefix string) (all []setting) {
	for field, value := range section.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		all = append(all, setting{prefix + name, value, field.Tag})
		if value.Kind() == reflect.Struct {
			all = append(all, settingsOf(value, prefix+name+".")...)
		}
	}
	return all
}

func (s setting) withholdConsent() bool {
	asks := s.tag.Get("consent") != ""
	if asks {
		s.value.SetBool(false)
	}
	return asks
}

// maxWarnings keeps some other JSON file, saved under this name, from filling the screen.
const maxWarnings = 20

type decoder struct {
	settings []setting
	where    func(line int) string
	seen     map[string]bool
	warnings []string
}

func (d *decoder) warn(n *jsonc.Node, format string, args ...any) {
	d.warnings = append(d.warnings, d.where(n.Line)+": "+wire.CleanLine(fmt.Sprintf(format, args...)))
}

func (d *decoder) object(object *jsonc.Node, prefix string) {
	for _, n := range object.Items {
		name := prefix + n.Key
		i := slices.IndexFunc(d.settings, func(s setting) bool { return fold(s.name) == fold(name) })
		switch {
		case n.Key == "$schema" || strings.HasPrefix(n.Key, "//"):
		case i < 0 && len(d.warnings) >= maxWarnings:
		case i < 0:
			d.unknown(n, wire.Cut(name, 80))
		case !isNull(n):
			d.known(n, d.settings[i])
		}
	}
}

func (d *decoder) known(n *jsonc.Node, s setting) {
	if s.value.Kind() == reflect.Struct && n.IsObject() {
		d.object(n, s.name+".")
		return
	}
	if d.seen[s.name] {
		d.warn(n, "%q is set twice; this one counts", s.name)
	}
	d.seen[s.name] = true
	value, err := s.parse(n)
	if err == nil {
		s.value.Set(value)
		return
	}
	outcome := "it is ignored"
	if s.withholdConsent() {
		outcome = "it counts as false"
	}
	d.warn(n, "%q %v, not %s; %s", s.name, err, wire.Cut(strings.Join(strings.Fields(string(n.JSON)), " "), 60), outcome)
}

func (d *decoder) unknown(n *jsonc.Node, name string) {
	meant, found := d.nearest(name)
	if !found {
		d.warn(n, "there is no setting %q; docs/settings.md lists them", name)
		return
	}
	note := ""
	if on, err := parseSwitch(n); (err != nil || !on) && meant.withholdConsent() {
		note = " That one is off for now."
	}
	d.warn(n, "there is no setting %q; did you mean %q?%s", name, meant.name, note)
}

// nearest finds the setting that a name misspells, or puts in the wrong section.
func (d *decoder) nearest(name string) (meant setting, found bool) {
	leaf := func(name string) string { return fold(name[strings.LastIndex(name, ".")+1:]) }
	best := 2 + len(leaf(name))/4
	for _, s := range d.settings {
		if distance := min(editDistance(fold(name), fold(s.name)), 1+editDistance(leaf(name), leaf(s.name))); distance < best {
			best, meant, found = distance, s, true
		}
	}
	return meant, found
}

// fold makes context_map, contextMap and "Context-Map" one name.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return r
	}, strings.ToLower(name))
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

// parse makes a fresh value, so that a bad one leaves nothing behind. Its errors start with "must".
func (s setting) parse(n *jsonc.Node) (reflect.Value, error) {
	target := reflect.New(s.value.Type())
	value := target.Elem()
	if _, custom := target.Interface().(json.Unmarshaler); custom {
		if err := n.Decode(target.Interface()); err != nil {
			return value, err
		}
		return value, s.checkLeast(value)
	}
	switch words := strings.Fields(s.tag.Get("oneof")); {
	case len(words) > 0:
		value.SetString(word(n))
		if !slices.Contains(words, value.String()) {
			return value, fmt.Errorf(`must be "%s"`, strings.Join(words, `" or "`))
		}
	case value.Kind() == reflect.Bool:
		on, err := parseSwitch(n)
		value.SetBool(on)
		return value, err
	case value.CanInt() || value.CanFloat():
		if json.Unmarshal([]byte(word(n)), target.Interface()) != nil {
			return value, errors.New("must be " + describe(value))
		}
	case value.Kind() == reflect.Struct || n.Decode(target.Interface()) != nil:
		return value, errors.New("must be " + describe(value))
	}
	return value, s.checkLeast(value)
}

func (s setting) checkLeast(value reflect.Value) error {
	if !value.CanInt() {
		return nil
	}
	least := reflect.New(value.Type())
	_ = json.Unmarshal([]byte(s.tag.Get("min")), least.Interface()) // no tag leaves 0
	if value.Int() < least.Elem().Int() {
		return fmt.Errorf("must be at least %v", least.Elem())
	}
	return nil
}

func describe(value reflect.Value) string {
	switch {
	case value.CanInt():
		return "a whole number"
	case value.CanFloat():
		return "a number"
	case value.Kind() == reflect.String:
		return "text in quotes"
	case value.Kind() == reflect.Slice:
		return `a list, such as ["a", "b"]`
	}
	return "an object, in { and }"
}

func parseSwitch(n *jsonc.Node) (bool, error) {
	switch word(n) {
	case "true", "on", "yes", "1":
		return true, nil
	case "false", "off", "no", "0":
		return false, nil
	}
	return false, errors.New("must be true or false")
}

// word is a value without its quotes, blanks and capitals.
func word(n *jsonc.Node) string {
	text := string(n.JSON)
	_ = n.Decode(&text) // what is no string stays as it was written
	return strings.ToLower(strings.TrimSpace(text))
}

func isNull(n *jsonc.Node) bool { return string(n.JSON) == "null" }

package installer

import (
	"os"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/plugin"
)

func TestAPluginThatTheUserEditedIsNeverLost(t *testing.T) {
	for name, edit := range map[string]func(shim string) string{
		"at the end":    func(shim string) string { return shim + "// mine\n" },
		"at the top":    func(shim string) string { return strings.Replace(shim, "\n", "\n// mine\n", 1) },
		"in the code":   func(shim string) string { return strings.Replace(shim, "return {", "return { mine: 1,", 1) },
		"in the binary": func(shim string) string { return strings.Replace(shim, `BINARY: "`, `BINARY: "/mine`, 1) },
	} {
		s := newScratchHome(t)
		s.install(withAgents(opencode))
		edited := edit(s.read(pluginFile))
		s.write(pluginFile, edited)
		s.must(s.uninstall())
		s.must(s.uninstall())
		if s.read(pluginFile) != edited {
			t.Errorf("%s: a second uninstall took it", name)
		}
		s.install(withAgents(opencode))
		if s.read(pluginFile) == edited {
			t.Errorf("%s: the install left it in use", name)
		}
		s.must(s.uninstall())
		if s.read(pluginFile) != edited {
			t.Errorf("%s: it was not put back", name)
		}
	}
}

func TestAnIntactPluginWithNoRecordIsRemoved(t *testing.T) {
	s := newScratchHome(t)
	s.write(pluginFile, string(plugin.Shim(`/an "odd" <home>/lacode`)))
	s.must(s.uninstall())
	if _, err := os.Lstat(s.path(pluginFile)); err == nil {
		t.Error("it is still there")
	}
}

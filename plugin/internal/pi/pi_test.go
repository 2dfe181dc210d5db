package pi

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/adapter"
)

func TestAnApprovalNamesEachFileThatOmpWouldReach(t *testing.T) {
	directory := t.TempDir()
	if err := os.Symlink("/nowhere/keys", filepath.Join(directory, "notes")); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct{ tool, text, input, want string }{
		"a write":           {"write", "", `{"path":"src/../a.txt","content":"x"}`, "write: a.txt"},
		"through a symlink": {"write", "", `{"path":"notes","content":"x"}`, "write: notes (really /nowhere/keys)"},
		"an unknown field":  {"write", "", `{"path":"a","content":"x","mode":"755"}`, "write (mode 755): a"},
		"into a database":   {"write", "", `{"path":"app.db:users","content":"x"}`, `write: {"path":"app.db:users","content":"x"}`},
		"with a shorthand":  {"write", "", `{"path":"~/a","content":"x"}`, `write: {"path":"~/a","content":"x"}`},
		"an edit":           {"edit", "\nFile: notes", `{"input":"[notes]\n+x"}`, "edit (for /nowhere/keys): [notes]\n+x"},
		"omp's reason":      {"bash", "\nReason: risky\nCommand: ls", `{"command":"ls"}`, "bash (reason risky): ls"},
	} {
		p := permission{Tool: c.tool, Text: "Allow tool: " + c.tool + c.text, Calls: []toolCall{{c.tool, json.RawMessage(c.input)}}}
		if got := p.request(directory).Text(); got != c.want {
			t.Errorf("%s: want %q, got %q", name, c.want, got)
		}
	}
}

func TestDoctorNamesTheFolderOfOmpsProfile(t *testing.T) {
	home := t.TempDir()
	site := adapter.Site{ConfigDir: filepath.Join(home, ".omp/agent")}
	for setting, want := range map[string]string{
		"OMP_PROFILE=work": ".omp/profiles/work/agent", "PI_PROFILE=default": "", "PI_CONFIG_DIR=.other": ".other/agent", "=": "",
	} {
		variable, value, _ := strings.Cut(setting, "=")
		env := adapter.Env{Getenv: func(name string) string { return map[string]string{variable: value}[name] }}
		env.Paths.Home = home
		found := checker("omp").checkFolder(env, site)
		if want == "" && len(found) > 0 || want != "" && (len(found) != 1 || !strings.Contains(found[0].Fix, filepath.Join(home, want, extensionFile))) {
			t.Errorf("%s: want the folder %q, got %+v", setting, want, found)
		}
	}
}

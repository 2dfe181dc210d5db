package userenv

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/internal/adapter"
	"github.com/lacode-dev/lacode/internal/disk"
)

var (
	opencode = adapter.Adapter{Name: "opencode", ConfigVariable: "OPENCODE_CONFIG_DIR", ConfigDir: ".config/opencode"}
	claude   = adapter.Adapter{Name: "claude", ConfigVariable: "CLAUDE_CONFIG_DIR", ConfigDir: ".claude"}
	codex    = adapter.Adapter{Name: "codex", ConfigVariable: "CODEX_HOME", ConfigDir: ".codex"}
	agents   = []adapter.Adapter{opencode, claude, codex}
)

// needShell also looks where `make js-deps` puts nushell, on amd64.
func needShell(t *testing.T, name string) string {
	t.Helper()
	program, err := exec.LookPath(name)
	if found, _ := filepath.Glob("../../node_modules/@nushell/*/bin/" + name); len(found) > 0 {
		program, err = filepath.Abs(found[0])
	}
	if err != nil && os.Getenv("CI") == "true" && runtime.GOARCH == "amd64" {
		t.Fatal(err)
	} else if err != nil {
		t.Skipf("left out: %s is not installed", name)
	}
	return program
}

func newHome(t *testing.T, files map[string]string) string {
	t.Helper()
	home := filepath.Join(t.TempDir(), "my home")
	for path, content := range files {
		if err := disk.Write(filepath.Join(home, path), []byte(content+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return home
}

func getenv(pairs ...string) func(string) string {
	pairs = append(pairs, "PATH=/usr/bin:/bin")
	return func(name string) string {
		for _, pair := range pairs {
			if value, found := strings.CutPrefix(pair, name+"="); found {
				return value
			}
		}
		return ""
	}
}

// litter lists the files that were not given, but for those that fish makes for any command.
func litter(home string, given map[string]string) (extra []string) {
	_ = fs.WalkDir(os.DirFS(home), ".", func(path string, entry fs.DirEntry, _ error) error {
		if _, known := given[path]; !known && !entry.IsDir() && !strings.HasPrefix(path, ".config/fish/") {
			extra = append(extra, path)
		}
		return nil
	})
	return extra
}

func TestInteractiveFollowsTheStartUpFiles(t *testing.T) {
	const (
		interactiveOnly = "case $- in *i*) ;; *) return;; esac\n"
		export          = `export OPENCODE_CONFIG_DIR="$HOME/mine"` + "\n"
		fishExport      = `status is-interactive; and set -gx OPENCODE_CONFIG_DIR "$HOME/mine"`
	)
	for name, c := range map[string]struct {
		shells string
		files  map[string]string
		want   string
	}{
		"nothing set":        {"bash", map[string]string{".bashrc": ""}, ".config/opencode"},
		"bashrc":             {"bash", map[string]string{".bashrc": interactiveOnly + export + "HISTFILE=~/.history; history -s x"}, "mine"},
		"XDG_CONFIG_HOME":    {"bash", map[string]string{".bashrc": interactiveOnly + "export XDG_CONFIG_HOME=~/cfg/"}, "cfg/opencode"},
		"profile":            {"bash", map[string]string{".bash_profile": export, ".bash_logout": "touch ~/logged-out"}, "mine"},
		"the login wins":     {"bash", map[string]string{".bash_profile": export, ".bashrc": "export OPENCODE_CONFIG_DIR=/other"}, "mine"},
		"not exported":       {"bash", map[string]string{".bashrc": "OPENCODE_CONFIG_DIR=/other"}, ".config/opencode"},
		"odd characters":     {"bash", map[string]string{".bashrc": `export OPENCODE_CONFIG_DIR=~/$'a\n%s\\"é'`}, "a\n%s\\\"é"},
		"prints, redirects":  {"bash", map[string]string{".bashrc": "seq 100000; printf x; exec >/dev/null\n" + export}, "mine"},
		"reads its input":    {"bash", map[string]string{".bashrc": "read -r answer; cat\n" + export}, "mine"},
		"leaves a job":       {"bash", map[string]string{".bashrc": "sleep 600 &\n" + export}, "mine"},
		"replaced by tmux":   {"bash tmux", map[string]string{".bashrc": `[ -z "$TMUX" ] && exec tmux new -A -s main` + "\n" + export}, "mine"},
		"starts tmux":        {"bash tmux", map[string]string{".bashrc": "tmux attach || tmux new -d 'touch ~/started'\n" + export}, "mine"},
		"replaced by zsh":    {"bash zsh", map[string]string{".bashrc": "export XDG_CONFIG_HOME=~/cfg; exec zsh -l"}, "cfg/opencode"},
		"zsh's files follow": {"bash zsh", map[string]string{".bashrc": interactiveOnly + "exec zsh -l", ".zshrc": export}, "mine"},
		"replaced by fish":   {"bash fish", map[string]string{".bashrc": "exec fish", ".config/fish/config.fish": fishExport}, "mine"},
		"zsh":                {"zsh", map[string]string{".zshrc": export + "HISTFILE=~/.history SAVEHIST=9; print -s x"}, "mine"},
		"zprofile":           {"zsh", map[string]string{".zprofile": export}, "mine"},
		"fish":               {"fish", map[string]string{".config/fish/config.fish": fishExport}, "mine"},
		"tcsh":               {"tcsh", map[string]string{".tcshrc": "set savehist=9\n" + `if ($?prompt) setenv OPENCODE_CONFIG_DIR "$HOME/mine"`}, "mine"},
		"dash":               {"dash", map[string]string{".profile": export}, "mine"},
		"nushell":            {"nu", map[string]string{".config/nushell/config.nu": `$env.OPENCODE_CONFIG_DIR = $env.HOME + "/mine"`}, "mine"},
	} {
		t.Run(name, func(t *testing.T) {
			var programs []string
			for shell := range strings.FieldsSeq(c.shells) {
				programs = append(programs, needShell(t, shell))
			}
			home := newHome(t, c.files)
			env, err := Interactive(t.Context(), home, getenv("SHELL="+programs[0]), agents)
			if got := env.ConfigDir(opencode); err != nil || got != filepath.Join(home, c.want) {
				t.Errorf("got %q, %v; want %q", got, err, c.want)
			}
			if extra := litter(home, c.files); extra != nil {
				t.Errorf("the shell left %q", extra)
			}
		})
	}
}

func TestAShellThatGivesNoAnswerLeavesWhatWasInherited(t *testing.T) {
	tooLate := errors.New("too late")
	for rc, want := range map[string]error{"trap '' TERM; sleep 600": tooLate, "exit": errNoAnswer} {
		ctx := t.Context()
		if want == tooLate {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeoutCause(ctx, 200*time.Millisecond, tooLate)
			defer cancel()
		}
		env, err := Interactive(ctx, newHome(t, map[string]string{".bashrc": rc}), getenv("SHELL="+needShell(t, "bash"), "XDG_CONFIG_HOME=/inherited"), agents)
		if got := env.ConfigDir(opencode); !errors.Is(err, want) || got != "/inherited/opencode" {
			t.Errorf("%s: got %q, %v", rc, got, err)
		}
	}
}

func TestEachAgentHasItsFolder(t *testing.T) {
	env := Inherited("/home/dev", getenv("XDG_CONFIG_HOME=/cfg", "CODEX_HOME=/codex", "OPENCODE_CONFIG_DIR=~/quoted"), agents)
	got := []string{env.ConfigDir(opencode), env.ConfigDir(claude), env.ConfigDir(codex)}
	if want := []string{"/cfg/opencode", "/home/dev/.claude", "/codex"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if env.Check(opencode) == nil || env.Check(codex) != nil || env.Check(claude) != nil {
		t.Error("only the relative path should be refused")
	}
}

package codex

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/adapter"
)

func TestTheHookIsSilentAndSucceedsWhateverLacodeDoes(t *testing.T) {
	binary := filepath.Join(t.TempDir(), `o'hara $HOME "x"`)
	var file struct {
		Hooks map[string][]struct{ Hooks []struct{ Command string } }
	}
	must(t, json.Unmarshal(files(adapter.Site{Binary: binary})[0].Content, &file))
	run := func() {
		t.Helper()
		hook := exec.CommandContext(t.Context(), "sh", "-c", file.Hooks["Stop"][0].Hooks[0].Command)
		hook.Stdin = strings.NewReader("{}")
		if said, err := hook.CombinedOutput(); err != nil || len(said) > 0 {
			t.Errorf("it said %q, and ended with %v", said, err)
		}
	}
	run()
	must(t, os.WriteFile(binary, []byte("#!/bin/sh\necho \"$*\" | tee \"$0.args\" /dev/stderr; exit 2\n"), 0o700))
	run()
	args, _ := os.ReadFile(binary + ".args")
	equal(t, string(args), "hook codex\n")
}

func TestDoctorFollowsTheStepsThatTurnTheHooksOn(t *testing.T) {
	w := newWorld(t).watch()
	save := func(name, content string) { must(t, os.WriteFile(w.home.Path(name), []byte(content), 0o600)) }
	hooks := string(files(w.site())[0].Content)
	save(hooksFile, `{"hooks":{}}`)
	if said := advice(w.site()); len(said) != 1 || !strings.Contains(said[0], "after your own") || strings.Contains(said[0], "cp ") {
		t.Errorf("a user with hooks of their own is told %q", said)
	}
	save(hooksFile, "\ufeff"+hooks)
	w.doctorSays("cannot read the hooks")
	save(hooksFile, string(files(adapter.Site{Binary: "/elsewhere"})[0].Content))
	w.doctorSays("do not run")
	save(hooksFile, strings.ReplaceAll(hooks, "\n", "\r\n"))
	w.doctorSays("not trusted yet")
	save("config.toml", `[hooks.state."`+w.home.Path(hooksFile)+`:stop:0:0"]`)
	equal(t, check(t.Context(), w.env, w.site()), nil)
	equal(t, advice(w.site()), nil)
}

package tmux

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/internal/running"
)

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func TestARealTmuxGivesTheWindowAndTheTyping(t *testing.T) {
	t.Setenv("SHELL", "/bin/sh")         // tmux runs a pane's command through it, and a build account may have none
	dir, err := os.MkdirTemp("", "tmux") // short enough for a socket
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	tmux := func(server string, args ...string) string {
		out, err := exec.Command("tmux", append([]string{"-u", "-f", os.DevNull, "-S", dir + server}, args...)...).CombinedOutput()
		if err != nil {
			t.Fatalf("tmux %q: %v: %s", args, err, out)
		}
		return strings.TrimSpace(string(out))
	}
	shown := tmux("/inner", "new-session", "-dP", "-F", "#{pane_id}", "-s", "my wörk", "cat")
	defer tmux("/inner", "kill-server")
	hidden := tmux("/inner", "new-window", "-dP", "-F", "#{pane_id}", "-t", ":3", "cat")
	find := func(pane string) Pane {
		return Here(t.Context(), func(name string) string {
			return map[string]string{"TMUX": dir + "/inner,1,0", "TMUX_PANE": pane}[name]
		})
	}
	if got := find(hidden).Name; got != "my wörk:3" {
		t.Errorf("got the window %q", got)
	}
	folder := dir + "/a\ttab and\na line break"
	if err := os.Mkdir(folder, 0o700); err != nil {
		t.Fatal(err)
	}
	if got := find(tmux("/inner", "new-window", "-dP", "-F", "#{pane_id}", "-t", ":4", "-c", folder, "cat")).Name; got != "my wörk:4" {
		t.Errorf("in the folder %q, got the window %q", folder, got)
	}
	if find(shown).TypedIn(t.Context(), time.Time{}) {
		t.Error("a detached session counts as typed in")
	}

	// A second tmux is the user's terminal.
	tmux("/outer", "new-session", "-d", "env", "-u", "TMUX", "tmux", "-S", dir+"/inner", "attach")
	defer tmux("/outer", "kill-server")
	eventually(t, "the client is attached", func() bool { return tmux("/inner", "list-clients") != "" })
	later := time.Now().Add(time.Second)
	if find(shown).TypedIn(t.Context(), later.Add(time.Minute)) {
		t.Error("old typing counts")
	}
	server := find(shown).Server.PID
	if runtime.GOOS == "linux" && (!running.NoInputSince(server, later.Add(time.Minute)) || running.NoInputSince(server, later.Add(-time.Minute))) {
		t.Error("the client's terminal does not tell when it was typed on")
	}
	eventually(t, "typing is seen", func() bool {
		tmux("/outer", "send-keys", "x")
		return find(shown).TypedIn(t.Context(), later)
	})
	if find(hidden).TypedIn(t.Context(), time.Time{}) {
		t.Error("typing in another pane counts")
	}
}

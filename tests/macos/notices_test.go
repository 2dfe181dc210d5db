package macos_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/lacode-dev/lacode/internal/config"
	"github.com/lacode-dev/lacode/internal/mute"
	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/receiver"
	"github.com/lacode-dev/lacode/tests/rig"
)

func TestUS18_TextReachesAMacAsItWasTyped(t *testing.T) {
	const title, body = `--remove=ALL "quoted" \`, "-e \" & (do shell script \"true\") & \"\n$(true) `true` é"
	for alerter, program := range map[string]string{"new": "alerter", "missing": "osascript", "old": "osascript", "denied": "osascript"} {
		t.Run(alerter, func(t *testing.T) {
			w := newWorld(t)
			w.must(w.Set("alerter", alerter))
			if alerter == "missing" {
				w.must(os.Remove(w.program("alerter")))
			}
			// Unlike a host's, a title of the laptop's own has nothing in front.
			_, err := w.receiver.Desktop.Show(t.Context(), receiver.Popup{Title: title, Body: body, Sound: "message"})
			w.must(err)
			if p := w.popup("quoted", 1); p.Program != program || p.Title != title || p.Body != body || !p.Sound {
				t.Errorf("got %+v", p)
			}
		})
	}
}

func TestUS11_AMacThatCanShowNothingSaysSo(t *testing.T) {
	w := newWorld(t)
	w.must(os.Remove(w.program("alerter")))
	w.must(os.Remove(w.program("osascript")))
	if err := w.notify(wire.Notice{Title: "Lost?"}); err == nil || !strings.Contains(err.Error(), "osascript is not installed") {
		t.Errorf("a notice got %v", err)
	}
	if err := w.receiver.Desktop.(receiver.Screen).Check(t.Context()); err == nil {
		t.Error("the check passed")
	}
}

func TestANoticeOnAMacIsReplacedClickedAndMuted(t *testing.T) {
	w := newWorld(t)
	w.receiver.Mutes = mute.Store{Dir: filepath.Join(w.Home, "mutes")}
	w.must(w.notify(wire.Notice{Title: "Working", Group: "turn", Silent: true}))
	first := w.popup("Working", 1)
	if first.Title != "[devbox] Working" || first.Sound {
		t.Errorf("got %+v", first)
	}
	w.must(w.notify(wire.Notice{Title: "Finished", Group: "turn", Session: "abcdefgh"}))
	second := w.popup("Finished", 1)
	if !w.Gone(first) || w.Gone(second) {
		t.Error("the second popup has not replaced the first")
	}
	w.must(w.Click(second))
	w.awaitJump("devbox/abcdefgh")

	w.must(w.notify(wire.Notice{Title: "Noise"}))
	noise := w.popup("Noise", 1)
	w.must(w.receiver.Mutes.Add(t.Context(), mute.Scope{Host: "devbox"}, 0))
	ctx, stop := context.WithCancel(t.Context())
	var attending sync.WaitGroup
	defer attending.Wait()
	defer stop()
	attendant := receiver.Attendant{Desktop: w.receiver.Desktop.(receiver.Screen), Receiver: func() receiver.Receiver { return w.receiver }}
	attending.Go(func() { attendant.Run(ctx) })
	w.await("the muted popup to go", func() bool { return w.Gone(noise) })
}

func TestTheExampleForTerminalNotifierKeepsATitleThatStartsWithABracket(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(rig.Repository(), "docs/notify.md"))
	w := newWorld(t)
	w.must(err)
	var example config.Config
	w.must(json.Unmarshal(regexp.MustCompile(`(?m)^\{.*terminal-notifier.*\}$`).Find(page), &example))
	command := example.Desktop.Command
	command[0] = w.program(filepath.Base(command[0]))
	w.receiver.Desktop = receiver.Command(command)
	for i, body := range []string{"(2 files)", "-1", `\n`, "plain"} {
		w.must(w.notify(wire.Notice{Title: "Built", Body: body}))
		if p := w.popup("", i+1); p.Title != "[devbox] Built" || p.Body != body {
			t.Errorf("for the body %q, got %+v", body, p)
		}
	}
}

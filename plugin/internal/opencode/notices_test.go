package opencode

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/wire"
)

const failure = "Failed: Fix the build|Invalid API key (HTTP 401)"

func TestUS11_AFinishSaysWhereHowLongAndTheOpeningProse(t *testing.T) {
	inWorld(t, "", func(t *testing.T, w *world) {
		w.finishTurn("root", 125*time.Second, "First.\n\n```\nnpm test\n```\nAll 12 tests pass.\n")
		got := w.Popups()[0].Notice
		got.Took -= got.Took % 1000 // each event takes a moment
		same(t, got, wire.Notice{
			Kind: wire.KindDone, Icon: wire.IconDone, Group: "root", Place: "shop", Agent: "opencode", Session: session.ID("opencode", "root"),
			Title: "Done: Fix the build", Body: "Took 2m 5s\nFirst.", Took: 125_000,
		})
	})
}

func TestUS11_WhatStaysSilent(t *testing.T) {
	inWorld(t, "", func(t *testing.T, w *world) {
		w.emit("idle", "root")
		w.finishTurn("child", time.Second, "found it")
		w.failTurn("grandchild")
		w.emit("session", "ours", object{"own": true})
		w.finishTurn("ours", time.Second, "map written")
		w.failTurn("ours")
		w.emit("busy", "root")
		w.emit("step", "root", object{"final": true})
		w.emit("interrupted", "root")
		w.emit("idle", "root")
		w.emit("busy", "root")
		w.emit("deleted", "root")
		w.expect()
	})
}

func TestUS11_EachErrorIsAnnouncedOnceAndNeverAsDone(t *testing.T) {
	inWorld(t, "", func(t *testing.T, w *world) {
		w.emit("failed", "root", object{"message": "Agent not found\n    at run (x.js)"})
		w.failTurn("root")
		w.emit("failed", "root", object{"message": "the same, with a stack"})
		w.emit("idle", "root")
		w.failTurn("root")
		w.expect("Failed: Fix the build|Agent not found", failure, failure)
	})
}

func TestAnErrorThatOpencodeGetsOverIsNotAnnounced(t *testing.T) {
	inWorld(t, "", func(t *testing.T, w *world) {
		w.emit("busy", "root")
		w.emit("failed", "root", object{"kind": "ContextOverflowError"})
		w.finishTurn("root", 0, "")
		w.expect("Done: Fix the build|Took under 1s")
	})
}

func TestTwoSessionsWithOneTitleNeverMerge(t *testing.T) {
	inWorld(t, "", func(t *testing.T, w *world) {
		w.emit("session", "twin", object{"title": "Fix the build"})
		var groups []string
		for i, session := range []string{"root", "twin", "root"} {
			w.finishTurn(session, time.Second, "ok")
			groups = append(groups, w.Popups()[i].Group)
		}
		same(t, groups, []string{"root", "twin", "root"})
	})
}

func TestABackgroundSubagentPutsTheFinishOff(t *testing.T) {
	inWorld(t, "", func(t *testing.T, w *world) {
		w.emit("busy", "root")
		w.emit("busy", "child")
		w.emit("delegated", "root")
		w.finishTurn("root", time.Second, "started it")
		w.finishTurn("child", time.Minute, "the report")
		w.finishTurn("root", time.Second, "it is done")
		w.expect("Done: Fix the build|Took 1m 2s\nit is done")
	})
}

func TestAFinishThatWasPutOffComesIfNoReportDoes(t *testing.T) {
	inWorld(t, "", func(_ *testing.T, w *world) {
		w.emit("delegated", "root")
		w.finishTurn("root", time.Second, "started it")
		w.finishTurn("child", time.Minute, "the report")
		w.expect()
		w.pass(5 * time.Second)
		w.expect("Done: Fix the build|Took 1m 6s\nstarted it")
	})
}

func TestALongWaitIsAnnouncedOnce(t *testing.T) {
	inWorld(t, "", func(t *testing.T, w *world) {
		at := func(d time.Duration) string { return time.Now().Add(d).Format("15:04 MST") }
		w.emit("busy", "root")
		w.park("child", 2*time.Hour)
		w.park("root", 40*time.Second)
		w.expect()
		w.pass(40 * time.Second)
		first := fmt.Sprintf("Rate limited: Fix the build|Until %s (30s from now)\nRate limit exceeded", at(30*time.Second))
		w.park("root", 30*time.Second)
		w.park("root", time.Hour)
		w.expect(first)

		w.emit("step", "root")
		w.emit("retry", "root", object{"message": "Bad gateway", "status": 502, "reset_ms": (48 * time.Hour).Milliseconds()})
		until := time.Now().Add(48 * time.Hour).Format("Mon 2 Jan 15:04 MST")
		w.expect(first, "Waiting for the provider: Fix the build|Until "+until+" (48h from now)\nBad gateway (HTTP 502)")
	})
}

func TestOnlyADeathInMidTurnIsAnnounced(t *testing.T) {
	for name, c := range map[string]struct {
		last func(*world)
		want []string
	}{
		"busy": {func(*world) {}, []string{"Cut off: Fix the build|opencode ended in the middle of a turn, after 3m."}},
		"idle": {func(w *world) {
			w.emit("idle", "child")
			w.emit("idle", "root")
		}, nil},
		"a subagent works on": {func(w *world) { w.emit("idle", "root") }, []string{"Cut off: Fix the build|opencode ended in the middle of a turn, after 3m."}},
		"Ctrl-C":              {func(w *world) { w.interrupt() }, nil},
		"goodbye":             {func(w *world) { w.send(object{"type": "bye"}) }, nil},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, "", func(_ *testing.T, w *world) {
				w.emit("busy", "root")
				w.emit("busy", "child")
				w.pass(3 * time.Minute)
				c.last(w)
				_ = w.shim.Close()
				w.pass(time.Second)
				w.expect(c.want...)
			})
		})
	}
}

func raiseEveryKind(w *world) (kinds []string) {
	w.finishTurn("root", 10*time.Second, "secret")
	w.failTurn("root")
	w.emit("busy", "root")
	w.park("root", time.Hour)
	w.askQuestion("q")
	w.askCommand("root", "p", "echo secret")
	for _, p := range w.Popups() {
		kinds = append(kinds, p.Kind)
	}
	return kinds
}

func TestEachKindHasItsSwitch(t *testing.T) {
	all := []string{"done", "error", "limit", "question", "permission"}
	for i, kind := range all {
		inWorld(t, `{"notify": {"`+kind+`": false}}`, func(t *testing.T, w *world) {
			same(t, raiseEveryKind(w), slices.Concat(all[:i], all[i+1:]))
		})
	}
	for settings, want := range map[string][]string{
		`{"notify": {"min_duration": "10s"}}`: all,
		`{"notify": {"min_duration": "11s"}}`: all[1:],
		`{"enabled": false}`:                  nil,
	} {
		inWorld(t, settings, func(t *testing.T, w *world) { same(t, raiseEveryKind(w), want) })
	}
}

func TestSoundsTitlesOnlyAndButtons(t *testing.T) {
	type look struct{ Sounds, Bodies, Buttons int }
	for settings, want := range map[string]look{
		`{}`:                                {5, 5, 4},
		`{"notify": {"sounds": false}}`:     {0, 5, 4},
		`{"notify": {"buttons": false}}`:    {5, 5, 0},
		`{"notify": {"titles_only": true}}`: {5, 0, 0},
	} {
		inWorld(t, settings, func(t *testing.T, w *world) {
			raiseEveryKind(w)
			var got look
			for _, p := range w.Popups() {
				if !p.Silent {
					got.Sounds++
				}
				if p.Body != "" {
					got.Bodies++
				}
				got.Buttons += len(p.Buttons())
			}
			same(t, got, want)
			if p := w.Popups()[4]; !strings.Contains(p.Body+p.Detail, "echo secret") || !p.Accepts("once") {
				t.Errorf("with %s, `lacode answer` could not show and allow %+v", settings, p.Notice)
			}
		})
	}
}

func TestAMisspeltSettingWarnsOnceAndKeepsTheDefault(t *testing.T) {
	inWorld(t, "{\"notify\": {\n\"dnoe\": false}}", func(t *testing.T, w *world) {
		w.failTurn("root")
		w.finishTurn("root", time.Second, "")
		w.expect(failure, "Done: Fix the build|Took 1s")
		if len(w.calls) != 1 || !strings.Contains(w.calls[0], "config.json: line 2") {
			t.Errorf("got the calls %q", w.calls)
		}
	})
}

func TestUS11_AnInterruptByLacodeIsAnnounced(t *testing.T) {
	inWorld(t, "", func(_ *testing.T, w *world) {
		for _, reason := range []string{"It was silent for 3m.", ""} {
			w.emit("busy", "root")
			if reason != "" {
				w.bridge.MarkAborted("root", reason)
			}
			w.emit("interrupted", "root")
			w.emit("idle", "root")
		}
		w.expect("Stopped by lacode: Fix the build|It was silent for 3m.")
	})
}

func TestAFinishInAPaneThatWasJustTypedInCanBeQuiet(t *testing.T) {
	// Stands in for tmux, as the real one has another clock. Package tmux is tested on the real one.
	bin := t.TempDir()
	const script = `#!/bin/sh
for format; do :; done
echo "$format" | sed 's/#{pane_id}/%1/; s/#{session_name}/work/; s/#{window_index}/2/; s/#{window_panes}/1/; s/#{client_activity}/946684800/; s/#{[a-z_]*}//g'`
	if err := os.WriteFile(bin+"/tmux", []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	for settings, want := range map[string][]string{
		`{}`: {"Done: Fix the build|Took 59s", failure, "Done: Fix the build|Took 3s"},
		`{"notify": {"quiet_when_typing": true}}`: {failure, "Done: Fix the build|Took 3s"},
	} {
		inWorld(t, settings, func(t *testing.T, w *world) {
			w.env = map[string]string{"TMUX": bin + "/socket,1,0", "TMUX_PANE": "%1"}
			w.finishTurn("root", 59*time.Second, "")
			w.failTurn("root")
			w.finishTurn("root", 3*time.Second, "")
			w.expect(want...)
			same(t, w.Popups()[0].Place, "shop · tmux work:2")
		})
	}
}

package claude

import (
	"bytes"
	"context"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/internal/adapter"
	"github.com/lacode-dev/lacode/internal/config"
	"github.com/lacode-dev/lacode/internal/paths"
	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/session/sessiontest"
	"github.com/lacode-dev/lacode/internal/wire"
)

// inTurn is a world whose session works on its first prompt.
func inTurn(t *testing.T) *world {
	w := newWorld(t)
	w.setStatus(object{"status": busy})
	w.fire(object{"hook_event_name": promptSubmit, "prompt": "Fix the tax\nin all shops"})
	return w
}

func (w *world) askFor(command string) *run {
	return w.fire(object{"hook_event_name": permissionRequest, "tool_name": "Bash", "tool_input": object{"command": command}})
}

func TestASessionIsNamedAfterItsFirstPromptUntilItHasATitle(t *testing.T) {
	w := inTurn(t)
	finishAs := func(want string) {
		t.Helper()
		w.fire(object{"hook_event_name": stop})
		if got := w.lastPopup().Title; got != want {
			t.Errorf("the title is %q, want %q", got, want)
		}
	}
	w.setStatus(object{"status": busy, "name": "project-3f", "nameSource": "derived"})
	w.fire(object{"hook_event_name": promptSubmit, "prompt": "Go on"})
	finishAs("Done: Fix the tax")
	w.setStatus(object{"status": busy, "name": "Tax rounding"})
	finishAs("Done: Tax rounding")
}

func TestOnlyTheSessionFileTellsOfAYes(t *testing.T) {
	w := inTurn(t)
	w.setStatus(object{"status": waiting})
	hold := w.askFor("make")
	w.setStatus(object{"status": busy})
	w.await("the hook's end", hold.ended)
	w.expect("working", "?Permission: Bash: make")
	if !w.lastPopup().Ended() || hold.stdout.Len() > 0 {
		t.Errorf("want the prompt withdrawn and nothing printed, got %q", &hold.stdout)
	}
}

func TestAHoldEndsWithClaudeCode(t *testing.T) {
	w := inTurn(t)
	w.setStatus(object{"status": waiting})
	hold := w.askFor("make")
	w.kill()
	w.await("the hook's end", hold.ended)
	must(t, w.env.Tracker.Sweep(t.Context()))
	w.expect("failed", "?Permission: Bash: make", "Cut off: claude ended in the middle of a turn")
}

func TestASubagentsErrorLeavesTheSessionsOwnDialogOpen(t *testing.T) {
	w := inTurn(t)
	w.setStatus(object{"status": waiting})
	w.askFor("make")
	w.fire(object{"hook_event_name": stopFailure, "agent_id": "a1", "error": "unknown"})
	w.expect("waiting", "?Permission: Bash: make")
}

func TestAskTimeoutRejects(t *testing.T) {
	w := inTurn(t)
	w.settings.AskTimeout = config.Duration(time.Millisecond)
	w.setStatus(object{"status": waiting})
	hold := w.askFor("make")
	w.await("the hook's end", hold.ended)
	if printed := hold.stdout.String(); !strings.Contains(printed, `"behavior":"deny","message":"Nobody answered`) {
		t.Errorf("the hook printed %s", printed)
	}
}

func TestADialogThatCannotBeHeldIsAnnounced(t *testing.T) {
	for name, file := range map[string]object{
		"no session file": nil, "a new status": {"status": "blocked"}, "claude --bg": {"status": waiting, "kind": detached},
	} {
		t.Run(name, func(t *testing.T) {
			w := inTurn(t)
			w.setStatus(file)
			w.askFor("make")
			w.expect("waiting", "Permission: Bash: make")
			w.fire(object{"hook_event_name": toolDone, "tool_name": "Bash", "tool_input": object{"command": "ls"}})
			w.expect("waiting", "Permission: Bash: make")
			w.fire(object{"hook_event_name": toolFailed, "tool_name": "Bash", "tool_input": object{"command": "make"}})
			w.expect("working", "Permission: Bash: make")
		})
	}
}

func TestACallThatEndsLeavesTheDialogOfASimilarOneOpen(t *testing.T) {
	asking := func(text string) object { return object{"questions": []object{{"question": text}}} }
	for tool, inputs := range map[string][2]object{
		"Grep":       {{"pattern": "TODO", "path": "/srv/one"}, {"pattern": "TODO", "path": "/srv/two"}},
		questionTool: {asking("Which database?"), asking("Which port?")},
	} {
		t.Run(tool, func(t *testing.T) {
			w := inTurn(t)
			w.setStatus(nil) // each hook then ends at once, and only a call's end settles its dialog
			for _, input := range inputs {
				w.fire(object{"hook_event_name": permissionRequest, "tool_name": tool, "tool_input": input})
			}
			for i, want := range []string{"waiting", "working"} {
				w.fire(object{"hook_event_name": toolDone, "tool_name": tool, "tool_input": inputs[i]})
				if got := w.state(); got != want {
					t.Errorf("after call %d the session is %s, want %s", i+1, got, want)
				}
			}
		})
	}
}

// An editor that was started in a pane hands that pane's variables on to its own terminals.
func TestASubagentsDialogIsHeldOnlyIfClaudeCodeRunsInThePaneThatNobodyWatches(t *testing.T) {
	dir, err := os.MkdirTemp("", "tmux") // short enough for a socket
	must(t, err)
	tmux := func(args ...string) *exec.Cmd {
		return exec.Command("tmux", append([]string{"-f", os.DevNull, "-S", dir + "/s"}, args...)...)
	}
	t.Cleanup(func() {
		_ = tmux("kill-server").Run()
		_ = os.RemoveAll(dir)
	})
	made, err := tmux("new-session", "-dP", "-F", "#{pane_id} #{pane_pid}", "sleep", "600").Output()
	must(t, err)
	pane, pid, _ := strings.Cut(strings.TrimSpace(string(made)), " ")
	for _, inPane := range []bool{false, true} {
		w, want := newWorld(t), "Permission: Bash: make"
		w.vars["TMUX"], w.vars["TMUX_PANE"] = dir+"/s,1,0", pane
		if inPane {
			w.vars["CLAUDE_PID"], w.file, want = pid, filepath.Join(filepath.Dir(w.file), pid+".json"), "?"+want
		}
		w.setStatus(object{"status": busy})
		// Under load, tmux may be too slow to say who watches, and then the dialog is only announced.
		w.await("the popup "+want, func() bool {
			w.fire(object{"hook_event_name": promptSubmit})
			w.fire(object{"hook_event_name": permissionRequest, "agent_id": "a1", "tool_name": "Bash", "tool_input": object{"command": "make"}})
			return !inPane || slices.Contains(w.popups(), want)
		})
		if !inPane {
			w.expect("waiting", want)
		}
	}
}

func TestTheWatcherFindsTheSessionFileOfASecondSettingsFolder(t *testing.T) {
	second, process := t.TempDir(), exec.Command("sleep", "600")
	process.Env = []string{configVariable + "=" + second}
	must(t, process.Start())
	t.Cleanup(func() {
		_ = process.Process.Kill()
		_ = process.Wait()
	})
	w := newWorld(t)
	w.vars["CLAUDE_PID"], w.vars[configVariable] = strconv.Itoa(process.Process.Pid), second
	w.file = string(statusFileOf(second, process.Process.Pid))
	must(t, os.MkdirAll(filepath.Dir(w.file), 0o700))
	w.setStatus(object{"status": shell})
	w.fire(object{"hook_event_name": stop, "last_assistant_message": "It serves.", "background_tasks": []object{{"id": "b1", "type": "shell"}}})
	w.watch(2 * commandTimeout)
	w.expect("done", "Done: It serves.")
}

func TestARunThatNobodyAttendsIsNeverHeld(t *testing.T) {
	w := inTurn(t)
	w.vars["CLAUDE_CODE_ENTRYPOINT"], w.vars["CLAUDE_CODE_SESSION_ATTENDED"] = "claude-code-github-action", "0"
	w.askFor("make")
	w.expect("working")
}

func TestAHeadlessFailureIsReadFromTheTranscriptIfItsHookWasKilled(t *testing.T) {
	w := newWorld(t)
	w.vars["CLAUDE_CODE_ENTRYPOINT"] = "sdk-cli"
	transcript := t.TempDir() + "/transcript"
	must(t, os.WriteFile(transcript, []byte(`{"type":"user","message":{"content":"hi"}}
{"type":"assistant","isApiErrorMessage":true,"message":{"content":[{"type":"text","text":"API Error: 429"}]}}
{"type":"last-prompt"}
`), 0o600))
	w.fire(object{"hook_event_name": promptSubmit})
	w.fire(object{"hook_event_name": sessionEnd, "reason": "other", "transcript_path": transcript})
	w.expect("failed", "Failed: API Error: 429")
}

func TestADialogWithoutAHookIsAnnouncedOnce(t *testing.T) {
	w := inTurn(t)
	w.setStatus(object{"status": waiting, "waitingFor": "dialog open"})
	w.watch(time.Minute)
	w.expect("working")
	w.setStatus(object{"status": waiting, "waitingFor": "sandbox request"})
	w.watch(time.Minute)
	const told = "Permission: A dialog is open (sandbox request). Answer it in Claude Code."
	w.expect("waiting", told)
	w.setStatus(object{"status": busy})
	w.watch(5 * time.Second)
	w.expect("working", told)
}

func TestAServerInTheBackgroundDelaysOneFinish(t *testing.T) {
	w := inTurn(t)
	finish := func(reply string) {
		w.fire(object{"hook_event_name": stop, "last_assistant_message": reply, "background_tasks": []object{{"id": "b1", "type": "shell"}}})
		w.setStatus(object{"status": shell})
	}
	finish("It serves.")
	w.watch(commandTimeout / 2)
	w.expect("working")
	w.watch(commandTimeout)
	w.expect("done", "Done: It serves.")
	w.fire(object{"hook_event_name": promptSubmit})
	finish("It still does.")
	w.expect("done", "Done: It serves.", "Done: It still does.")
}

func TestASubagentThatOutlivesEscKeepsTheSessionWorking(t *testing.T) {
	w := inTurn(t)
	w.fire(object{"hook_event_name": interrupt})
	w.watch(10 * time.Second)
	w.expect("working")
	w.setStatus(object{"status": idle})
	w.watch(10 * time.Second)
	w.expect("idle")
}

func TestAFieldOfAnotherTypeCostsNoNotice(t *testing.T) {
	w := inTurn(t)
	w.fire(object{"hook_event_name": stop, "last_assistant_message": "All done.", "background_tasks": "none"})
	w.expect("done", "Done: All done.")
}

func TestInputPastTheLimitIsReadAndRefused(t *testing.T) {
	input := bytes.NewReader(make([]byte, maxEvent+1<<20))
	if _, err := readEvent(input); err == nil || !strings.Contains(err.Error(), "32 MiB") || input.Len() > 0 {
		t.Errorf("got %v, with %d bytes unread", err, input.Len())
	}
}

// FuzzHook holds that no input crashes a hook or makes it decide by itself, and that every dialog fits a payload.
func FuzzHook(f *testing.F) {
	for _, path := range recordings(f) {
		for _, line := range recording(f, path) {
			if line.Hook != nil && line.Hook["hook_event_name"] != promptSubmit {
				f.Add(encode(line.Hook))
			}
		}
	}
	f.Add([]byte(`{"session_id":"../x","hook_event_name":"PermissionRequest","tool_name":"AskUserQuestion","tool_input":{"questions":[{}]}}`))
	f.Fuzz(func(t *testing.T, input []byte) {
		home := t.TempDir()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		env := adapter.Env{Paths: paths.Paths{Home: home}, Getenv: func(string) string { return "" }, Log: slog.New(slog.DiscardHandler), Tracker: session.Tracker{
			Store: session.Store{Dir: home}, Sender: &sessiontest.Desktop{}, Settings: func(string) config.Config { return config.Default() },
		}}
		var printed bytes.Buffer
		err := hook(ctx, env, nil, bytes.NewReader(input), &printed)
		if printed.Len() > 0 || ctx.Err() != nil {
			t.Fatalf("the hook printed %q, and ended with %v", &printed, ctx.Err())
		}
		e, unread := readEvent(bytes.NewReader(input))
		if unread != nil {
			return
		}
		must(t, err)
		d := dialogOf(e, home)
		_, err = wire.Encode(d.notice)
		must(t, err)
		if d.notice.Kind != wire.KindPermission {
			return
		}
		for _, choice := range []string{"once", "always", "reject", "yes", ""} {
			verdict, err := d.decide(wire.Answer{Choice: choice})
			if verdict.Behavior == allow && (err != nil || choice == "reject" || !d.notice.Accepts(choice)) {
				t.Errorf("%q allows it", choice)
			}
		}
	})
}

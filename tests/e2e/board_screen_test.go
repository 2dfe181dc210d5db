package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/tests/rig"
)

// askEdit asks to write a file, with a diff that adds count numbered lines.
func askEdit(agent *rig.ScriptedAgent, title, path string, count int) {
	diff := fmt.Sprintf("@@ -1,1 +1,%d @@\n-the old line", count)
	for i := range count {
		diff += fmt.Sprintf("\n+line %d of %d.", i+1, count)
	}
	agent.Emit("asked", title, map[string]any{"id": path, "permission": map[string]any{
		"type": "edit", "patterns": []string{path}, "metadata": map[string]any{"diff": diff},
		"calls": []any{map[string]any{"tool": "write", "input": map[string]any{"filePath": path, "content": "new"}}},
	}})
}

// awaitPermits wants these answers, each as "ID=DECISION", to be all that the agent has got.
func awaitPermits(r *rig.Rig, agent *rig.ScriptedAgent, want ...string) {
	r.T.Helper()
	r.Await("the answer", func() bool { return len(agent.Calls("permit")) >= len(want) })
	var got []string
	for _, call := range agent.Calls("permit") {
		got = append(got, call.Data.ID+"="+call.Data.Decision)
	}
	equal(r, "the answers", got, want)
}

func TestTheBoardInARealTerminal(t *testing.T) {
	rig.Run(t, rig.Options{}, func(r *rig.Rig) {
		r.Install()
		host := startTerminal(r, r.Devbox, "host", "echo The agent runs here; cat")
		pane := host.tmux("display-message", "-p", "TMUX=#{socket_path},#{pid},0 TMUX_PANE=#{pane_id}")
		laptop, agent := r.Laptop, r.Devbox.With(strings.Fields(pane)...).StartAgent()
		board := startTerminal(r, laptop.User, "board", "lacode board")
		board.await("No sessions yet", "? help")

		r.Step("what needs the user comes first, with its whole request", func() {
			agent.Begin("Cleans")
			agent.Ask("Cleans", "rm -rf build")
			board.await("1 Allow once")
			agent.Begin("Works")
			agent.Begin("修正する")
			agent.Finish("修正する", "終わりました。\n\nThe second paragraph.")
			board.await("1 waiting · 1 done · 1 working", "bash: rm -rf build")
			rows := regexp.MustCompile(`▌● waiting .*Cleans.*\n ✓ done\* .*修正する.*\n ▸ working .*Works`)
			board.until("the rows in their order", func() bool { return rows.MatchString(board.screen()) })
		})

		r.Step("pasted keys answer nothing, and typed ones do", func() {
			board.tmux("set-buffer", "1\n")
			board.tmux("paste-buffer")
			board.await("is ignored here")
			awaitPermits(r, agent)
			board.insist("1", "›1 Allow once")
			board.insist("Enter", "2 working")
			awaitPermits(r, agent, "rm -rf build=once")
		})

		r.Step("a long diff is approved only once it has been read", func() {
			askEdit(agent, "Cleans", "long.txt", 40)
			board.await("+line 1 of 40.", "lines to read")
			styled := board.tmux("capture-pane", "-pe")
			colourOf := func(text string) string {
				return regexp.MustCompile(`38;5;\d+m` + regexp.QuoteMeta(text)).FindString(styled)
			}
			added, removed := colourOf("+line 1 "), colourOf("-the old")
			if added == "" || removed == "" || added[:8] == removed[:8] {
				r.T.Fatalf("the diff has no colours of its own:\n%q", styled)
			}
			board.insist("1", "Read the request to its end first")
			board.insist("Enter", "Read the request to its end first")
			for !board.shows("+line 40 of 40.") {
				awaitPermits(r, agent, "rm -rf build=once")
				last := regexp.MustCompile(`↓ \d+ lines? to read`).FindString(board.screen())
				board.press("Space")
				board.awaitGone(last)
			}
			board.insist("Enter", "2 working")
			awaitPermits(r, agent, "rm -rf build=once", "long.txt=once")
		})

		r.Step("a filter finds a reply, which is then seen, and takes a message", func() {
			board.press("/", "─ Filter")
			board.write("修正", "/修正", "The second paragraph.")
			board.awaitGone("Works")
			board.press("Enter", "esc show all")
			laptop.AwaitSession("a seen result", func(s rig.Session) bool { return s.Title == "修正する" && !s.Unseen })
			board.insist("s", "Message to “修正する” on devbox")
			board.write("次へ $(reboot)", "次へ $(reboot)")
			board.press("C-j")
			board.write("and quit", "and quit")
			board.press("Enter", "3 working")
			equal(r, "the messages", messages(agent), []string{"次へ $(reboot)\nand quit"})
			board.press("Escape", "Works", "Cleans")
		})

		r.Step("a stop asks first", func() {
			board.insist("x", "Stop “修正する” on devbox?")
			equal(r, "the stops so far", len(agent.Calls("abort")), 0)
			board.insist("Enter", "○ idle")
			equal(r, "the stopped session", agent.Calls("abort")[0].Data.Session, "修正する")
		})

		r.Step("a jump with no client attached borrows the terminal until the user detaches", func() {
			board.insist("o", "The agent runs here")
			host.tmux("detach-client")
			board.await("○ idle", "? help")
		})

		r.Step("a mute holds the popups back, and the board goes on", func() {
			board.insist("m", "2 Mute devbox")
			board.insist("2", "for 30 minutes")
			board.insist("Enter", "1 mute")
			agent.Ask("Cleans", "make quiet")
			board.await("1 waiting", "make quiet")
			laptop.AwaitSession("the prompt", func(s rig.Session) bool { return len(s.Prompts) == 1 })
			equal(r, "its popups", len(laptop.Popups("make quiet")), 0)
			laptop.Run("lacode", "unmute")
			laptop.AwaitPopup("make quiet")
			agent.Settle("make quiet")
			board.awaitGone("1 mute")
		})

		r.Step("it follows the terminal's size", func() {
			board.resize(140, 30)
			board.await("┬", "│ It is idle.")
			board.resize(24, 5)
			board.await("2 working", "Too small")
			board.resize(80, 24)
			board.await("? help", "Cleans")
		})

		r.Step("a host's escapes are only text, and NO_COLOR leaves no colour", func() {
			boards := len(laptop.PIDs("lacode board"))
			plain := startTerminal(r, laptop.With("NO_COLOR=yes"), "plain", "lacode board")
			plain.await("Cleans")
			agent.Finish("Works", "a\x1b]2;taken\a\x1b[2J\u009b31mb")
			plain.await("done*")
			plain.press("Tab", "a␛]2;taken␇␛[2J\ufffd31mb")
			contains(r, plain.tmux("display-message", "-p", "#{pane_title}"), "lacode: ")
			equal(r, "a colour", regexp.MustCompile(`[\[;](3[0-8]|4[0-8]|9[0-7])[;m]`).FindString(plain.tmux("capture-pane", "-pe")), "")
			plain.tmux("kill-server")
			r.Await("the board to end with its terminal", func() bool { return len(laptop.PIDs("lacode board")) == boards })
		})

		r.Step("with the link down, a message is kept and then printed", func() {
			laptop.Systemctl("stop", unit)
			board.await("devbox down", "stale")
			board.insist("s", "Message to")
			board.write("for later", "for later")
			board.press("Enter", "kept as a draft")
			board.press("q", "Not sent to “修正する” on devbox:\nfor later\nexit 0")
			equal(r, "the messages", len(messages(agent)), 1)
		})
	})
}

func TestAnswerWalksThroughWhatWaits(t *testing.T) {
	rig.Run(t, rig.Options{}, func(r *rig.Rig) {
		r.Install()
		laptop, agent := r.Laptop, r.Devbox.StartAgent()
		startTerminal(r, laptop.User, "empty", "lacode answer").await("Nothing is waiting", "exit 0")
		long := "echo " + strings.Repeat("word ", 80) + "END"
		var asking []rig.Session
		for i, command := range []string{"make one", "make two", long, "make four", "make five"} {
			title := fmt.Sprint("Session ", i+1)
			agent.Begin(title)
			agent.Ask(title, command)
			asking = append(asking, laptop.AwaitPrompt(title))
		}
		walk := startTerminal(r, laptop.User, "walk", "lacode answer")
		reply := func(to, text string) {
			r.T.Helper()
			walk.until("the question "+to, func() bool {
				screen := strings.TrimSpace(walk.screen())
				return strings.Contains(screen, to) && (strings.HasSuffix(screen, ">") || strings.HasSuffix(screen, "reason)"))
			})
			walk.write(text + "\r")
		}

		r.Step("it answers, refuses with a reason, skips, and passes what was settled meanwhile", func() {
			// What follows the first answer was typed before the second request was shown.
			reply("bash: make one", "once\ronce")
			reply("bash: make two", "maybe")
			reply("not one of the choices", "reject")
			reply("Why?", "Use the staging one")
			reply("END", "")
			walk.await("bash: make four")
			agent.Settle("make four")
			walk.await("answered elsewhere")
			reply("bash: make five", "q")
			walk.await("exit 0")
			awaitPermits(r, agent, "make one=once", "make two=reject")
		})

		r.Step("a request too long for a popup is shown whole, and then approved by a prefix", func() {
			id := asking[2].Prompts[0]
			contains(r, laptop.Run("lacode", "show", asking[2].ID), long)
			contains(r, laptop.Run("lacode", "__complete", "answer", ""), id)
			contains(r, laptop.Run("lacode", "__complete", "answer", id[:6], ""), "once", "reject")
			failsWith(r, laptop.Try("lacode", "answer", asking[2].ID, "once"), "is a session, and its prompt is "+id)
			laptop.Run("lacode", "answer", id[:6], "once")
			awaitPermits(r, agent, "make one=once", "make two=reject", long+"=once")
		})
	})
}

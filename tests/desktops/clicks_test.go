//go:build desktops

package desktops

import (
	"image"
	"slices"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/tests/rig"
)

// A workplace is an agent in a tmux window on devbox, a terminal that is attached to that tmux, and another window.
type workplace struct {
	*desktop
	agent *rig.ScriptedAgent
}

func (d *desktop) atWork() workplace {
	w := workplace{desktop: d}
	w.tmux("new-session", "-d", "-s", "work", "sleep infinity")
	pane := w.tmux("new-window", "-d", "-P", "-F", "#{pane_id}", "sleep infinity")
	w.agent = d.Devbox.With("TMUX="+d.Devbox.Path("tmux.sock")+",0,0", "TMUX_PANE="+pane).StartAgent()
	d.Laptop.Start("xterm", "-T", "devbox", "-geometry", "50x12+20+380", "-e", "ssh", "-t", "devbox", "tmux -S tmux.sock attach")
	d.Await("the terminal to attach", func() bool { return w.tmux("list-clients") != "" })
	d.Laptop.Start("xterm", "-T", "editor", "-geometry", "50x12+60+420", "-e", "sh", "-c", "cat >typed")
	return w
}

func (w workplace) tmux(args ...string) string {
	return strings.TrimSpace(w.Devbox.Run(append([]string{"tmux", "-S", w.Devbox.Path("tmux.sock"), "-f", "/dev/null"}, args...)...))
}

// inFront reports whether the window with that title has the keyboard. dunst runs without a window manager.
func (w workplace) inFront(title string) bool {
	return w.name == "dunst" || w.Laptop.Try("xdotool", "getactivewindow", "getwindowname").Stdout == title+"\n"
}

func (w workplace) turnAway() {
	w.T.Helper()
	w.tmux("select-window", "-t", "work:0")
	w.Await("the editor to be in front", func() bool {
		w.Laptop.Try("xdotool", "search", "--name", "^editor$", "windowactivate")
		return w.inFront("editor")
	})
}

// jumpFrom clicks on a popup's text, for which dunst takes the middle button, and waits for the pane and its terminal.
func (w workplace) jumpFrom(text image.Point) {
	w.T.Helper()
	w.pointAt(text)
	w.xdotool("click", map[bool]string{false: "1", true: "2"}[w.name == "dunst"])
	w.Await("the agent's pane", func() bool { return w.tmux("display-message", "-p", "-t", "work:", "#{window_index}") == "1" })
	w.Await("its terminal to be in front", func() bool { return w.inFront("devbox") })
	w.rest()
}

// catch raises a notice and puts the pointer on it, which keeps it from expiring while it is read.
func (d *desktop) catch(raise func()) {
	d.T.Helper()
	d.rest()
	empty := d.still("")
	raise()
	d.Await("a popup", func() bool { return d.pixels() != empty })
	at := map[string]image.Point{"gnome": {683, 70}, "plasma": {1180, 670}, "dunst": {1200, 70}}[d.name]
	d.pointAt(at.Add(image.Pt(5, 0)))
	d.pointAt(at)
}

func TestAClickJumpsAndAnswersNothing(t *testing.T) {
	for _, name := range []string{"gnome", "plasma", "dunst"} {
		t.Run(name, func(t *testing.T) {
			on(t, name, 1, func(d *desktop) {
				d.clearProof()
				w := d.atWork()
				d.Step("a prompt", w.clickOnPrompt)
				d.Step("a finish", w.clickOnFinish)
				if name == "plasma" {
					d.Step("a finish in the history", w.clickInPlasmasHistory)
					d.Step("a reply", w.replyToFinish)
				}
				d.Step("a mute", w.muteAndUnmute)
				d.Step("a finish through sshd", func() {
					d.Install("--notify-only", "--sshd")
					d.clearProof()
					w.clickOnFinish()
				})
			})
		})
	}
}

const session, reply = "Fix the rounding", "## Summary\n\nTotals are now rounded once, and the tests pass."

func (w workplace) clickOnPrompt() {
	w.turnAway()
	w.agent.Begin(session)
	w.agent.Ask(session, "make clean release")
	text := w.see("opencode", "shop", "main", "release")
	w.keep("named-prompt")
	w.jumpFrom(text)
	w.see("release", "shop")
	w.keep("jumped")
	w.equal("the answers", len(w.agent.Calls("permit")), 0)
	if w.name == "dunst" {
		w.equal("its popups", len(w.open("make clean")), 1)
		w.Laptop.Run("lacode", "answer", w.Laptop.Status().Waiting[0].ID, "once")
	} else {
		w.click("release", "Allow")
	}
	w.Await("the answer", func() bool { return len(w.agent.Calls("permit")) == 1 })
	w.equal("the answer", w.agent.Calls("permit")[0].Data.Decision, "once")
	w.seeNo("release")
}

// finish ends a turn, and returns where the reply's opening stands in its popup.
func (w workplace) finish() image.Point {
	w.T.Helper()
	w.agent.Begin(session)
	w.catch(func() { w.agent.Finish(session, reply) })
	return w.see("shop", "rounded")
}

func (w workplace) clickOnFinish() {
	w.turnAway()
	text := w.finish()
	w.keep("named-finish")
	w.jumpFrom(text)
	w.seeNo("rounded")
	w.Laptop.AwaitSession("the result to count as seen", func(s rig.Session) bool { return s.State == "done" && !s.Unseen })
}

func (w workplace) clickInPlasmasHistory() {
	w.turnAway()
	// The pointer stays away, since only an unread notice puts the bell in the tray.
	empty := w.still("")
	w.agent.Begin(session)
	w.agent.Finish(session, reply)
	w.Await("the popup", func() bool { return w.pixels() != empty })
	w.Await("it to expire", func() bool { return w.pixels() == empty })
	w.openPlasmasHistory()
	text := w.see("tests", "session") // there the default action is a button
	w.keep("finish-in-history")
	w.jumpFrom(text)
	w.seeNo("tests")
}

// plasmasField is where a lone popup has its text field, whose grey words cannot be read.
var plasmasField = image.Pt(1150, 657)

func (w workplace) replyToFinish() {
	w.turnAway()
	w.finish()
	w.xdotool("type", "meant for the editor\n")
	w.Await("the editor to keep the keyboard", func() bool { return w.Laptop.Read("typed") == "meant for the editor\n" })
	const text = "now update <the> changelog & $HOME"
	w.typeReply(plasmasField, text)
	w.Await("the message", func() bool { return len(w.agent.Calls("send")) > 0 })
	w.seeNo("rounded")
	sent := w.agent.Calls("send")
	w.equal("the messages", []any{len(sent), sent[0].Data.Text}, []any{1, text})
}

func (w workplace) muteAndUnmute() {
	w.agent.Begin(session)
	w.agent.Ask(session, "make deploy staging")
	w.awaitTurn("staging")
	w.Laptop.Run("lacode", "mute")
	w.seeNo("staging")
	w.notify("Meanwhile")
	w.Laptop.Run("lacode", "unmute")
	w.Laptop.AwaitPopup("1 notice while muted")
	w.awaitTurn("staging")
	w.keep("unmuted")
	w.equal("it has a popup of its own", slices.ContainsFunc(w.Laptop.Popups("Meanwhile"), func(p rig.Popup) bool {
		return strings.Contains(p.Title, "Meanwhile")
	}), false)
	w.agent.Settle("make deploy staging")
	w.seeNo("staging")
}

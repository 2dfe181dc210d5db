package e2e

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/godbus/dbus/v5"

	"github.com/lacode-dev/lacode/tests/rig"
)

// ask starts a script's question on the remote, and waits for its popup.
func ask(r *rig.Rig, title string, more ...string) (asker *rig.Process, popup rig.Popup, id string) {
	r.T.Helper()
	asker = r.Devbox.Start(append([]string{"lacode", "notify", "-A", "go=Deploy", "-A", "stop=Cancel", title}, more...)...)
	popup = r.Laptop.AwaitPopup(title)
	return asker, popup, popup.Body[strings.LastIndex(popup.Body, " ")+1:]
}

func chose(r *rig.Rig, asker *rig.Process, key string) {
	r.T.Helper()
	equal(r, "the asker", asker.Result(), rig.Result{Stdout: key + "\n"})
}

// settled waits until both machines have forgotten every prompt.
func settled(r *rig.Rig) {
	r.T.Helper()
	r.Devbox.AwaitDrained()
	equal(r, "the waiting prompts", len(r.Laptop.Status().Waiting), 0)
}

func TestPromptsAreAnsweredAcrossSSH(t *testing.T) {
	withBothServers(t, func(r *rig.Rig) {
		r.Step("a click", func() { clickAnswers(r) })
		r.Step("a dismissal, then lacode answer", func() { dismissalIsNoAnswer(r) })
		r.Step("a forged choice", func() { forgeryIsNoAnswer(r) })
		r.Step("the asker dies", func() {
			asker, popup, id := ask(r, "Killed?")
			r.Must(asker.Kill())
			r.Laptop.AwaitClosed(popup)
			settled(r)
			failsWith(r, r.Laptop.Try("lacode", "answer", id, "go"), "too late")
		})
		r.Step("a timeout", func() {
			failsWith(r, r.Devbox.Try("lacode", "notify", "--timeout", "200ms", "-A", "a=A", "Brief?"), "no answer came")
			settled(r)
		})
		r.Step("too long to approve", func() {
			asker, popup, id := ask(r, "Long?", strings.Repeat("x", 3000)+"END")
			equal(r, "the buttons", popup.Buttons, nil)
			contains(r, r.Laptop.Run("lacode", "answer", id), "xEND", "lacode answer "+id+" stop")
			r.Laptop.Run("lacode", "answer", id, "stop")
			chose(r, asker, "stop")
		})
		r.Step("a restarted notification server", func() {
			asker, _, _ := ask(r, "Restarted?")
			r.Laptop.Systemctl("restart", "dunst")
			r.Laptop.Press(r.Laptop.AwaitPopups("Restarted?", 2), "Deploy")
			chose(r, asker, "go")
			equal(r, "the showings of a settled prompt", len(r.Laptop.Popups("Clicked?")), 1)
		})
		r.Step("fifteen at once", func() { manyPromptsAtOnce(r, 15) })
		settled(r)
		equal(r, "the late answers", titles(r.Laptop.Log("Your answer")), nil)
	})
}

func clickAnswers(r *rig.Rig) {
	asker, popup, id := ask(r, "Clicked?", "to production")
	equal(r, "the popup", []any{popup.Title, popup.Body, popup.Buttons, popup.Hints["urgency"], popup.Timeout},
		[]any{"[devbox] Clicked?", "to production\nlacode answer " + id, []string{"Deploy", "Cancel"}, byte(2), int32(0)})
	waiting := r.Laptop.Status().Waiting[0]
	equal(r, "the status", fmt.Sprint(waiting), "{"+id+" devbox Clicked? [{go Deploy} {stop Cancel}]}")
	r.Laptop.Press(popup, "Cancel")
	chose(r, asker, "stop")
	failsWith(r, r.Laptop.Try("lacode", "answer", id, "go"), "too late")
}

func dismissalIsNoAnswer(r *rig.Rig) {
	asker, popup, id := ask(r, "Dismissed?")
	r.Laptop.Run("dunstctl", "close-all")
	r.Laptop.AwaitClosed(popup)
	failsWith(r, r.Laptop.Try("lacode", "answer", id, "maybe"), "not one of the choices: go, stop")
	r.Laptop.Run("lacode", "answer", id, "CANCEL")
	chose(r, asker, "stop")
}

// forgeryIsNoAnswer has another program on the bus claim a press, with the right id and key.
func forgeryIsNoAnswer(r *rig.Rig) {
	asker, popup, _ := ask(r, "Forged?")
	forger, err := dbus.Connect(r.Laptop.Bus)
	r.Must(err)
	for _, body := range [][]any{{popup.ID, popup.Keys[0]}, {popup.ID, "go"}, {popup.ID, "default"}, {"malformed"}} {
		r.Must(forger.Emit("/org/freedesktop/Notifications", "org.freedesktop.Notifications.ActionInvoked", body...))
	}
	r.Must(forger.BusObject().Call("org.freedesktop.DBus.GetId", 0).Err) // the signals have gone out
	r.Laptop.Press(popup, "Cancel")
	chose(r, asker, "stop")
}

func manyPromptsAtOnce(r *rig.Rig, count int) {
	var askers []*rig.Process
	for i := range count {
		askers = append(askers, r.Devbox.Start("lacode", "notify", "-A", fmt.Sprintf("yes%d=Yes", i), "-A", fmt.Sprintf("no%d=No", i), fmt.Sprintf("Many %d?", i)))
	}
	r.Laptop.AwaitPopups("Many ", count)
	delivers(r, r.Devbox, "devbox")
	for i, asker := range slices.Backward(askers) {
		label := []string{"Yes", "No"}[i%2]
		r.Laptop.Press(r.Laptop.AwaitPopup(fmt.Sprintf("Many %d?", i)), label)
		chose(r, asker, fmt.Sprint(strings.ToLower(label), i))
	}
}

func TestPromptsSurviveACutLink(t *testing.T) {
	withBothServers(t, func(r *rig.Rig) {
		clicked, clickedPopup, _ := ask(r, "Clicked in the cut?")
		typed, _, typedID := ask(r, "Typed in the cut?")
		open, openPopup, _ := ask(r, "Still open?")
		gone, gonePopup, _ := ask(r, "Gone meanwhile?")
		taken, takenPopup, _ := ask(r, "Taken before the cut?")
		r.Must(taken.Signal(syscall.SIGSTOP))
		r.Laptop.Press(takenPopup, "Deploy")
		r.Await("the answer to cross", func() bool {
			return r.Devbox.Sh(`find `+state+` -name answer.json`) != ""
		})

		r.Wire.Down()
		r.Must(taken.Signal(syscall.SIGCONT))
		chose(r, taken, "go")
		r.Laptop.Press(clickedPopup, "Deploy")
		r.Laptop.Press(gonePopup, "Deploy")
		r.Must(gone.Kill())
		send(r, r.Devbox, "plain", 1, 10)
		fresh := r.Devbox.Start("lacode", "notify", "-A", "ok=OK", "Asked in the cut?")
		r.Laptop.AwaitClosed(openPopup)
		r.Await("the answer to be kept", func() bool { return !r.Laptop.Status().Hosts[0].Connected })
		r.Laptop.Run("lacode", "answer", typedID, "stop")
		r.Wire.Up()

		chose(r, clicked, "go")
		chose(r, typed, "stop")
		r.Laptop.Press(r.Laptop.AwaitPopups("Still open?", 2), "Cancel")
		chose(r, open, "stop")
		freshPopup := r.Laptop.AwaitPopup("Asked in the cut?")
		equal(r, "a lone choice's buttons", freshPopup.Buttons, []string{"OK", "Not now"})
		r.Laptop.Press(freshPopup, "OK")
		chose(r, fresh, "ok")
		if summary := r.Laptop.AwaitPopup("10 notices"); summary.Time.Before(freshPopup.Time) {
			r.T.Error("the backlog came before the prompt")
		}
		settled(r)
		contains(r, r.Laptop.AwaitPopup("too late").Body, "Gone meanwhile?")
		equal(r, "the late answers", len(r.Laptop.Log("Your answer")), 1)
		for _, title := range []string{"Clicked in the cut?", "Typed in the cut?", "[devbox] Gone meanwhile?", "Taken before the cut?"} {
			equal(r, "the showings of "+title, len(r.Laptop.Popups(title)), 1)
		}
		equal(r, "the log of a prompt that showed twice", len(r.Laptop.Log("Still open?")), 1)
	})
}

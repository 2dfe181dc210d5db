package prompts

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/mailbox"
	"github.com/lacode-dev/lacode/internal/mute"
	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/receiver"
)

// A ledger is a file that notes each jump and message, from any process. The session "gone" takes neither.
type ledger string

func (l ledger) Jump(_ context.Context, host, session string) error {
	return l.note(session, "jump "+host+"/"+session)
}

func (l ledger) Send(_ context.Context, host, session, text string) error {
	return l.note(session, "send "+host+"/"+session+" "+text)
}

func (l ledger) note(session, line string) error {
	if session == "gone" {
		return errors.New("that session has ended")
	}
	file, err := os.OpenFile(string(l), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, line)
	return errors.Join(err, file.Close())
}

// receiverIn has all its files below dir.
func receiverIn(dir string) receiver.Receiver {
	return receiver.Receiver{Dir: dir, Mutes: mute.Store{Dir: filepath.Join(dir, "mutes")}, Sessions: ledger(filepath.Join(dir, "ledger"))}
}

func handoverIn(dir string) string { return filepath.Join(dir, "handover") }

// attend plays box's tunnel, which stays while the receivers under sshd come and go.
func (w *world) attend() (desktop *receiver.DBus, stop func()) {
	desktop = &receiver.DBus{Addresses: func() []string { return []string{w.bus} }, Lasting: true}
	r := w.inbox
	r.Desktop = desktop
	ctx, cancel := context.WithCancel(w.t.Context())
	ended := make(chan struct{})
	w.running.Go(func() {
		defer close(ended)
		defer desktop.Close()
		receiver.Attendant{Desktop: desktop, Receiver: func() receiver.Receiver { return r }, Host: "box", Handover: handoverIn(r.Dir)}.Run(ctx)
	})
	w.await("the attendant", mailbox.Box(handoverIn(r.Dir)).Attended)
	return desktop, func() {
		cancel()
		<-ended
	}
}

// did waits for as many lines in the ledger, and wants them to be these.
func (w *world) did(want ...string) {
	w.t.Helper()
	var got []string
	w.await(fmt.Sprintf("%q", want), func() bool {
		content, _ := os.ReadFile(string(w.inbox.Sessions.(ledger)))
		got = strings.FieldsFunc(string(content), func(r rune) bool { return r == '\n' })
		return len(got) >= len(want)
	})
	w.equal(got, want)
}

func (w *world) awaitGone(title string) {
	w.t.Helper()
	w.await(title+" to go", func() (gone bool) {
		w.do(func() { gone = len(titled(slices.Clone(w.popups), title)) == 0 })
		return gone
	})
}

func done(session string) wire.Notice {
	return wire.Notice{Kind: wire.KindDone, Title: "Done " + session, Agent: "claude", Session: session, Group: session, TakesMessage: true}
}

func TestAClickOnANoticeJumpsToItsSessionOrSaysWhyNot(t *testing.T) {
	onEach(t, func(w *world) {
		desktop, _ := w.attend()
		w.notice(done("one"))
		p := w.see("Done one")
		w.equal([]bool{slices.Contains(p.keys, "inline-reply"), desktop.Following()}, []bool{w.name == "Plasma", true})
		w.invoke(p, "default")
		w.did("jump box/one")
		w.awaitGone("Done one")

		w.notice(done("gone"))
		w.invoke(w.see("Done gone"), "default")
		failure := w.see("Cannot jump to the session")
		w.equal([]any{failure.body, failure.keys}, []any{"that session has ended", []string(nil)})
		w.await("nothing to be followed", func() bool { return !desktop.Following() })
		w.did("jump box/one")
	})
}

func TestANoticeInTheHistoryOrTheListStillJumps(t *testing.T) {
	onEach(t, func(w *world) {
		w.attend()
		w.notice(done("one"))
		p := w.see("Done one")
		w.expireNotices()
		w.equal(w.clickInHistory(p), true)
		w.did("jump box/one")
		w.awaitGone("Done one")
	}, "GNOME", "Plasma")
}

func TestOnlyTheServerCanClickOrReply(t *testing.T) {
	onEach(t, func(w *world) {
		w.attend()
		w.notice(done("one"))
		p := w.see("Done one")
		w.must(w.echo.Emit(objectPath, service+".ActionInvoked", p.id, "default"))
		w.must(w.echo.Emit(objectPath, service+".NotificationReplied", p.id, "not typed"))
		w.must(w.echo.BusObject().Call("org.freedesktop.DBus.GetId", 0).Err) // the bus has passed both on
		w.reply(p, "typed")
		w.did("send box/one typed")
	}, "Plasma")
}

func TestAMessageThatFailsIsToldAndKeptInTheLog(t *testing.T) {
	onEach(t, func(w *world) {
		w.attend()
		w.notice(done("gone"))
		text := strings.Repeat("add a <test> & ", 300) + "END"
		w.reply(w.see("Done gone"), text)
		p := w.see("Your message failed")
		w.equal([]bool{p.critical(), strings.Contains(p.body, "that session has ended")}, []bool{true, true})
		var kept string
		w.must(w.inbox.ReadLog(w.t.Context(), 1, false, func(e receiver.Entry) error {
			kept = e.Body
			return nil
		}))
		w.equal(strings.HasSuffix(kept, "\n"+text), true)
	}, "Plasma")
}

func TestNoPopupOffersWhatNobodyWouldHear(t *testing.T) {
	onEach(t, func(w *world) {
		w.notice(done("before"))
		w.equal(w.see("Done before").keys, []string(nil))
		_, stop := w.attend()
		w.notice(done("during"))
		w.equal(w.see("Done during").keys, []string{"default", "inline-reply"})
		stop()
		w.awaitGone("Done during")
		w.notice(done("after"))
		w.equal(w.see("Done after").keys, []string(nil))
	}, "Plasma")
}

func TestPastTheLimitTheOldestNoticeIsClosed(t *testing.T) {
	onEach(t, func(w *world) {
		desktop, _ := w.attend()
		r := w.inbox
		r.Desktop = desktop
		for i := range 101 {
			payload, err := wire.Encode(done(fmt.Sprint(i)))
			w.must(errors.Join(err, r.Serve(w.t.Context(), "", payload, nil, new(strings.Builder))))
		}
		w.await("one to go", func() bool { return len(w.screen()) == 100 })
		w.invoke(w.screen()[0], "default")
		w.did("jump /1")
	}, "dunst")
}

func TestAClickOnAPromptsTextJumpsAndAnswersNothing(t *testing.T) {
	onEach(t, func(w *world) {
		n := permission("Asked", "make")
		n.Agent, n.Session = "claude", "one"
		a := w.ask(n)
		p := w.see(a.title)
		// The second half of a double click lands on Allow.
		w.do(func() {
			w.emit("ActionInvoked", p.id, "default")
			w.emit("ActionInvoked", p.id, p.keys[slices.Index(p.labels, "Allow")])
		})
		w.did("jump box/one")
		w.seeAfter(p, a.title)
		w.pressAfterTyping(a, "Reject")
		w.got(a, wire.Answer{Choice: "reject"})
	})
}

func TestAMuteTakesPopupsAwayAndItsEndBringsThePromptsInOrder(t *testing.T) {
	onEach(t, func(w *world) {
		w.attend()
		w.notice(wire.Notice{Title: "Failed", Urgency: wire.Critical})
		askers := []*asker{w.ask(permission("Prompt 0", "make"))}
		w.await("its popup", func() bool { return len(titled(w.calls(), "Prompt 0")) > 0 })
		w.must(w.inbox.Mutes.Add(w.t.Context(), mute.Scope{Host: "box"}, 0))
		w.awaitGone("Failed")
		w.awaitGone("Prompt 0")
		before := len(w.calls())
		for i := 1; i < 3; i++ {
			askers = append(askers, w.ask(permission(fmt.Sprint("Prompt ", i), "make")))
			w.notice(done(fmt.Sprint(i)))
		}
		w.equal(len(w.calls()), before)
		w.must(w.inbox.Answer(w.t.Context(), w.inbox.Waiting()[1], "Reject"))
		w.got(askers[1], wire.Answer{Choice: "reject"})

		w.must(w.inbox.Mutes.Remove(w.t.Context(), mute.Scope{}))
		w.await("the summary", func() bool { return !w.inbox.Holds() })
		for _, a := range []*asker{askers[0], askers[2]} {
			w.press(a.title, "Allow")
			w.got(a, wire.Answer{Choice: "once"})
		}
		w.equal(len(titled(w.calls(), "notices while muted")), 1)
	}, "GNOME", "Plasma")
}

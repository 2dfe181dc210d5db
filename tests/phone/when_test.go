package phone_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/internal/config"
	"github.com/lacode-dev/lacode/internal/mute"
	"github.com/lacode-dev/lacode/internal/phone"
	"github.com/lacode-dev/lacode/internal/presence"
	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/wire"
)

// gathered is long enough for a burst of notices to count as over, and too short for a desktop to count as gone.
const gathered = 2 * time.Second

func TestWhenAPushGoes(t *testing.T) {
	onOneServer(t, map[string]scenario{
		"at the desk": atTheDesk, "locked": locked, "idle": idle, "link down": linkDown,
		"phone.after": afterItsTime, "another laptop": anotherLaptop, "back at the desk": backAtTheDesk,
		"mute": muted, "switched off": switchedOff, "a dialog": aDialog, "set up later": setUpLater,
	})
}

func atTheDesk(t *testing.T, h *host) {
	for _, state := range []presence.State{presence.Present, presence.Unknown} {
		cut := h.link(t, state)
		h.send(wire.Notice{Title: "seen"})
		a := h.ask(permission("asked", "ls"))
		h.awaitShown(t)
		h.pass(time.Hour)
		a.withdraw()
		h.awaitRest()
		cut()
	}
	same(t, h.titles(), []string(nil))
}

func locked(t *testing.T, h *host) {
	h.link(t, presence.Present)
	h.send(wire.Notice{Title: "before"})
	h.ask(permission("asked", "ls"))
	h.awaitShown(t)
	h.look()
	h.state.Store(presence.Locked)
	h.awaitPush("asked")
	h.send(wire.Notice{Title: "after"})
	h.pass(gathered)
	h.awaitPush("after")
	same(t, h.titles(), []string{"asked", "after"})
}

// idle also sends what came in the two minutes before the desktop knew that the user had left.
func idle(t *testing.T, h *host) {
	h.link(t, presence.Present)
	for _, title := range []string{"seen", "missed"} {
		h.send(wire.Notice{Title: title})
		h.awaitShown(t)
		h.pass(100 * time.Second)
	}
	h.state.Store(presence.Idle)
	h.awaitRest()
	same(t, h.titles(), []string{"missed"})
}

func linkDown(t *testing.T, h *host) {
	h.state.Store(presence.Present) // its last word, which is false by now
	h.send(wire.Notice{Title: "told"})
	h.ask(permission("asked", "ls"))
	h.pass(14 * time.Second)
	same(t, h.titles(), []string(nil))
	h.pass(time.Second)
	h.awaitPush("told")
	same(t, h.titles(), []string{"asked", "told"})
}

func afterItsTime(t *testing.T, h *host) {
	h.set(func(s *phone.Settings) { s.After = config.Duration(time.Hour) })
	h.link(t, presence.Present)
	h.ask(permission("asked", "ls"))
	h.awaitShown(t)
	h.pass(50 * time.Minute)
	same(t, h.titles(), []string(nil))
	h.pass(20 * time.Minute)
	h.awaitPush("asked")
}

func anotherLaptop(t *testing.T, h *host) {
	other := newLaptop(t)
	h.kill()
	h.laptops = append(h.laptops, other)
	h.start()
	other.link(t, presence.Present)
	h.send(wire.Notice{Title: "seen"})
	h.ask(permission("asked", "ls"))
	other.awaitShown(t)
	h.pass(time.Hour)
	same(t, h.titles(), []string(nil))
	other.state.Store(presence.Locked)
	h.pass(15 * time.Second)
	h.ntfy.Press(h.awaitPush("asked").Button("Allow once"))
	same(t, other.awaitEnding(t, "asked").Where, "phone")
	same(t, h.titles(), []string{"asked"})
}

func backAtTheDesk(t *testing.T, h *host) {
	h.link(t, presence.Locked)
	h.send(wire.Notice{Title: "seen after all"})
	h.look()
	h.state.Store(presence.Present)
	h.awaitRest()
	same(t, h.titles(), []string(nil))
}

func muted(t *testing.T, h *host) {
	mutes := mute.Store{Dir: h.dir}
	h.state.Store(presence.Locked)
	must(t, mutes.Add(t.Context(), mute.Scope{}, 0))
	h.ask(permission("asked", "ls"))
	for i := range 3 {
		h.send(wire.Notice{Title: fmt.Sprint("held ", i)})
	}
	h.pass(time.Hour)
	same(t, h.titles(), []string(nil))
	must(t, mutes.Remove(t.Context(), mute.Scope{}))
	same(t, h.awaitPush("3 notices").Message, "held 2\nheld 1\nheld 0")
	same(t, h.titles(), []string{"asked", "3 notices"})
}

func switchedOff(t *testing.T, h *host) {
	h.set(func(s *phone.Settings) {
		s.Notify.Permission, s.Notify.Error, s.Notify.MinDuration = false, false, config.Duration(time.Minute)
	})
	h.ask(permission("asked", "ls"))
	h.send(wire.Notice{Title: "failed", Kind: wire.KindError},
		wire.Notice{Title: "short", Kind: wire.KindDone, Took: 1000}, wire.Notice{Title: "long", Kind: wire.KindDone, Took: 100_000})
	h.pass(time.Minute)
	h.awaitPush("long")
	same(t, h.titles(), []string{"long"})
}

// aDialog is one that only its agent can answer. Its notice is a plain one, and yet it is a prompt.
func aDialog(t *testing.T, h *host) {
	h.set(func(s *phone.Settings) { s.After = config.Duration(time.Hour) })
	h.link(t, presence.Present)
	tracker := session.Tracker{Store: h.Sessions, Sender: h.sender(), Settings: func(string) config.Config { return config.Default() }}
	s := tracker.Session(session.Facts{Agent: "pi", Key: "one", Title: "shop"})
	must(t, s.Announce(context.Background(), session.Prompt{Key: "k", Notice: wire.Notice{Kind: wire.KindQuestion, Title: "Question"}}))
	h.awaitShown(t)
	h.pass(50 * time.Minute)
	same(t, h.titles(), []string(nil))
	h.pass(10 * time.Minute)
	same(t, h.awaitPush("Question: shop").Labels(), []string(nil))
	s.Settle(t.Context())
	h.awaitCleared("Question: shop")
}

// setUpLater rings no bell: the asker has to.
func setUpLater(t *testing.T, h *host) {
	h.state.Store(presence.Locked)
	h.set(func(s *phone.Settings) { s.Server = "" })
	h.ask(permission("asked", "ls"))
	same(t, h.Busy(), false)
	h.set(func(s *phone.Settings) { s.Server = h.ntfy.URL })
	await(t, "the push", h.has("asked"))
}

package phone_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/lacode-dev/lacode/internal/phone"
	"github.com/lacode-dev/lacode/internal/presence"
	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/receiver"
	server "github.com/lacode-dev/lacode/tests/phone"
)

func TestAnswersFromThePhone(t *testing.T) {
	onOneServer(t, map[string]scenario{
		"a press": aPress, "with the link down": aPressWithTheLinkDown, "settled elsewhere": settledElsewhere, "both sides at once": bothSides,
		"forged": forged, "replayed and doubled": replayedAndDoubled, "late": late, "another host's secret": anotherHostsSecret,
		"another text": anotherText, "undelivered": undelivered, "answers turned off": answersTurnedOff,
	})
}

// pushed asks for a permission while the screen is locked.
func (h *host) pushed(title string, failures ...error) (*asker, server.Push) {
	h.t.Helper()
	h.state.Store(presence.Locked)
	return h.ask(permission(title, "ls"), failures...), h.awaitPush(title)
}

// ignores presses the buttons and then Reject, which must be the answer. A stream keeps its order.
func (h *host) ignores(a *asker, p server.Push, buttons ...server.Button) {
	h.t.Helper()
	for _, b := range append(buttons, p.Button("Reject")) {
		h.ntfy.Press(b)
	}
	same(h.t, a.answers(1), []string{"reject"})
}

func aPress(t *testing.T, h *host) {
	h.link(t, presence.Locked)
	a, p := h.pushed("asked")
	h.await("the popup", func() bool { return h.popup("asked") != nil })
	same(t, p.Labels(), []string{"Allow once", "Reject"})
	h.ntfy.Press(p.Button("Allow once"))
	same(t, a.answers(1), []string{"once"})
	ending := h.awaitEnding(t, "asked")
	same(t, []string{ending.How, ending.Where, ending.Label}, []string{receiver.Answered, receiver.OnPhone, "Allow once"})
	h.await("the popup to go", func() bool { return h.popup("asked") == nil })
	h.awaitCleared("asked")
}

func aPressWithTheLinkDown(t *testing.T, h *host) {
	a, p := h.pushed("asked")
	h.ignores(a, p)
	h.link(t, presence.Present)
	ending := h.awaitEnding(t, "asked")
	same(t, []string{ending.How, ending.Where, ending.Choice}, []string{receiver.Answered, receiver.OnPhone, "reject"})
}

func settledElsewhere(t *testing.T, h *host) {
	h.link(t, presence.Locked)
	h.pushed("in the popup")
	h.await("the popup", func() bool { return h.popup("in the popup") != nil })
	h.popup("in the popup")("Reject")
	h.awaitCleared("in the popup")

	h.pushed("on the host")
	must(t, h.outbox.Prompts()[0].Answer(t.Context(), wire.Answer{Choice: "once"}))
	h.awaitCleared("on the host")

	a, _ := h.pushed("in the agent")
	a.withdraw()
	h.awaitCleared("in the agent")
}

func bothSides(t *testing.T, h *host) {
	h.link(t, presence.Locked)
	for round := range 4 {
		title := fmt.Sprint("round ", round)
		a, p := h.pushed(title)
		h.await("the popup", func() bool { return h.popup(title) != nil })
		var pressing sync.WaitGroup
		pressOnDesktop := h.popup(title)
		pressing.Go(func() { pressOnDesktop("Reject") })
		h.ntfy.Press(p.Button("Allow once"))
		pressing.Wait()
		ending := h.awaitEnding(t, title)
		h.awaitCleared(title)
		same(t, a.answers(1), []string{ending.Choice})
		same(t, ending.Where, map[string]string{"once": receiver.OnPhone, "reject": receiver.InPopup}[ending.Choice])
	}
}

func forged(t *testing.T, h *host) {
	a, p := h.pushed("asked")
	allow := p.Button("Allow once")
	var forgeries []server.Button
	for _, body := range []string{
		"", "once", "Allow once", p.Sequence, p.Sequence + " once", allow.Body[1:], allow.Body + "A", strings.ToLower(allow.Body),
		`{"event":"message","message":"once"}`, strings.Repeat("<", 4000),
	} {
		forgeries = append(forgeries, server.Button{URL: allow.URL, Body: body})
	}
	h.ignores(a, p, forgeries...)
}

func replayedAndDoubled(t *testing.T, h *host) {
	first, p := h.pushed("asked")
	allow := p.Button("Allow once")
	for _, b := range []server.Button{allow, allow, p.Button("Reject")} {
		h.ntfy.Press(b)
	}
	h.awaitCleared("asked")
	second, again := h.pushed("asked again")
	h.ignores(second, again, allow)
	same(t, first.answers(1), []string{"once"})
	h.passUntil("the end", gathered, func() bool { return !h.Busy() })
	same(t, h.titles(), []string{"asked", "asked again"})
}

func late(t *testing.T, h *host) {
	first, old := h.pushed("asked")
	second, p := h.pushed("asked too")
	first.withdraw()
	h.ignores(second, p, old.Button("Allow once"))
	same(t, first.answers(0), []string(nil))
}

func anotherHostsSecret(t *testing.T, h *host) {
	other := newHost(t, h.ntfy)
	a, p := h.pushed("asked")
	b, theirs := other.pushed("asked")
	h.ignores(a, p, server.Button{URL: p.Button("Allow once").URL, Body: theirs.Button("Allow once").Body})
	other.ignores(b, theirs)
}

// anotherText changes the request under its id, which no asker does, while nothing watches.
func anotherText(t *testing.T, h *host) {
	a, old := h.pushed("asked")
	h.kill()
	entry := h.outbox.Dir + "/asks/" + old.Sequence + "/entry.json"
	write(t, entry, strings.Replace(read(entry), "asked", "changed", 1))
	h.start()
	p := h.awaitPush("changed")
	h.ignores(a, p, old.Button("Allow once"))
}

func undelivered(t *testing.T, h *host) {
	a, p := h.pushed("asked", wire.Undelivered{Err: errors.New("the agent is busy")})
	h.ntfy.Press(p.Button("Allow once"))
	again := h.awaitPush("Answer again: asked")
	contains(t, again.Message, "Your answer was not used: the agent is busy")
	h.ntfy.Press(p.Button("Allow once"))
	h.ntfy.Press(again.Button("Reject"))
	same(t, a.answers(2), []string{"once", "reject"})
}

func answersTurnedOff(t *testing.T, h *host) {
	a, old := h.pushed("asked")
	h.set(titlesOnly)
	h.ntfy.Press(old.Button("Allow once")) // nothing has told the pusher yet
	h.await("the push without buttons", func() bool { return len(h.pushes()) == 2 })
	h.ntfy.Press(old.Button("Allow once"))
	h.set(func(s *phone.Settings) { s.Answers = true })
	h.await("new buttons", func() bool { return len(h.pushes()) == 3 })
	h.ignores(a, h.pushes()[2])
}

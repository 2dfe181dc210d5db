package session

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
)

func expectRefusal(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Fatalf("want a refusal with %q, got %v", cause, err)
	}
}

func TestFiftyMessagesQueueInOrderAndTheNextIsRefused(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	w.attend(w.beginTurn)
	w.Begin(ctx, time.Time{})
	var want []string
	for i := 1; i <= MaxQueued; i++ {
		want = append(want, fmt.Sprint("message ", i))
		response, err := w.do(Send, want[i-1])
		expect(t, "the response", []any{response, err}, []any{Response{Position: i}, nil})
	}
	_, err := w.do(Send, "one more")
	expectRefusal(t, err, "50 messages are queued")
	for i := range MaxQueued {
		expect(t, "what the agent has in a turn", len(w.messages()), i)
		must(t, w.Finish(ctx, "Next.", time.Time{}))
		w.await("the next turn", func() bool { return w.now().State == Working })
	}
	expect(t, "the messages", w.messages(), want)
}

func TestWhatNoAgentWouldTakeIsRefused(t *testing.T) {
	w := newWorld(t)
	_, err := w.do(Send, "hello")
	expectRefusal(t, err, `takes no "send"`)
	leave := w.attend(w.beginTurn)
	for text, cause := range map[string]string{strings.Repeat("x", MaxMessage+1): "64 KiB", " \n": "empty", "caf\xe9": "UTF-8", "a\x00b": "UTF-8"} {
		_, err := w.do(Send, text)
		expectRefusal(t, err, cause)
	}
	_, err = w.tracker.Store.Do(t.Context(), Request{ID: "../x", Verb: Send, Session: w.ID(), Text: "hello"})
	expectRefusal(t, err, "does not know this request")
	_, err = w.do(Send, strings.Repeat("x", MaxMessage))
	must(t, err)
	w.await("the longest message", func() bool { return len(w.messages()) == 1 })
	leave()
	_, err = w.do(Send, "hello")
	expectRefusal(t, err, "nothing was sent")
}

func TestMessagesThatWereNeverTakenAreGivenBack(t *testing.T) {
	lastBody := func(w *world) string { return w.desktop.Popups()[len(w.desktop.Popups())-1].Body }
	const lost = "Message not delivered: Fix it"

	t.Run("the agent refuses", func(t *testing.T) {
		w := newWorld(t)
		w.attend(func(context.Context) error { return errors.New("no model") })
		_, _ = w.do(Send, "my words") // on a slow machine, only the notice tells
		w.await("the notice", func() bool { return len(w.titles()) == 1 })
		expect(t, "the notice", lastBody(w), "pi did not take the message (no model):\nmy words")
	})
	t.Run("the agent dies", func(t *testing.T) {
		w := newWorld(t)
		leave := w.attend(w.beginTurn)
		w.Begin(t.Context(), time.Time{})
		_, _ = w.do(Send, "first")
		_, _ = w.do(Send, "second")
		leave()
		w.kill()
		must(t, w.tracker.Sweep(t.Context()))
		expect(t, "the notices", w.titles(), []string{"Cut off: Fix it", lost, lost})
		expect(t, "the last", lastBody(w), "The session ended before it took this message:\nsecond")
	})
	t.Run("no turn begins, and a new attendant does not send it again", func(t *testing.T) {
		w := newWorld(t)
		leave := w.attend(func(context.Context) error { return nil })
		_, _ = w.do(Send, "ignored")
		w.await("the message", func() bool { return len(w.messages()) == 1 })
		leave()
		w.attend(w.beginTurn)
		w.age(2 * turnPatience)
		w.await("the notice", func() bool { return len(w.titles()) == 1 })
		expect(t, "notices and messages", append(w.titles(), w.messages()...), []string{lost, "ignored"})
	})
}

func TestAStopHitsOnlyTheTurnThatItWasMeantFor(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	request := Request{ID: "stop", Verb: Stop, Session: w.ID()}
	leave := w.attend(w.beginTurn)
	w.Begin(ctx, time.Time{})
	_, _ = w.tracker.Store.Do(ctx, request)
	w.await("the stop", func() bool { return w.now().State == Idle })
	w.Begin(ctx, time.Time{})
	response, err := w.tracker.Store.Do(ctx, request)
	leave()
	expect(t, "a retry", []any{response.Repeated, err, w.stops, w.now().State}, []any{true, nil, 1, Working})
	expect(t, "the notices", w.titles(), nil)
}

func TestAStopThatWasNotTakenUpSparesTheTurnAfterAnInterruptedOne(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	request := Request{ID: "stop", Verb: Stop, Session: w.ID()}
	w.Begin(ctx, time.Time{})
	w.change(ctx, leaveIt, func(r *Record) { r.Receipts = []receipt{{ID: request.ID, Stop: r.Result + 1}} })
	w.Interrupt(ctx)
	w.Begin(ctx, time.Time{})
	leave := w.attend(w.beginTurn)
	_, err := w.tracker.Store.Do(ctx, request)
	leave()
	expect(t, "refused, stops and state", []any{err != nil, w.stops, w.now().State}, []any{true, 0, Working})
}

func TestAnAttendantLeavesASessionThatAnotherProcessHasTakenOver(t *testing.T) {
	w := newWorld(t)
	left := make(chan error, 1)
	go func() { left <- w.Attend(t.Context(), Controls{Stop: w.beginTurn, Process: w.facts.Process}) }()
	w.await("an attendant", func() bool { return len(w.now().Can) > 0 })
	other := w.facts
	other.Process.PID++
	w.tracker.Session(other).Open(t.Context())
	w.await("the attendant to leave", func() bool { return len(left) > 0 })
	must(t, <-left)
}

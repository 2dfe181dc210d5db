package relay

import (
	"reflect"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/internal/wire"
)

// The samples are an outbox as 0.2.0 wrote it. Every later release must read them, so they never change.
func TestTheOutboxOf020IsRead(t *testing.T) {
	o := Outbox{Dir: "testdata/format1-0.2.0"}
	finish := Notice{
		ID: "n1", Kind: wire.KindDone, Title: "Done", Body: "The cart is fixed.", Urgency: wire.Normal, Icon: wire.IconDone, Place: "shop",
		Agent: "opencode", Session: "k3xq7w2m", TakesMessage: true, Took: 61500, Watched: true,
	}
	prompt := Notice{
		ID: "p1", Kind: wire.KindQuestion, Title: "Question", Body: "Which database?", Urgency: wire.Critical, Icon: wire.IconQuestion,
		Heading: true, Setback: "the agent was busy", FreeText: true, Settles: true,
		Choices:   []wire.Choice{{Key: "skip", Label: "Skip", Refuses: true, TakesReason: true}},
		Questions: []wire.Question{{Text: "Which database?", Choices: []wire.Choice{{Key: "1", Label: "SQLite"}}, FreeText: true, Multiple: true}},
	}
	answer := storedAnswer{Answer: Answer{Choice: "skip", Reason: "Ask me later."}, Here: true, Phone: true}
	ended := wire.Outcome{Where: wire.OnPhone, Answer: answer.Answer, Undelivered: true}
	a := o.ask(prompt.ID)
	expect := func(got Notice, err error, want Notice) {
		t.Helper()
		got.Age = 0 // it depends on today's date
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("the notice is %+v (%v), want %+v", got, err, want)
		}
	}
	queued, _, err := o.read(1)
	expect(queued, err, finish)
	e, err := a.load()
	expect(e.notice(), err, prompt)
	if !e.Queued.Equal(time.Date(2026, 12, 1, 9, 30, 0, 0, time.UTC)) {
		t.Errorf("the prompt was asked at %v", e.Queued)
	}
	if got, _ := a.answer(); got != answer {
		t.Errorf("the answer is %+v, want %+v", got, answer)
	}
	if got := a.settlement(prompt).Outcome; got != ended {
		t.Errorf("the outcome is %+v, want %+v", got, ended)
	}
	if got := a.Problem(); got != "the desktop is locked" {
		t.Errorf("the problem is %q", got)
	}
}

package receiver

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/wire"
)

// How a prompt can end.
const (
	// Answered means that the asker used the answer.
	Answered = "answered"
	// Withdrawn means that the asker ended, or got its answer without lacode, as in the agent's own
	// terminal.
	Withdrawn = "withdrawn"
	// TooLate means that it was withdrawn before the answer arrived.
	TooLate = "too_late"
	// Undelivered means that the answer did not reach the agent, so the prompt was asked again.
	Undelivered = "undelivered"
)

// Where an answer can be given.
const (
	InPopup = "popup"
	// InTerminal is `lacode answer` or the board on this machine, and OnHost the same on the host that asked.
	InTerminal    = "terminal"
	OnHost        = wire.OnHost
	OnOtherLaptop = wire.OnOtherLaptop
	OnPhone       = wire.OnPhone
)

// An Ending says what became of a prompt.
type Ending struct {
	// Time is when this machine learnt of it.
	Time time.Time `json:"time"`
	How  string    `json:"how"`
	// Choice is a choice's key or the user's own words, and Label the choice's label.
	Choice string `json:"choice,omitempty"`
	Label  string `json:"label,omitempty"`
	Reason string `json:"reason,omitempty"`
	Where  string `json:"where,omitempty"`
}

func ending(how string, n wire.Notice, answer storedAnswer) Ending {
	return Ending{Time: time.Now(), How: how, Choice: answer.Choice, Label: n.Chosen(answer.Answer).Label, Reason: answer.Reason, Where: answer.Where}
}

// endingOf works out how a prompt ended, from what the sender reports in n and from the answer that
// was given on this machine, if any.
func endingOf(from origin, n wire.Notice, own storedAnswer, answered bool) Ending {
	switch {
	case n.Settled == wire.Taken && n.Outcome.Undelivered:
		return ending(Undelivered, n, own)
	case n.Settled == wire.Taken:
		return ending(Answered, n, own)
	case n.Outcome.Where != "":
		other, how := storedAnswer{Answer: n.Outcome.Answer, Where: n.Outcome.Where}, Answered
		if other.Where == OnHost && !from.remote {
			other.Where = InTerminal
		}
		if n.Outcome.Undelivered {
			how = Undelivered
		}
		return ending(how, n, other)
	case answered:
		return ending(TooLate, n, own)
	}
	return ending(Withdrawn, n, storedAnswer{})
}

// recordEnding logs how a prompt ended, on a line that readers join to the prompt's own. It only
// warns of a failure, which must not keep the prompt open.
func (r Receiver) recordEnding(ctx context.Context, from origin, n wire.Notice, e Ending) {
	line, err := disk.Marshal(Entry{ID: n.ID, Time: e.Time, Host: from.name, Kind: n.Kind, Title: n.Title, Agent: n.Agent, Session: n.Session, Ended: &e})
	if err == nil {
		err = r.withLog(context.WithoutCancel(ctx), func(log *os.File) error { return appendLines(log, line) })
	}
	if err != nil {
		r.log(from).Warn("cannot log how a prompt ended", "id", n.ID, "cause", err)
	}
}

// settle closes a prompt. If the user's answer came too late to be used, it tells them.
func (r Receiver) settle(ctx context.Context, from origin, a arrival) error {
	open, err := r.record(ctx, from, []arrival{a}, markSettled)
	if err != nil {
		return err
	}
	marks := markSettled.ofAll(open)
	if len(open) > 0 {
		marks = append(marks, promptOf(from.name, a.Notice).mark())
	}
	if err := r.commit(ctx, from, marks); err != nil {
		return err
	}
	answer, answered, err := r.promptFolder(from.name, a.ID).close(ctx)
	r.Tower.Ring()
	if len(open) > 0 || answered {
		r.recordEnding(ctx, from, a.Notice, endingOf(from, a.Notice, answer, answered))
	}
	r.CloseAbandoned(ctx)
	if err != nil || !answered || a.Settled == wire.Taken {
		return err
	}
	r.tell(ctx, from, wire.Notice{
		ID: "late-" + a.ID, Kind: "late", Urgency: wire.Normal, Agent: a.Agent, Session: a.Session, Place: a.Place,
		Title: "Your answer came too late",
		Body:  fmt.Sprintf("“%s” was not used. This was already answered or withdrawn: %s", wire.CleanLine(answer.Choice), a.Title),
	})
	return nil
}

package receiver

import (
	"context"
	"fmt"
	"time"

	"github.com/lacode-dev/lacode/internal/wire"
)

// A Choice is one possible answer to a Prompt.
type Choice = wire.Choice

// A Question is one part of a Prompt that asks several things.
type Question = wire.Question

// A Prompt is a notice that waits for an answer.
type Prompt struct {
	ID      string    `json:"id"`
	Host    string    `json:"host"`
	Time    time.Time `json:"time"`
	Kind    string    `json:"kind,omitempty"`
	Title   string    `json:"title"`
	Place   string    `json:"place,omitempty"`
	Body    string    `json:"body"`
	Detail  string    `json:"detail,omitempty"`
	Choices []Choice  `json:"choices"`
	// Agent and Session name the session that asks, if one does.
	Agent   string `json:"agent,omitempty"`
	Session string `json:"session,omitempty"`
	// FreeText says that any typed answer will do.
	FreeText  bool       `json:"free_text,omitempty"`
	Questions []Question `json:"questions,omitempty"`
	// Setback says why the last answer to this request was not used, if there was one.
	Setback string `json:"setback,omitempty"`
	// Connected is false while the link is down. An answer is then kept until it returns.
	Connected bool `json:"-"`
	// Problem says why its popup cannot be shown.
	Problem string `json:"-"`
}

func promptOf(host string, n wire.Notice) Prompt {
	return Prompt{
		ID: n.ID, Host: host, Time: time.Now(), Kind: n.Kind, Title: n.Title, Place: n.Place, Body: n.Body, Detail: n.Detail,
		Choices: append([]Choice{}, n.Choices...), FreeText: n.FreeText, Questions: n.Questions, Setback: n.Setback,
		Agent: n.Agent, Session: n.Session,
	}
}

// Notice returns the prompt as its sender wrote it. Package relay names the type as relay.Notice.
func (p Prompt) Notice() wire.Notice {
	return wire.Notice{
		ID: p.ID, Kind: p.Kind, Title: p.Title, Place: p.Place, Body: p.Body, Detail: p.Detail,
		Choices: p.Choices, FreeText: p.FreeText, Questions: p.Questions, Setback: p.Setback,
		Agent: p.Agent, Session: p.Session,
	}
}

// mark returns a fingerprint of the prompt's id together with all the text that the user reads.
func (p Prompt) mark() fingerprint { return markAsked.of(p.ID + " " + p.Notice().TextSum()) }

// Answer answers a prompt with the key or label of a choice, in any letter case, or with
// free text where the prompt takes it. For several questions it has one line for each.
func (r Receiver) Answer(ctx context.Context, p Prompt, answer string) error {
	return r.AnswerWithReason(ctx, p, answer, "")
}

// AnswerWithReason is like Answer, but adds the reason for a refusal, which the asker passes on.
func (r Receiver) AnswerWithReason(ctx context.Context, p Prompt, answer, reason string) error {
	resolved, err := p.Notice().Resolve(wire.Answer{Choice: answer, Reason: reason})
	if err != nil {
		return err
	}
	err = r.promptFolder(p.Host, p.ID).give(ctx, p, storedAnswer{Answer: resolved, Where: InTerminal})
	r.Tower.Ring()
	if isStorageError(err) {
		return fmt.Errorf("cannot store the answer (%w); the prompt is still open", err)
	}
	return err
}

package report

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/session/approval"
	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/plugin/internal/bridge"
)

// runGrace is how long a prompt is held back while `opencode run`, which answers its own, is about.
const runGrace = 3 * time.Second

// A prompt is a permission, a dialog or some questions.
type prompt struct {
	ID, Session, Directory string
	// Since is when it was asked, in milliseconds since 1970.
	Since int64
	// Permission and Dialog are in the agent's own terms, which its Dialect reads.
	Permission, Dialog json.RawMessage
	Questions          approval.Form
	// Answerable is false for a form that only the agent's own interface can fill in.
	Answerable bool

	withdraw context.CancelFunc
}

func (q prompt) isPermission() bool { return len(q.Permission) > 0 && string(q.Permission) != "null" }

type prompter struct {
	bridge  *bridge.Bridge
	dialect Dialect

	mu   sync.Mutex // guards open
	open map[string]*prompt
}

func attachPrompts(b *bridge.Bridge, dialect Dialect) {
	p := &prompter{bridge: b, dialect: dialect, open: map[string]*prompt{}}
	bridge.On(b, "asked", p.asked)
	bridge.On(b, "settled", func(e struct{ ID string }) { p.withdraw(func(q *prompt) bool { return q.ID == e.ID }) })
	bridge.On(b, "deleted", func(e bridge.Ref) { p.withdraw(func(q *prompt) bool { return q.Session == e.Session }) })
}

func (p *prompter) withdraw(matches func(*prompt) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for id, q := range p.open {
		if matches(q) {
			q.withdraw()
			delete(p.open, id)
		}
	}
}

// rejects returns how many requests one refusal in a session would reject.
func (p *prompter) rejects(id string) (count int) {
	if !p.dialect.RejectsTogether {
		return 1
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, q := range p.open {
		if q.Session == id && q.isPermission() {
			count++
		}
	}
	return count
}

func (p *prompter) isDialog(q *prompt) bool { return len(q.Dialog) > 0 && p.dialect.Dialog != nil }

func (p *prompter) asked(q *prompt) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if q == nil || p.open[q.ID] != nil || !q.isPermission() && !p.isDialog(q) && len(q.Questions) == 0 {
		return
	}
	waiting, withdraw := context.WithCancel(context.Background())
	q.withdraw, p.open[q.ID] = withdraw, q
	p.bridge.Go(func(ctx context.Context) {
		defer context.AfterFunc(ctx, withdraw)()
		p.bridge.Handle(q.Session).Ask(waiting, p.translate(ctx, q))
	})
}

// translate turns the agent's prompt into a session.Prompt. The answer is
// delivered with ctx and not with the prompt's own context, because a reply
// settles the prompt before it returns.
func (p *prompter) translate(ctx context.Context, q *prompt) session.Prompt {
	// A shim may settle a prompt and ask again under its id, and the end of the first must not end the second's wait.
	out := session.Prompt{Key: fmt.Sprint(q.ID, " ", q.Since), Since: time.UnixMilli(q.Since)}
	if p.bridge.Terminal(q.Session)().Unattended {
		out.Grace = runGrace
	}
	switch {
	case q.isPermission():
		request, err := p.dialect.Permission(q.Directory, q.Permission)
		if err != nil {
			request.Calls = nil // what was not read whole cannot be allowed
		}
		out.Rejects = func() int { return p.rejects(q.Session) }
		out.Notice = request.Notice("Permission", out.Rejects())
		out.Deliver = func(answer wire.Answer) error { return p.decide(ctx, q, answer) }
	case p.isDialog(q):
		out.Notice = p.dialect.Dialog(q.Dialog)
		out.Deliver = func(answer wire.Answer) error {
			return p.bridge.Call(ctx, q.Directory, "choose", map[string]string{"id": q.ID, "choice": answer.Choice}, nil)
		}
	case q.Answerable:
		out.Notice = q.Questions.Notice("Question")
		out.Deliver = func(answer wire.Answer) error { return p.reply(ctx, q, answer) }
	default:
		out.Notice = q.Questions.Announcement("Question")
	}
	return out
}

func (p *prompter) reply(ctx context.Context, q *prompt, answer wire.Answer) error {
	answers, err := q.Questions.Parse(answer.Choice)
	if err != nil {
		return err
	}
	return p.bridge.Call(ctx, q.Directory, "answer", map[string]any{"id": q.ID, "answers": answers}, nil)
}

type decision struct {
	ID       string `json:"id"`
	Session  string `json:"session"`
	Decision string `json:"decision"`
	// Message goes with a rejection. The model gets it, and goes on without the action.
	Message string `json:"message,omitempty"`
}

func (p *prompter) decide(ctx context.Context, q *prompt, answer wire.Answer) error {
	d := decision{ID: q.ID, Session: q.Session, Decision: answer.Choice}
	if answer.Choice == approval.Reject {
		d.Message = strings.TrimSpace(answer.Reason)
	}
	return p.bridge.Call(ctx, q.Directory, "permit", d, nil)
}

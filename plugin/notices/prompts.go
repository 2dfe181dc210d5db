package notices

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/plugin/internal/host"
)

// runGrace is how long a prompt is held back while `opencode run`, which answers its own, is about.
const runGrace = 3 * time.Second

// A prompt is a permission or some questions.
type prompt struct {
	ID, Session, Directory string
	// Since is when it was asked, in milliseconds since 1970.
	Since      int64
	Permission *permission
	Questions  questions
	// Answerable is false for a form that only opencode's own interface can fill in.
	Answerable bool

	withdraw context.CancelFunc
}

type prompter struct {
	host *host.Host
	mu   sync.Mutex
	open map[string]*prompt
}

func attachPrompts(h *host.Host) {
	p := &prompter{host: h, open: map[string]*prompt{}}
	host.On(h, "asked", p.asked)
	host.On(h, "settled", func(e struct{ ID string }) { p.withdraw(func(q *prompt) bool { return q.ID == e.ID }) })
	host.On(h, "deleted", func(e host.Ref) { p.withdraw(func(q *prompt) bool { return q.Session == e.Session }) })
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

// permissions counts what one refusal in a session settles.
func (p *prompter) permissions(session string) (count int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, q := range p.open {
		if q.Session == session && q.Permission != nil {
			count++
		}
	}
	return count
}

func (p *prompter) asked(q *prompt) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if q == nil || p.open[q.ID] != nil || q.Permission == nil && len(q.Questions) == 0 {
		return
	}
	waiting, withdraw := context.WithCancel(context.Background())
	q.withdraw, p.open[q.ID] = withdraw, q
	p.host.Go(func(ctx context.Context) {
		defer context.AfterFunc(ctx, withdraw)()
		p.attend(ctx, waiting, q)
	})
}

// attend returns when the prompt is settled, which ends waiting. Calls into
// opencode use ctx, because a reply settles the prompt before it returns.
func (p *prompter) attend(ctx, waiting context.Context, q *prompt) {
	root := p.host.Root(q.Session)
	if c := p.host.Config(q.Directory); q.Permission != nil && c.Enabled && c.AskTimeout > 0 {
		timeout := time.Duration(c.AskTimeout)
		defer time.AfterFunc(time.Until(time.UnixMilli(q.Since).Add(timeout)), func() { p.expire(ctx, q, timeout) }).Stop()
	}
	defer func() { <-waiting.Done() }()
	if p.host.Terminal(q.Session)().Unattended && !wait.Sleep(waiting, runGrace) {
		return
	}
	switch wanted := settings(p.host, root); {
	case q.Permission != nil && wanted.Permission:
		p.show(waiting, q, q.Permission.notice(root, p.permissions(q.Session)), func(choice string) error { return p.decide(ctx, q, choice) })
	case q.Permission != nil || !wanted.Question:
	case !q.Answerable:
		n := q.Questions.notice(root)
		n.Choices, n.FreeText = nil, false
		p.host.Notify(root.ID, n)
	default:
		p.show(waiting, q, q.Questions.notice(root), func(answer string) error {
			return p.host.Call(ctx, q.Directory, "answer", map[string]any{"id": q.ID, "answers": q.Questions.parse(answer)}, nil)
		})
	}
}

func (p *prompter) show(waiting context.Context, q *prompt, n wire.Notice, use func(string) error) {
	answered := false
	err := p.host.Ask(waiting, q.Session, n, func(answer string) error {
		answered = true
		return use(answer)
	})
	// The desktop itself says that an answer came too late.
	if err != nil && !answered && waiting.Err() == nil {
		p.host.Warn(q.Directory, "cannot show a prompt on the desktop: "+err.Error())
	}
}

type decision struct {
	ID       string `json:"id"`
	Session  string `json:"session"`
	Decision string `json:"decision"`
	Message  string `json:"message,omitempty"`
}

func (p *prompter) decide(ctx context.Context, q *prompt, choice string) error {
	count := p.permissions(q.Session)
	if err := p.host.Call(ctx, q.Directory, "permit", decision{ID: q.ID, Session: q.Session, Decision: choice}, nil); err != nil {
		return err
	}
	if choice == reject && count > 1 {
		p.announceRefusal(q, count, "opencode rejects all of a session's waiting requests together.")
	}
	return nil
}

// expire rejects with a message, which lets the model go on without the action.
func (p *prompter) expire(ctx context.Context, q *prompt, after time.Duration) {
	count := p.permissions(q.Session)
	message := "Nobody answered within " + span(after) + ", so this was rejected."
	// An error means that an answer came first.
	if p.host.Call(ctx, q.Directory, "permit", decision{q.ID, q.Session, reject, message}, nil) == nil {
		p.announceRefusal(q, count, message+"\n"+q.Permission.summary())
	}
}

func (p *prompter) announceRefusal(q *prompt, count int, body string) {
	state, root := "Rejected", p.host.Root(q.Session)
	if count > 1 {
		state = fmt.Sprintf("Rejected %d requests", count)
	}
	if settings(p.host, root).Permission {
		p.host.Notify(root.ID, wire.Notice{Kind: wire.KindNotice, Icon: wire.IconInformation, Title: headline(state, root), Body: body})
	}
}

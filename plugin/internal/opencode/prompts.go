package opencode

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/lacode-dev/lacode/internal/session/approval"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/plugin/internal/bridge"
	"github.com/lacode-dev/lacode/relay"
)

const (
	// runGrace is how long a prompt is held back while `opencode run`, which answers its own, is about.
	runGrace = 3 * time.Second
	// settleLag is how long the news that a prompt is settled may trail the failure of a reply to it.
	settleLag             = time.Second
	firstRetry, lastRetry = time.Second, 30 * time.Second
)

// A prompt is a permission or some questions.
type prompt struct {
	ID, Session, Directory string
	// Since is when it was asked, in milliseconds since 1970.
	Since      int64
	Permission *permission
	Questions  approval.Form
	// Answerable is false for a form that only opencode's own interface can fill in.
	Answerable bool

	withdraw context.CancelFunc
}

// request translates a prompt that is a permission.
func (q *prompt) request(b *bridge.Bridge) approval.Request {
	return q.Permission.request(workspace{b.Generation, q.Directory, b.Project(q.Directory), b.Paths.Home})
}

func (q *prompt) summary(b *bridge.Bridge) string {
	return wire.Cut(wire.CleanLine(q.request(b).Text()), maxLine)
}

type prompter struct {
	bridge *bridge.Bridge

	mu   sync.Mutex // guards open
	open map[string]*prompt
}

func attachPrompts(b *bridge.Bridge) {
	p := &prompter{bridge: b, open: map[string]*prompt{}}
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
	p.bridge.Go(func(ctx context.Context) {
		defer context.AfterFunc(ctx, withdraw)()
		p.attend(ctx, waiting, q)
	})
}

// attend returns when the prompt is settled, which ends waiting. Calls into
// opencode use ctx, because a reply settles the prompt before it returns.
func (p *prompter) attend(ctx, waiting context.Context, q *prompt) {
	root := p.bridge.Root(q.Session)
	if c := p.bridge.Config(q.Directory); q.Permission != nil && c.Enabled && c.AskTimeout > 0 {
		p.bridge.Go(func(context.Context) { p.expire(ctx, waiting, q, time.Duration(c.AskTimeout)) })
	}
	defer func() { <-waiting.Done() }()
	if p.bridge.Terminal(q.Session)().Unattended && !wait.Sleep(waiting, runGrace) {
		return
	}
	wanted := settings(p.bridge, root)
	if q.Permission != nil && wanted.Permission {
		n := q.request(p.bridge).Notice(headline("Permission", root), p.permissions(q.Session))
		p.show(waiting, q, n, func(answer wire.Answer) error { return p.decide(ctx, q, answer) })
	}
	if q.Permission != nil || !wanted.Question {
		return
	}
	title := headline("Question", root)
	if n := q.Questions.Notice(title); q.Answerable && n.IsPrompt() {
		p.show(waiting, q, n, func(answer wire.Answer) error { return p.reply(ctx, q, answer) })
	} else {
		p.bridge.Notify(root.ID, q.Questions.Announcement(title))
	}
}

// show keeps a prompt on the desktop until deliver has given its answer to opencode, or waiting ends.
func (p *prompter) show(waiting context.Context, q *prompt, n wire.Notice, deliver func(wire.Answer) error) {
	use := func(answer wire.Answer) error {
		err := deliver(answer)
		if err == nil {
			return nil
		}
		// Only opencode's word that the request is settled makes an answer too late. No error proves that.
		if !wait.Sleep(waiting, settleLag) {
			return err
		}
		return wire.Undelivered{Err: err}
	}
	trouble := func(err error) { p.bridge.Warn(q.Directory, "a prompt is not on the desktop yet: "+err.Error()) }
	p.persist(waiting, q, "cannot show a prompt on the desktop", func() error {
		err := p.bridge.Ask(waiting, q.Session, n, use, trouble)
		if errors.Is(err, relay.ErrUnlinked) || errors.Is(err, bridge.ErrUninstalled) {
			p.bridge.Warn(q.Directory, "a prompt has left the desktop; answer it here: "+err.Error())
			return nil
		}
		return err
	})
}

// persist repeats work until it succeeds or the prompt is settled. It tells the user of the first failure.
func (p *prompter) persist(waiting context.Context, q *prompt, failure string, work func() error) {
	for pause := firstRetry; ; pause = min(2*pause, lastRetry) {
		err := work()
		if err == nil || !wait.Sleep(waiting, pause) {
			return
		}
		// The pause comes first, since work also fails when the prompt has just been settled.
		if pause == firstRetry {
			p.bridge.Warn(q.Directory, failure+", and will try again: "+err.Error())
		}
	}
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
	count := p.permissions(q.Session)
	d := decision{ID: q.ID, Session: q.Session, Decision: answer.Choice}
	if answer.Choice == approval.Reject {
		d.Message = strings.TrimSpace(answer.Reason)
	}
	if err := p.bridge.Call(ctx, q.Directory, "permit", d, nil); err != nil {
		return err
	}
	if answer.Choice == approval.Reject && count > 1 {
		p.announceRefusal(q, count, "opencode rejects all of a session's waiting requests together.")
	}
	return nil
}

// expire rejects a permission that nobody has answered in time.
func (p *prompter) expire(ctx, waiting context.Context, q *prompt, after time.Duration) {
	if !wait.Sleep(waiting, time.Until(time.UnixMilli(q.Since).Add(after))) {
		return
	}
	message := "Nobody answered within " + span(after) + ", so this was rejected."
	p.persist(waiting, q, "cannot reject a permission at its ask_timeout", func() error {
		count := p.permissions(q.Session)
		err := p.bridge.Call(ctx, q.Directory, "permit", decision{q.ID, q.Session, approval.Reject, message}, nil)
		if err == nil {
			p.announceRefusal(q, count, message+"\n"+q.summary(p.bridge))
		}
		return err
	})
}

func (p *prompter) announceRefusal(q *prompt, count int, body string) {
	state, root := "Rejected", p.bridge.Root(q.Session)
	if count > 1 {
		state = fmt.Sprintf("Rejected %d requests", count)
	}
	if settings(p.bridge, root).Permission {
		p.bridge.Notify(root.ID, wire.Notice{Kind: wire.KindNotice, Icon: wire.IconInformation, Title: headline(state, root), Body: body})
	}
}

package codex

import (
	"context"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/session/approval"
	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/plugin/internal/codex/daemon"
)

// steerTimeout is how long the daemon may take to accept an answer that is sent
// as a message.
const steerTimeout = 10 * time.Second

// A prompt is an open dialog of one thread.
type prompt struct {
	// close takes it off the desktop.
	close context.CancelFunc
	// outlastsTurn is true of a request that belongs to no turn.
	outlastsTurn bool
}

// These make the keys of a thread's prompts. There is one for each request, one
// for each asynchronous question, and one for a wait whose request was not
// seen.
const requestPrefix, itemPrefix, unreadKey = "request ", "item ", "unread"

func requestKey(id json.RawMessage) string { return requestPrefix + string(id) }

func (t *thread) withdraw(key string) {
	if p := t.prompts[key]; p != nil {
		p.close()
		delete(t.prompts, key)
	}
}

func (t *thread) withdrawAll() {
	for key := range t.prompts {
		t.withdraw(key)
	}
}

// ask keeps a prompt on the desktop until it is withdrawn. deliver may be nil.
func (c *client) ask(t *thread, key string, p session.Prompt, deliver func(context.Context, wire.Answer) error) *prompt {
	ctx, cancel := context.WithCancel(t.root.ctx)
	t.prompts[key] = &prompt{close: cancel}
	c.asked++
	p.Key = strconv.Itoa(c.asked)
	if deliver != nil {
		p.Deliver = func(answer wire.Answer) error { return deliver(ctx, answer) }
	}
	h := c.handle(t.root)
	if _, stored := h.Record(); stored {
		// The title and the pane may change while the prompt is open, and its end must not bring the old ones back.
		h = c.Tracker.Session(session.Facts{Agent: name, Key: t.root.thread.ID})
	}
	t.root.work.Go(func() { h.Ask(ctx, p) })
	return t.prompts[key]
}

// requested shows a request that the daemon has sent to the terminal as well.
func (c *client) requested(t *thread, m daemon.Message) {
	key := requestKey(m.ID)
	r := newRequest(m.Method, m.Params)
	r.directory, r.changes = t.root.thread.Cwd, t.edits[r.text("itemId")]
	turnID := r.text("turnId")
	// A reason goes into the turn as a message of the user's, which not every subagent takes.
	r.takesReason = t.isRoot() && turnID != "" && !c.lacks(steerTurn)
	d, forUser := r.dialog()
	if !forUser || t.prompts[key] != nil {
		return
	}
	t.subscribed = true
	t.withdraw(unreadKey)
	p := session.Prompt{Notice: d.notice, Since: r.since()}
	if d.unknown {
		p.Grace = c.pace.lag // the terminal may answer it without asking anyone
	}
	threadID := t.ID
	deliver := func(ctx context.Context, answer wire.Answer) error {
		response, err := d.respond(answer)
		if err != nil {
			return err
		}
		// The reason goes first, so that the model has it when it hears of the refusal. The refusal counts without it too.
		if reason := strings.TrimSpace(answer.Reason); reason != "" && r.takesReason && answer.Choice == approval.Reject {
			steering, cancel := context.WithTimeout(ctx, c.pace.lag)
			defer cancel()
			if err := c.steer(steering, threadID, turnID, reason); err != nil {
				c.Log.Warn("cannot pass on the reason for a refusal", "agent", name, "error", err)
			}
		}
		return c.conn.Respond(ctx, m.ID, response)
	}
	if d.respond == nil {
		deliver = nil
	}
	c.ask(t, key, p, deliver).outlastsTurn = turnID == ""
}

// steer adds a message of the user's to a turn, if that still runs.
func (c *client) steer(ctx context.Context, threadID, turnID, text string) error {
	return c.await(ctx, steerTurn, params{"threadId": threadID, "expectedTurnId": turnID, "input": textInput(text)})
}

// announceUnread tells of a thread that waits, although no request has reached lacode.
func (c *client) announceUnread(t *thread) {
	for key := range t.prompts {
		if !strings.HasPrefix(key, itemPrefix) {
			return
		}
	}
	n := wire.Notice{Kind: wire.KindQuestion, Icon: wire.IconQuestion, Title: "Question", Body: "Codex waits for an answer in its terminal."}
	if t.Status.waitsForApproval() {
		n = wire.Notice{Kind: wire.KindPermission, Icon: wire.IconWarning, Title: "Permission", Body: "Codex waits for an approval in its terminal."}
	}
	c.ask(t, unreadKey, session.Prompt{Notice: n}, nil)
}

// askAsync shows questions that do not stop the turn. They are open until a
// message answers them, or the turn ends.
func (c *client) askAsync(t *thread, turnID string, it item) {
	key, form, threadID := itemPrefix+it.ID, it.form(), t.ID
	switch {
	case t.prompts[key] != nil:
	case c.lacks(steerTurn):
		c.ask(t, key, session.Prompt{Notice: form.Announcement("Question")}, nil)
	default:
		c.ask(t, key, session.Prompt{Notice: form.Notice("Question")}, func(ctx context.Context, answer wire.Answer) error {
			answers, err := form.Parse(answer.Choice)
			if err != nil {
				return err
			}
			steering, cancel := context.WithTimeout(ctx, steerTimeout)
			defer cancel()
			err = c.steer(steering, threadID, turnID, it.replyTo(answers))
			if err == nil {
				// The message itself shows only at the model's next step.
				c.after(0, t, func() { t.withdraw(key) })
			}
			return err
		})
	}
}

// withdrawAnswered closes the questions that a message of the user's answers.
func (t *thread) withdrawAnswered(message item) {
	for key := range t.prompts {
		if id, isAsync := strings.CutPrefix(key, itemPrefix); isAsync && message.answers(id) {
			t.withdraw(key)
		}
	}
}

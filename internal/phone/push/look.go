package push

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/phone"
	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/relay"
)

// maxOnPhone is the most prompts that the phone has at once. The rest are counted in a notice, and wait their turn.
const maxOnPhone = 10

// An openPrompt is what the last look found out about a prompt in the ledger.
type openPrompt struct {
	relay.OpenPrompt
	// has says which desktops have it.
	has func(relay.Outbox) bool
	due bool
}

// takeIn moves the senders' copies to the ledger. It returns their files, to remove once that is saved.
func (w *worker) takeIn() (files []string) {
	var copies []notice
	files = w.queued()
	for _, file := range files {
		var n notice
		if err := disk.Load(file, &n); err != nil {
			w.Log.Warn("dropped a notice for the phone that cannot be read", "error", err)
		} else if !switchedOff(w.settings.Notify, n.decoded()) {
			copies = append(copies, n)
		}
	}
	slices.SortFunc(copies, func(a, b notice) int { return a.Queued.Compare(b.Queued) })
	for _, n := range copies {
		if d := n.decoded(); d.Session != "" && (d.Kind == wire.KindPermission || d.Kind == wire.KindQuestion) {
			w.Prompts = append(w.Prompts, &prompt{ID: d.ID, Text: d.TextSum(), Dialog: &n})
		} else {
			w.Notices = append(w.Notices, &waitingNotice{notice: n})
		}
	}
	return files
}

// followPrompts makes the ledger list the prompts that are open now, and a clear for each that has ended.
func (w *worker) followPrompts(now time.Time) {
	w.open = map[*prompt]*openPrompt{}
	for _, o := range w.Desktop.Prompts() {
		if switchedOff(w.settings.Notify, o.Notice) {
			continue
		}
		id, text := o.Notice.ID, o.Notice.TextSum()
		i := slices.IndexFunc(w.Prompts, func(p *prompt) bool { return p.ID == id && p.Text == text })
		if i < 0 {
			i, w.Prompts = len(w.Prompts), append(w.Prompts, &prompt{ID: id, Text: text})
		}
		w.open[w.Prompts[i]] = &openPrompt{OpenPrompt: o, has: func(outbox relay.Outbox) bool { return outbox.Delivered(id) }}
	}
	w.followDialogs()
	w.Prompts = slices.DeleteFunc(w.Prompts, func(p *prompt) bool {
		if w.open[p] == nil && p.Exposed && w.way == phone.ByNtfy {
			w.Clears = append(w.Clears, ended{p.ID, now})
		}
		return w.open[p] == nil
	})
}

// followDialogs finds which of the ledger's dialogs are still open. Their notices name no key, so
// it assumes that a session waits for its newest ones.
func (w *worker) followDialogs() {
	found := map[string]int{}
	for _, p := range slices.Backward(w.Prompts) {
		if p.Dialog == nil {
			continue
		}
		n := p.Dialog.decoded()
		record, err := w.Sessions.Record(n.Session)
		found[n.Session]++
		if found[n.Session] <= len(record.Waits) || err != nil && !errors.Is(err, session.ErrGone) {
			w.open[p] = &openPrompt{OpenPrompt: relay.OpenPrompt{Notice: n, Asked: p.Dialog.Queued}, has: p.Dialog.Tickets.Shown}
		}
	}
}

// judge decides which prompts and notices should go to the phone now.
func (w *worker) judge(ctx context.Context, now time.Time) {
	all, mutes := w.desks(ctx), w.Mutes()
	room := maxOnPhone
	for _, p := range w.Prompts {
		if p.Exposed {
			room--
		}
	}
	for _, p := range w.Prompts {
		o := w.open[p]
		if p.Sent || mutes.Covers("", o.Notice.Session) || !p.judge(all, o.has, o.Asked, now, time.Duration(w.settings.After)) {
			continue
		}
		switch {
		case p.Exposed:
			o.due = true
		case room > 0:
			o.due, room = true, room-1
		case !p.Counted:
			p.Counted = true
			w.tell(wire.Notice{Kind: o.Notice.Kind, Title: o.Notice.Title, Session: o.Notice.Session}, now)
		}
	}
	w.Notices = slices.DeleteFunc(w.Notices, func(n *waitingNotice) (done bool) {
		if n.sending {
			return false
		}
		n.muted = mutes.Covers("", n.decoded().Session)
		if n.muted && !n.Seen {
			n.Held, n.Due = true, true // no desktop shows it either
			return false
		}
		return n.judge(all, now)
	})
}

package push

import (
	"errors"
	"slices"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/wire"
)

const (
	// maxNotices and maxClears bound a ledger. Notices past that are only counted.
	maxNotices, maxClears = 50, 100
	// lifetime is how long a notice or a clear is tried.
	lifetime = 24 * time.Hour
)

// A ledger is all that a worker knows, so that killing it loses nothing.
type ledger struct {
	// Target identifies the settings that the other fields belong to.
	Target  string           `json:"target"`
	Prompts []*prompt        `json:"prompts,omitempty"`
	Notices []*waitingNotice `json:"notices,omitempty"`
	// Clears are the prompts that have ended, and that the phone may still show.
	Clears   []ended  `json:"clears,omitempty"`
	Pace     pace     `json:"pace,omitzero"`
	Problems problems `json:"problems,omitzero"`
}

// A prompt is the ledger's record of an open prompt, whether or not the phone has it.
type prompt struct {
	ID string `json:"id"`
	// Text is the sum of what the user is asked. The secrets are valid only for that text.
	Text string `json:"text"`
	// Dialog is set for a prompt that can be answered only in its agent. It is open while its
	// session waits.
	Dialog *notice `json:"dialog,omitempty"`
	// Unattended is the time since which no desktop with a user at it has had the prompt.
	Unattended time.Time `json:"unattended,omitzero"`
	// Secrets has each button's secret, by its choice's key.
	Secrets map[string]string `json:"secrets,omitempty"`
	// Exposed means that the phone may have it, and Sent that it has.
	Exposed bool `json:"exposed,omitempty"`
	Sent    bool `json:"sent,omitempty"`
	Tries   int  `json:"tries,omitempty"`
	// Bare means that the server has refused it with its text, so it is sent without.
	Bare bool `json:"bare,omitempty"`
	// Counted means that it found no room on the phone, and that a notice has said so.
	Counted bool `json:"counted,omitempty"`
}

// A waitingNotice is a notice that may still have to go to the phone.
type waitingNotice struct {
	notice
	// Older counts the notices before it that were too many to keep.
	Older int `json:"older,omitempty"`
	// Due means that it should go, and Seen that a desktop has shown it to a user who seemed to be there.
	Due  bool `json:"due,omitempty"`
	Seen bool `json:"seen,omitempty"`
	// Held means that a mute has kept it back.
	Held bool `json:"held,omitempty"`
	// Bare means that the server has refused it with its text, so it is sent without.
	Bare bool `json:"bare,omitempty"`

	// muted is as of the last look, and sending is set while a request carries it.
	muted, sending bool
}

type ended struct {
	ID   string    `json:"id"`
	Time time.Time `json:"time"`
}

// loadLedger reads the ledger. A damaged one counts as empty, so open prompts are sent again with
// new secrets.
func (r route) loadLedger() (l ledger, err error) {
	err = disk.Load(r.path(ledgerFile), &l)
	if errors.Is(err, disk.ErrFormat) {
		return ledger{}, err
	}
	if err != nil || slices.Contains(l.Prompts, nil) || slices.Contains(l.Notices, nil) {
		return ledger{}, nil
	}
	return l, nil
}

func (l *ledger) empty() bool { return len(l.Prompts)+len(l.Notices)+len(l.Clears) == 0 }

// retarget starts afresh after a change of the server, the topic, the token or the command. No old button works any more.
func (l *ledger) retarget(target string) {
	l.Target, l.Pace, l.Problems = target, pace{}, problems{}
	for _, p := range l.Prompts {
		*p = prompt{ID: p.ID, Text: p.Text, Dialog: p.Dialog, Unattended: p.Unattended, Exposed: p.Exposed}
	}
}

// tell adds a notice of lacode's own, which no desktop gets.
func (l *ledger) tell(n wire.Notice, now time.Time) {
	n.ID = wire.NewID(16)
	l.Notices = append(l.Notices, &waitingNotice{notice: newCopy(n, nil, now), Due: true})
}

// trim keeps the ledger small. Notices that a desktop has shown go first, and then the oldest become a count.
func (l *ledger) trim(now time.Time) {
	l.Clears = slices.DeleteFunc(l.Clears, func(e ended) bool { return age(e.Time, now) > lifetime })
	l.Clears = l.Clears[max(0, len(l.Clears)-maxClears):]
	excess := len(l.Notices) - maxNotices
	l.Notices = slices.DeleteFunc(l.Notices, func(n *waitingNotice) bool {
		goes := !n.sending && (age(n.Queued, now) > lifetime || excess > 0 && n.Seen && !n.Due)
		if goes {
			excess--
		}
		return goes
	})
	for i := 0; excess > 0 && i+1 < len(l.Notices); {
		oldest, next := l.Notices[i], l.Notices[i+1]
		if oldest.sending || next.sending {
			i++
			continue
		}
		next.Older, next.Queued = next.Older+oldest.Older+1, oldest.Queued
		l.Notices, excess = slices.Delete(l.Notices, i, i+1), excess-1
	}
}

// age returns the time between since and now. A clock that was set back counts as time gone by, so
// that nothing waits for it to catch up.
func age(since, now time.Time) time.Duration { return now.Sub(since).Abs() }

package receiver

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/wire"
)

const (
	// summaryCost is how many popups a summary counts as, so that a flood reaches the cap after a
	// few summaries.
	summaryCost = 4
	// countingLasts is how long a host must be quiet before its next flood is counted from zero.
	countingLasts = time.Minute
	maxGroups     = 64

	// A host may have maxPromptPopups open. After promptBurst prompts in quick succession it gets
	// one popup per promptPace. Prompts that wait for a popup can still be answered.
	maxPromptPopups = 20
	promptBurst     = 2 * maxPromptPopups
	promptPace      = 2 * time.Second
)

// popups records what one host has recently put on the desktop, to enforce the caps.
type popups struct {
	// Spent is how much of the host's Burst is used up. It falls by one for each whole second
	// between two notices, so a flood stays under the counting popup for as long as it lasts.
	Spent int       `json:"spent"`
	Last  time.Time `json:"last"`

	Counted   digest    `json:"counted"`
	CountedAt time.Time `json:"counted_at"`
	Counter   string    `json:"counter"`

	// PromptsPaid moves promptPace into the future with each prompt. How far ahead it lies measures
	// the current burst. Prompts have their own cap so that a flood of notices cannot delay one.
	PromptsPaid time.Time `json:"prompts_paid"`

	Groups []group `json:"groups"`
}

type group struct {
	Name   string `json:"name"`
	Handle string `json:"handle"`
}

// take removes a group, and returns the handle of its last popup.
func (p *popups) take(name string) (handle string) {
	if i := slices.IndexFunc(p.Groups, func(g group) bool { return g.Name == name }); i >= 0 {
		handle = p.Groups[i].Handle
		p.Groups = slices.Delete(p.Groups, i, i+1)
	}
	return handle
}

// put records a popup as the latest of its group.
func (p *popups) put(name, handle string) {
	p.take(name)
	if name != "" && handle != "" {
		p.Groups = append(p.Groups[max(0, len(p.Groups)+1-maxGroups):], group{name, handle})
	}
}

// changePopups loads, changes and saves a host's popups under the host's lock. change must not show
// a popup.
func (r Receiver) changePopups(ctx context.Context, from origin, change func(*popups)) error {
	unlock, err := disk.Lock(ctx, r.hostFile(from.name, "lock"))
	if err != nil {
		return err
	}
	defer unlock()
	var state popups
	path := r.hostFile(from.name, "popups.json")
	if err := disk.Reload(path, &state); err != nil {
		return err
	}
	change(&state)
	_ = disk.Overwrite(path, state) // a failure only loosens the caps, and must not lose the popup
	return nil
}

// A batch is the notices that one popup will stand for.
type batch struct {
	first  wire.Notice
	digest digest
	// mixed means that the notices are about more than one session.
	mixed bool
}

// batchOf collects the arrivals that get a popup.
func batchOf(arrivals []arrival) (b batch) {
	for _, a := range arrivals {
		if a.noPopup != "" {
			continue
		}
		if b.digest.Count == 0 {
			b.first = a.Notice
		}
		b.digest.add(digestOf([]arrival{a}))
		b.mixed = b.mixed || a.Session != b.first.Session
	}
	return b
}

// showCapped shows a batch as a notice or a summary. If the host is past its cap, it adds the batch
// to the counting popup instead.
func (r Receiver) showCapped(ctx context.Context, from origin, b batch) error {
	if b.digest.Count == 0 {
		return nil
	}
	popup, cost, thread, about := r.popup(from, b.first, ""), 1, b.first.Group, r.subjectOf(from, b.first)
	if b.digest.Count > 1 {
		popup, cost, thread = r.digestPopup(from, b.digest, "notices", b.first.Silent), summaryCost, ""
		about.TakesMessage = false
	}
	if b.mixed {
		about = subject{from: from}
	}
	capped := false
	err := r.changePopups(ctx, from, func(state *popups) {
		now := time.Now()
		state.Spent = max(0, state.Spent-int(now.Sub(state.Last).Abs().Seconds()))
		state.Last = now
		capped = r.Burst > 0 && state.Spent >= r.Burst
		if !capped {
			state.Spent += cost
			popup.Replaces = state.take(thread)
		}
	})
	switch {
	case err != nil:
		return err
	case capped:
		return r.countIn(ctx, from, b.digest)
	}
	handle, err := r.show(ctx, popup, about)
	if err == nil && thread == "" {
		return nil
	}
	_ = r.changePopups(context.WithoutCancel(ctx), from, func(state *popups) {
		if err != nil {
			state.Spent, handle = max(0, state.Spent-cost), popup.Replaces
		}
		state.put(thread, handle)
	})
	return err
}

// countIn adds notices to the one popup that counts a flood. It has its own lock, so that the
// flood's notices take turns without holding up any other popup.
func (r Receiver) countIn(ctx context.Context, from origin, more digest) error {
	unlock, err := disk.Lock(ctx, r.hostFile(from.name, "counter.lock"))
	if err != nil {
		return err
	}
	defer unlock()
	var counted digest
	var replaces string
	err = r.changePopups(ctx, from, func(state *popups) {
		if time.Since(state.CountedAt).Abs() <= countingLasts {
			counted, replaces = state.Counted, state.Counter
		}
	})
	if err != nil {
		return err
	}
	counted.add(more)
	popup := r.digestPopup(from, counted, "more", true)
	popup.Replaces = replaces
	handle, err := r.show(ctx, popup, subject{from: from})
	if err != nil {
		return err
	}
	_ = r.changePopups(context.WithoutCancel(ctx), from, func(state *popups) {
		state.Counted, state.CountedAt, state.Counter = counted, time.Now(), handle
	})
	return nil
}

// show puts a plain notice's popup on the desktop, through the Attendant if there is one.
func (r Receiver) show(ctx context.Context, popup Popup, about subject) (handle string, err error) {
	if d, known := r.Desktop.(Screen); known {
		handle, err = r.handOver(ctx, popup, about)
		if errors.Is(err, errNotTaken) {
			handle, err = r.showOn(ctx, d, popup, about)
		}
	} else {
		handle, err = r.Desktop.Show(ctx, popup)
	}
	if err != nil {
		return "", replyError{wire.Away, err}
	}
	r.desktopQueue().markNotice()
	return handle, nil
}

func (r Receiver) showOn(ctx context.Context, d Screen, popup Popup, about subject) (handle string, err error) {
	return d.show(ctx, plainNotice{
		Popup: popup, scope: about.from.scope(about.Session), actions: r.actionsOn(about),
		promptIsUp: r.desktopQueue().firstSeatIsTaken,
	})
}

// admit gives a prompt one of its host's seats, and returns the handle of the popup that it
// replaces. The seat is nil if the prompt has to wait.
func (r Receiver) admit(ctx context.Context, from origin, n wire.Notice) (s *seat, replaces string, err error) {
	s, err = r.hostQueue(from).takeSeat(maxPromptPopups)
	if s == nil {
		return nil, "", err
	}
	paced := false
	err = r.changePopups(ctx, from, func(state *popups) {
		owed := time.Until(state.PromptsPaid)
		if owed < 0 || owed > (promptBurst+1)*promptPace { // the latter after the clock was set back
			owed = 0
		}
		paced = owed >= promptBurst*promptPace
		if !paced {
			state.PromptsPaid, replaces = time.Now().Add(owed+promptPace), state.take(n.Group)
		}
	})
	if paced || err != nil {
		s.leave()
		return nil, "", err
	}
	return s, replaces, nil
}

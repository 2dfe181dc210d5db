package receiver

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/wire"
)

const (
	// summaryCost makes a flood reach the cap in a few popups.
	summaryCost = 4
	// countingLasts is the quiet after which a new flood is counted from zero.
	countingLasts = time.Minute
	maxGroups     = 64

	// A host may have maxPromptPopups open. After promptBurst in quick succession
	// it gets one each promptPace. The rest can be answered, and wait for their popups.
	maxPromptPopups = 20
	promptBurst     = 2 * maxPromptPopups
	promptPace      = 2 * time.Second
)

// popups is what one host has put on the desktop of late.
type popups struct {
	// Spent falls by one for each whole second between two notices, so a
	// flood stays under the counting popup for as long as it lasts.
	Spent int       `json:"spent"`
	Last  time.Time `json:"last"`

	Counted   digest    `json:"counted"`
	CountedAt time.Time `json:"counted_at"`
	Counter   string    `json:"counter"`

	// PromptsPaid is when the pace will have made up for the prompts so far.
	// They have a cap of their own, so that no flood of notices holds one back.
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

// changePopups needs the host's lock.
func (r Receiver) changePopups(from origin, change func(*popups) error) error {
	var state popups
	path := r.hostFile(from.name, "popups.json")
	if err := disk.Reload(path, &state); err != nil {
		return err
	}
	if err := change(&state); err != nil {
		return err
	}
	_ = disk.Overwrite(path, state) // failing now would show the popup again
	return nil
}

// showCapped shows a notice or a summary or, past the cap, counts it in.
func (r Receiver) showCapped(ctx context.Context, from origin, arrivals []arrival) error {
	return r.changePopups(from, func(state *popups) (err error) {
		now := time.Now()
		state.Spent = max(0, state.Spent-int(now.Sub(state.Last).Abs().Seconds()))
		state.Last = now
		switch n := arrivals[0].Notice; {
		case r.Burst > 0 && state.Spent >= r.Burst:
			if now.Sub(state.CountedAt).Abs() > countingLasts {
				state.Counted, state.Counter = digest{}, ""
			}
			state.CountedAt = now
			state.Counted.add(arrivals)
			p := r.digestPopup(from, state.Counted, "more", true)
			p.Replaces = state.Counter
			state.Counter, err = r.Desktop.Show(ctx, p)
		case len(arrivals) > 1:
			state.Spent += summaryCost
			var d digest
			d.add(arrivals)
			_, err = r.Desktop.Show(ctx, r.digestPopup(from, d, "notices", n.Silent))
		default:
			state.Spent++
			p := r.popup(from, n, "")
			p.Replaces = state.take(n.Group)
			var handle string
			if handle, err = r.Desktop.Show(ctx, p); n.Group != "" {
				state.Groups = append(state.Groups[max(0, len(state.Groups)+1-maxGroups):], group{n.Group, handle})
			}
		}
		if err != nil {
			return setback{wire.Away, err}
		}
		return nil
	})
}

// admit gives a prompt a seat on the desktop, and the popup that it replaces.
// leave is nil if it has to wait. Seats are locks, so they count across processes.
func (r Receiver) admit(ctx context.Context, from origin, n wire.Notice) (leave func(), replaces string) {
	unlock, err := disk.Lock(ctx, r.hostFile(from.name, "lock"))
	if err != nil {
		return nil, ""
	}
	defer unlock()
	_ = r.changePopups(from, func(state *popups) error {
		owed := time.Until(state.PromptsPaid)
		if owed < 0 || owed > (promptBurst+1)*promptPace { // the latter after the clock was set back
			owed = 0
		}
		for seat := 0; seat < maxPromptPopups && leave == nil && owed < promptBurst*promptPace; seat++ {
			leave, _ = disk.TryLock(r.hostFile(from.name, "seats", strconv.Itoa(seat)))
		}
		if leave != nil {
			state.PromptsPaid, replaces = time.Now().Add(owed+promptPace), state.take(n.Group)
		}
		return nil
	})
	return leave, replaces
}

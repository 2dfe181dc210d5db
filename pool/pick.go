package pool

import (
	"cmp"
	"slices"
	"time"
)

// A snapshot is the machine's pool at one moment.
type snapshot struct {
	health
	now     time.Time
	turns   []Model
	holders []Holder
}

func (s snapshot) load(m Model) (load int) {
	for _, holder := range s.holders {
		load += holder.Claims[m]
	}
	return load
}

// coolsUntil is when a model is back in use, or zero if it is in use now. After a cooldown whose
// end was a guess, the model counts as cooling while one subagent finds out whether it is back.
func (s snapshot) coolsUntil(m Model) time.Time {
	if until := s.Cooldowns.on(m, s.now).Until; !until.IsZero() {
		return until
	}
	for _, holder := range s.holders {
		for claimed := range holder.Claims {
			if claimed == m && s.Cooldowns[m].Guessed || claimed.Provider() == m.Provider() && s.Cooldowns[wholeProvider(m)].Guessed {
				return s.now
			}
		}
	}
	return time.Time{}
}

// next is the model to claim, or "" if every slot has been tried.
func (s snapshot) next(slots []Slot, tried []Model) Model {
	var candidates []candidate
	for _, slot := range slots {
		if slices.Contains(tried, slot.Model) {
			continue
		}
		candidates = append(candidates, candidate{
			Slot: slot, load: s.load(slot.Model), coolsUntil: s.coolsUntil(slot.Model),
			suspect: slices.ContainsFunc(tried, func(m Model) bool { return m.Provider() == slot.Model.Provider() }),
			turn:    slices.Index(s.turns, slot.Model),
		})
	}
	if len(candidates) == 0 {
		return ""
	}
	return pick(candidates).Model
}

// A candidate is a slot as the picker sees it.
type candidate struct {
	Slot
	load int
	// coolsUntil is zero unless the slot is cooling.
	coolsUntil time.Time
	// suspect marks a provider that has just failed this subagent.
	suspect bool
	// turn grows with how recently the slot was picked.
	turn int
}

func (c candidate) cooling() bool { return !c.coolsUntil.IsZero() }

// open reports whether the slot can take a subagent without overflow.
func (c candidate) open() bool { return !c.cooling() && float64(c.load) < c.Weight }

// pick returns the best candidate, which is the open slot with the highest
// weight. If no slot is open, it spreads the load evenly. Among equals the
// first in the list wins.
func pick(candidates []candidate) candidate {
	return slices.MinFunc(candidates, func(a, b candidate) int {
		byWeight := 0
		if a.open() {
			byWeight = cmp.Compare(b.Weight, a.Weight)
		}
		return cmp.Or(
			last(a.cooling(), b.cooling()),
			last(!a.open(), !b.open()),
			last(a.suspect, b.suspect),
			byWeight,
			cmp.Compare(a.load, b.load),
			a.coolsUntil.Compare(b.coolsUntil),
			cmp.Compare(a.turn, b.turn),
		)
	})
}

// last sorts true after false.
func last(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

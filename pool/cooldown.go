package pool

import (
	"maps"
	"time"
)

const (
	firstCooldown   = time.Minute
	longestCooldown = 15 * time.Minute
	strikeMemory    = 30 * time.Minute
)

// A cooldown keeps a model, or with the key "provider/*" all of a provider's, out of use.
type cooldown struct {
	Until   time.Time `json:"until"`
	Reason  string    `json:"reason"`
	Strikes int       `json:"strikes"`
	// Struck is the time of the last strike.
	Struck time.Time `json:"struck"`
	// Guessed means that the limit may well go on after Until, so that only one spawn should try then.
	Guessed bool `json:"guessed,omitempty"`
}

type cooldowns map[Model]cooldown

func wholeProvider(m Model) Model { return Model(m.Provider() + "/*") }

// strike starts or extends a cooldown for the failure of a request that was
// made at asked. If the provider stated no wait, the cooldown doubles with each
// failure.
func (cs cooldowns) strike(m Model, v Verdict, asked, now time.Time) {
	maps.DeleteFunc(cs, func(_ Model, c cooldown) bool {
		return !c.Until.After(now) && now.Sub(c.Struck) >= strikeMemory
	})
	if v.Account {
		m = wholeProvider(m)
	}
	c := cs[m]
	if now.Sub(c.Struck) >= strikeMemory {
		c.Strikes = 0
	}
	// Requests that were in flight together met the same limit, which counts once.
	if c.Strikes == 0 || !asked.Before(c.Struck) {
		c.Strikes, c.Struck = c.Strikes+1, now
	}
	wait := v.Reset
	// "Try again at once" is believed the first time only.
	if wait == 0 && (!v.Stated || c.Strikes > 1) {
		wait = min(firstCooldown<<min(c.Strikes-1, 10), longestCooldown)
	}
	if until := now.Add(wait); until.After(c.Until) {
		c.Until, c.Reason, c.Guessed = until, v.Reason, v.Guessed
	}
	cs[m] = c
}

// forgive ends the cooldowns of a model and its provider after a request that
// was made at asked has succeeded. A cooldown that began after asked stays,
// since a request that was already under way proves nothing.
func (cs cooldowns) forgive(m Model, asked time.Time) (changed bool) {
	for _, key := range []Model{m, wholeProvider(m)} {
		if c, ok := cs[key]; ok && !asked.Before(c.Struck) {
			delete(cs, key)
			changed = true
		}
	}
	return changed
}

// on returns the cooldown that keeps a model out longest, or the zero value.
func (cs cooldowns) on(m Model, now time.Time) cooldown {
	c := cs[m]
	if wide := cs[wholeProvider(m)]; wide.Until.After(c.Until) {
		c = wide
	}
	if !c.Until.After(now) {
		return cooldown{}
	}
	return c
}

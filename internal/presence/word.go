package presence

import (
	"path/filepath"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
)

const (
	// RepeatEvery is how often a laptop repeats a state that has not changed.
	RepeatEvery = 20 * time.Second
	// OldAfter is the age at which a laptop's report no longer counts.
	OldAfter = 3 * RepeatEvery
)

// A Word is the folder in which a host keeps one laptop's latest report of where its user is.
type Word struct{ Dir string }

type storedWord struct {
	State State `json:"state"`
	// Heard is by the host's own clock, so the two machines' clocks need not agree.
	Heard time.Time `json:"heard"`
}

func (w Word) file() string { return filepath.Join(w.Dir, "presence.json") }

// Hear stores what the laptop has just said.
func (w Word) Hear(state State, now time.Time) error {
	return disk.Cache(w.file(), storedWord{state.Clean(), now})
}

// State returns the laptop's report, or Unknown if that is missing, damaged or old.
func (w Word) State(now time.Time) State {
	var word storedWord
	if err := disk.Load(w.file(), &word); err != nil || now.Sub(word.Heard).Abs() > OldAfter {
		return Unknown
	}
	return word.State.Clean()
}

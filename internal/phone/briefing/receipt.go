package briefing

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/mute"
	"github.com/lacode-dev/lacode/internal/phone"
)

// A Receipt is what a laptop knows of the phone on one host. With no phone, it is zero.
type Receipt struct {
	// Settings and Mutes are the sums of those that the host has confirmed.
	Settings string `json:"settings,omitempty"`
	Mutes    string `json:"mutes,omitempty"`
	// Refused is the sum of the settings that Problem is about.
	Refused string `json:"refused,omitempty"`
	// MayRing means that the host has been sent a server, and has not confirmed that it has dropped it.
	MayRing bool `json:"may_ring,omitempty"`
	// TooOld means that the host's lacode has no phone support.
	TooOld bool `json:"too_old,omitempty"`

	// The remaining fields are what the host reported, cleaned.
	Command     bool   `json:"command,omitempty"`
	Problem     string `json:"problem,omitempty"`
	Testing     bool   `json:"testing,omitempty"`
	TestProblem string `json:"test_problem,omitempty"`
}

// Rings reports whether the host may have a way to the phone.
func (r Receipt) Rings() bool { return r.MayRing || r.Command }

// HasSettings reports whether the host goes by these settings.
func (r Receipt) HasSettings(s phone.Settings) bool {
	return r.Settings == settingsSum(s) && r.MayRing == (s.Server != "")
}

// Refusal says why the host has not taken these settings, if it has tried.
func (r Receipt) Refusal(s phone.Settings) string {
	if r.Refused != settingsSum(s) {
		return ""
	}
	return r.Problem
}

// HasMutes reports whether the host goes by these mutes.
func (r Receipt) HasMutes(mutes mute.List) bool { return r.Mutes == mutesSum(mutes) }

func settingsSum(s phone.Settings) string {
	if s.Server == "" {
		return ""
	}
	return sum(s)
}

func mutesSum(mutes mute.List) string {
	if len(mutes) == 0 {
		return ""
	}
	return sum(mutes)
}

func sum(value any) string {
	encoded, _ := json.Marshal(value)
	return fmt.Sprintf("%.8x", sha256.Sum256(encoded))
}

// A ReceiptFile is the path of a Receipt. Its folder is never created, so nothing comes back after an uninstall.
type ReceiptFile string

// Load returns the zero Receipt for a file that is missing or damaged. The next connection makes it again.
func (f ReceiptFile) Load() (r Receipt) {
	_ = disk.Reload(string(f), &r)
	return r
}

// Save replaces the file. If that fails, commands go on saying that the host has not confirmed.
func (f ReceiptFile) Save(r Receipt) {
	if r == (Receipt{}) {
		_ = disk.Remove(string(f))
		return
	}
	_ = disk.Replace(string(f), r)
}

package doctor

import "strings"

// A Finding is one line of `lacode doctor`.
type Finding struct {
	// Hop names what was checked, in a word or two.
	Hop    string `json:"hop"`
	Health Health `json:"health"`
	Detail string `json:"detail"`
	// Fix is the next step, when there is one to take.
	Fix string `json:"fix,omitempty"`
}

// Health is the verdict of a Finding.
type Health string

// Only Broken makes `lacode doctor` fail. A Note is about something that is absent or off, and breaks nothing.
const (
	Healthy Health = "ok"
	Note    Health = "note"
	Warning Health = "warning"
	Broken  Health = "broken"
)

// reinstall is the usual fix. In a host's findings, the laptop's doctor puts the command for that host in its place.
const reinstall = "run `lacode install` again"

// firstInstall takes the place of reinstall on a machine where lacode has never been installed.
const firstInstall = "run `lacode install --remote HOST` on your laptop, or `lacode install` for this machine alone"

// verdict splits an error, which ends with its next step, into a Finding.
func verdict(hop, healthy string, err error) Finding {
	if err == nil {
		return Finding{Hop: hop, Health: Healthy, Detail: healthy}
	}
	cause, fix := err.Error(), reinstall
	if i := strings.LastIndex(cause, "; "); i >= 0 {
		cause, fix = cause[:i], cause[i+len("; "):]
	}
	return Finding{Hop: hop, Health: Broken, Detail: cause, Fix: fix}
}

// doubt is verdict for an error that breaks nothing for certain.
func doubt(hop string, err error) Finding {
	f := verdict(hop, "", err)
	f.Health = Warning
	return f
}

// Package installer plans, applies, proves and undoes an install, on the laptop
// and on its hosts. It records each change before it makes it, so that undoing
// one gives the user's files back as they were, even after a kill.
package installer

import (
	"context"
	"slices"
	"sync"

	"github.com/lacode-dev/lacode/receiver"
)

// An Installer works on the files of the user whose environment it is given.
type Installer struct {
	Getenv func(string) string
	// Say prints one line of progress. No two calls of Say, Detail and Warn overlap.
	Say func(string)
	// Detail, if set, gets the line for each file and each service in place of
	// Say.
	Detail func(string)
	// Warn, if set, gets the lines about what is left for the user to do in
	// place of Say.
	Warn func(string)
	// Progress, if set, is told how far each upload is, from several
	// goroutines. An upload's last call has sent == total, even if it failed.
	Progress func(host string, sent, total int64)
	// Inbox is the receiver, which follows a host's rename or removal.
	Inbox receiver.Receiver
	// CheckDesktop returns an error if no popup could be shown. Install needs
	// it.
	CheckDesktop func(context.Context) error
	// ProveHere sends a real notice from this machine, and waits until it shows.
	ProveHere func(context.Context) error
	// Consent, if set, asks whether the user's code may go to the pool's providers.
	Consent func(context.Context) (bool, error)
	// Ask, if set, is used in place of Consent.
	Ask func(context.Context, Question) (bool, error)
}

// A Question asks whether code on some machines may go to some providers.
type Question struct {
	Machines, Providers []string
}

// Options say what to install. A nil field keeps what an earlier install chose.
type Options struct {
	Hosts []string
	// All adds every linked host. The hosts are then done side by side, and one that is down stops no other.
	All bool
	// SSHDPort, unless zero, is the port of the laptop's own sshd, which then runs the receiver.
	SSHDPort *int
	// Port, unless zero, publishes the relay on each host's loopback.
	Port *int
	// TunnelKey gives each tunnel a key of its own, which can start the far end and nothing else.
	TunnelKey *bool
	// AllowSend says whether a link carries messages and stops. Until it is given, only one without a tunnel key does.
	AllowSend *bool
	// ConfigEntry lists the plugin in opencode's config, where options can be given.
	ConfigEntry *bool
	// Agents limits this machine and each host to these agents, or with AllAgents lifts that limit. They are set up
	// even where they are not found: on the hosts or, if there is none, on this machine.
	Agents []string
	// Binary is the file to upload to the hosts.
	Binary string
	// Yes agrees to the pool and the context map, and NotifyOnly turns both off, here and on each host.
	Yes, NotifyOnly bool
}

// A Plan describes an install or an uninstall, and changes nothing until it is
// applied. Close it when done, whether or not it was applied.
type Plan struct {
	// Steps says what Apply will change. It is empty if all is as it should be.
	Steps []string
	// Unreachable has an error for each host of Options.All that could not be planned for. Apply reports them too.
	Unreachable []error

	apply   func(context.Context) error
	cleanUp []func()
}

// Apply carries the plan out. An install that fails is undone, except on the
// hosts that it had finished.
func (p *Plan) Apply(ctx context.Context) error {
	return p.apply(ctx)
}

// Close ends the plan's connections and removes its temporary files.
func (p *Plan) Close() {
	for _, cleanUp := range slices.Backward(p.cleanUp) {
		cleanUp()
	}
	p.cleanUp = nil
}

// withOutputs returns an Installer whose Say, Detail and Warn are all set, and safe to call from any goroutine.
func (in Installer) withOutputs() Installer {
	var mu sync.Mutex
	say := in.Say
	guarded := func(output func(string)) func(string) {
		if output == nil {
			output = say
		}
		return func(line string) {
			mu.Lock()
			defer mu.Unlock()
			if output != nil {
				output(line)
			}
		}
	}
	in.Say, in.Detail, in.Warn = guarded(in.Say), guarded(in.Detail), guarded(in.Warn)
	return in
}

// or returns the value of an option that was given, and otherwise fallback.
func or[T any](given *T, fallback T) T {
	if given != nil {
		return *given
	}
	return fallback
}

// Package receiver turns a payload into a desktop notification, and a click into an answer.
//
// Everything that it is sent is untrusted. Any number of receivers, in any
// number of processes, may share one state folder.
package receiver

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/url"
	"path/filepath"
	"syscall"
	"time"

	"github.com/lacode-dev/lacode/internal/bell"
	"github.com/lacode-dev/lacode/internal/machine"
	"github.com/lacode-dev/lacode/internal/mute"
	"github.com/lacode-dev/lacode/internal/wire"
)

// A Receiver shows and logs notices.
type Receiver struct {
	// Dir is the state folder.
	Dir     string
	Desktop Desktop
	// Burst is how many popups one host may raise in quick succession. Zero means no cap.
	Burst int
	// Silent, TitlesOnly and NoButtons hold for every popup, whatever its sender asks.
	Silent, TitlesOnly, NoButtons bool
	// Remind is how long until a prompt that the user put away is shown again. Zero is never.
	Remind time.Duration
	// Switches keep some kinds of notice off the desktop.
	Switches Switches
	// Mutes keep the notices of a host or a session off the desktop. Showing the summary at the end
	// of a mute needs an Attendant.
	//
	// Deprecated: Mutes is for lacode's own use. Leave it unset; Switches can turn kinds of notice
	// off.
	Mutes mute.Store
	// Sessions, if set, makes a click on a popup jump to its session. For a
	// plain notice that needs a Screen that is Lasting, or a Handover.
	Sessions Sessions
	// Handover, if set, is the folder of an Attendant that shows this receiver's plain notices while it runs.
	Handover string
	// Tower, if set, is rung when the result of Waiting has changed. Whoever adds a mute must ring
	// it too.
	//
	// Deprecated: Tower is for lacode's own use. Leave it unset, and poll Waiting.
	Tower bell.Tower
	// Log, if set, records what is dropped or will be tried again.
	Log *slog.Logger
}

// An origin is the host that a notice came from.
type origin struct {
	name   string
	remote bool
}

// originOf returns the origin for a host's name. An empty name means this machine.
func originOf(host string) origin {
	if host == "" {
		return origin{name: machine.Name()}
	}
	return origin{name: wire.CleanLine(host), remote: true}
}

// host is the reverse of originOf.
func (o origin) host() string {
	if o.remote {
		return o.name
	}
	return ""
}

// An arrival is a decoded notice, with the values that had to be replaced in it.
type arrival struct {
	wire.Notice
	replaced []string
	// newText is set to the mark of a prompt whose text is new. Such a prompt is logged even if its
	// id is known.
	newText *fingerprint
	// noPopup says why it gets no popup, if it gets none, and mutedBy which mute keeps it back.
	noPopup string
	mutedBy mute.Scope
}

func decode(payload string) arrival {
	n, replaced := wire.Decode(payload)
	if n.ID == "" {
		n.ID = wire.NewID(12)
	}
	return arrival{Notice: n, replaced: replaced}
}

// A replyError is an error with the state that tells the sender what to do next.
type replyError struct {
	state string
	error
}

func (e replyError) Unwrap() error { return e.error }

// replyTo turns an error into a reply for the sender. An error that is not a replyError counts as a
// failure to store the notice.
func replyTo(id string, err error) wire.Reply {
	cause := replyError{state: wire.Failed}
	errors.As(err, &cause)
	reply := wire.Reply{ID: id, State: cause.state, Error: err.Error()}
	switch {
	case errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT):
		reply.Error = "the laptop's disk is full; free some space there"
	case errors.As(err, new(absentError)):
		reply.Until = wire.UntilDesktop
	case errors.Is(err, errWaitsItsTurn) || errors.Is(err, errPutAway) || errors.Is(err, errMuted) || errors.Is(err, errSwitchedOff):
		reply.Until = wire.UntilTurn
	}
	return reply
}

// Serve handles one session. host names the sender, and is empty for this
// machine. Replies go to stdout. The end of stdin, or of ctx, withdraws a
// prompt. The error is nil unless the notice could not be shown or logged.
func (r Receiver) Serve(ctx context.Context, host, payload string, stdin io.Reader, stdout io.Writer) error {
	from := originOf(host)
	switch payload {
	case wire.Probe:
		return wire.Reply{State: wire.Ready}.Write(stdout)
	case wire.DesktopProbe:
		return r.checkDesktop(ctx).Write(stdout)
	}
	a := decode(payload)
	reply := wire.Reply{ID: a.ID, State: wire.Shown}
	var err error
	switch {
	case payload == "":
		err = replyError{wire.Refused, errors.New("this key only delivers notifications; pass one as the ssh command")}
	case len(payload) > wire.MaxPayload:
		err = replyError{wire.Refused, wire.ErrTooLarge}
	case a.Settled != "":
		reply.State, err = wire.Settled, r.settle(ctx, from, a)
	case a.IsPrompt():
		err = r.prompt(ctx, from, a, stdin, stdout)
		if err == nil {
			return nil
		}
	case a.Members > 0:
		err = r.summary(ctx, from, a.Members, stdin)
	default:
		err = r.announce(ctx, from, []arrival{a})
	}
	if err != nil {
		reply = replyTo(a.ID, err)
		r.log(from).Warn("did not show a notice", "id", a.ID, "reply", reply.State, "cause", err)
	}
	if reply.State == wire.Failed && isStorageError(err) {
		r.warnOfStorage(ctx, from, reply.Error)
	}
	// A sender that has gone will send again, and be told then.
	_ = reply.Write(stdout)
	return err
}

// checkDesktop answers wire.DesktopProbe.
func (r Receiver) checkDesktop(ctx context.Context) wire.Reply {
	if d, known := r.Desktop.(Screen); known {
		if err := d.Check(ctx); err != nil {
			return replyTo("", replyError{wire.Away, err})
		}
	}
	return wire.Reply{State: wire.Ready}
}

// log returns the logger for a host's warnings. It is never nil.
func (r Receiver) log(from origin) *slog.Logger {
	return cmp.Or(r.Log, slog.New(slog.DiscardHandler)).With("host", from.name)
}

func (r Receiver) hostFile(host string, elem ...string) string {
	return filepath.Join(r.Dir, "hosts", "@"+url.PathEscape(host), filepath.Join(elem...))
}

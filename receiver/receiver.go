// Package receiver turns a payload into a desktop notification, and a click into an answer.
//
// Everything that it is sent is untrusted. Any number of receivers, in any
// number of processes, may share one state folder.
package receiver

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path/filepath"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/machine"
	"github.com/lacode-dev/lacode/internal/wire"
)

// maxSummaryBytes is twice what a sender puts under one summary.
const maxSummaryBytes = 8 << 20

// A Receiver shows and logs notices.
type Receiver struct {
	// Dir is the state folder.
	Dir     string
	Desktop Desktop
	// Burst is how many popups one host may raise in quick succession. Zero means no cap.
	Burst int
	// Silent, TitlesOnly and NoButtons hold for every popup, whatever its sender asks.
	Silent, TitlesOnly, NoButtons bool
}

// An origin is the host that a notice came from.
type origin struct {
	name   string
	remote bool
}

// An arrival is a notice, with what had to be replaced in it.
type arrival struct {
	wire.Notice
	replaced []string
}

func decode(payload string) arrival {
	n, replaced := wire.Decode(payload)
	if n.ID == "" {
		n.ID = wire.NewID(12)
	}
	return arrival{n, replaced}
}

// A setback is an error with the state that tells the sender what to do next.
type setback struct {
	state string
	error
}

func (s setback) Unwrap() error { return s.error }

// Serve handles one session. host names the sender, and is empty for this
// machine. Replies go to stdout. The end of stdin, or of ctx, withdraws a
// prompt. The error is nil unless the notice could not be shown or logged.
func (r Receiver) Serve(ctx context.Context, host, payload string, stdin io.Reader, stdout io.Writer) error {
	from := origin{name: wire.CleanLine(host), remote: host != ""}
	if !from.remote {
		from.name = machine.Name()
	}
	if payload == wire.Probe {
		return wire.Reply{State: wire.Ready}.Write(stdout)
	}
	a := decode(payload)
	reply := wire.Reply{ID: a.ID, State: wire.Shown}
	var err error
	switch {
	case payload == "":
		err = setback{wire.Refused, errors.New("this key only delivers notifications; pass one as the ssh command")}
	case len(payload) > wire.MaxPayload:
		err = setback{wire.Refused, wire.ErrTooLarge}
	case a.Settled != "":
		reply.State, err = wire.Settled, r.settle(ctx, from, a)
	case a.IsPrompt():
		if err = r.prompt(ctx, from, a, stdin, stdout); err == nil {
			return nil
		}
	case a.Members > 0:
		err = r.summary(ctx, from, a.Members, stdin)
	default:
		err = r.announce(ctx, from, []arrival{a})
	}
	if err != nil {
		cause := setback{state: wire.Failed}
		errors.As(err, &cause)
		reply.State, reply.Error = cause.state, err.Error()
	}
	// A sender that has gone will send again, and be told then.
	_ = reply.Write(stdout)
	return err
}

// summary reads one summary of a host at a time, which bounds the memory that a host can take.
func (r Receiver) summary(ctx context.Context, from origin, count int, stdin io.Reader) error {
	unlock, err := disk.Lock(ctx, r.hostFile(from.name, "summary.lock"))
	if err != nil {
		return err
	}
	defer unlock()
	members, err := readMembers(stdin, count)
	if err != nil {
		return err
	}
	return r.announce(ctx, from, members)
}

func readMembers(stdin io.Reader, count int) ([]arrival, error) {
	tooMany := setback{wire.Refused, fmt.Errorf("a summary can bring at most %d notices and 8 MiB", wire.MaxMembers)}
	if count > wire.MaxMembers {
		return nil, tooMany
	}
	lines := bufio.NewScanner(stdin)
	lines.Buffer(nil, wire.MaxMemberLine)
	members := make([]arrival, 0, count)
	for size := 0; len(members) < count; {
		lines.Scan()
		payload, whole := wire.DecodeMember(lines.Text())
		if !whole {
			return nil, fmt.Errorf("the summary broke off after %d of %d notices", len(members), count)
		}
		if size += len(payload); size > maxSummaryBytes {
			return nil, tooMany
		}
		if len(payload) > wire.MaxPayload {
			return nil, setback{wire.Refused, wire.ErrTooLarge}
		}
		members = append(members, decode(payload))
	}
	return members, nil
}

// announce logs the notices that are new, and shows those not yet shown under one popup.
func (r Receiver) announce(ctx context.Context, from origin, arrivals []arrival) error {
	unlock, err := disk.Lock(ctx, r.hostFile(from.name, "lock"))
	if err != nil {
		return err
	}
	defer unlock()
	unshown, err := r.record(ctx, from, arrivals, markShown)
	if err != nil {
		return err
	}
	if len(unshown) > 0 {
		if err := r.showCapped(ctx, from, unshown); err != nil {
			return errors.Join(r.commit(ctx, from, nil, markShown), err)
		}
	}
	// The popup is up, so it must be remembered even if the sender has gone.
	return r.commit(context.WithoutCancel(ctx), from, unshown, markShown)
}

func (r Receiver) hostFile(host string, elem ...string) string {
	return filepath.Join(r.Dir, "hosts", "@"+url.PathEscape(host), filepath.Join(elem...))
}

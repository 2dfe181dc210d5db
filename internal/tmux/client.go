package tmux

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"time"

	"github.com/lacode-dev/lacode/internal/running"
)

// ErrGone means that a pane was closed, or that its server has ended.
var ErrGone = errors.New("its tmux pane has gone")

// A Client is one terminal that is attached to a server.
type Client struct {
	PID int
	TTY string
	// Session and Pane are tmux's ids of what it shows.
	Session, Pane string
	// Activity is when it last had input, to the second.
	Activity time.Time
}

// Clients lists those of a server, the one with the latest input first.
func Clients(ctx context.Context, socket string) (clients []Client, err error) {
	rows, err := query(ctx, socket, []string{"list-clients"}, "client_pid", "client_tty", "session_id", "pane_id", "client_activity")
	// tmux lists the newest last, and that one wins a tie.
	for _, f := range slices.Backward(rows) {
		clients = append(clients, Client{PID: number(f[0]), TTY: f[1], Session: f[2], Pane: f[3], Activity: time.Unix(int64(number(f[4])), 0)})
	}
	slices.SortStableFunc(clients, func(a, b Client) int { return b.Activity.Compare(a.Activity) })
	return clients, err
}

// TypedIn reports whether a tmux client that shows the pane had input since then.
func (p Pane) TypedIn(ctx context.Context, since time.Time) bool {
	// Check cheaply first. Asking tmux would delay each finish by milliseconds, and usually nobody
	// has typed at all.
	if p.Server.Alive() && running.NoInputSince(p.Server.PID, since) {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	clients, _ := Clients(ctx, p.Socket)
	return slices.ContainsFunc(clients, func(c Client) bool { return c.Pane == p.ID && c.Activity.Unix() >= since.Unix() })
}

// A Found pane still exists, and has its present name.
type Found struct {
	Pane
	// places has the pane in each tmux session that shares its window, those without a client first.
	places []Listed
}

// Find looks the pane up again, or returns ErrGone.
func (p Pane) Find(ctx context.Context) (Found, error) {
	switch {
	case p.Server.PID == 0:
	case p.Server.Ended():
		return Found{}, ErrGone
	case !p.Server.Alive():
		return Found{}, fmt.Errorf("its tmux runs on %s or in a container, which only shares this home; attach to %s there", p.Server.Machine, p.Name)
	}
	all, err := listAll(ctx, p.Socket)
	if err != nil {
		return Found{}, err
	}
	// From outside a container the server can be seen, although it could not from within.
	places := slices.DeleteFunc(all, func(l Listed) bool { return l.ID != p.ID || l.PID != p.PID || p.Server.PID != 0 && !p.Is(l.Pane) })
	if len(places) == 0 {
		return Found{}, ErrGone
	}
	found := Found{Pane: places[0].Pane}
	for _, watched := range []bool{false, true} {
		found.places = append(found.places, slices.DeleteFunc(slices.Clone(places), func(l Listed) bool { return l.watched != watched })...)
	}
	return found, nil
}

// FindOn looks up the pane of a server that has this terminal, or returns ErrGone.
func FindOn(ctx context.Context, socket, tty string) (Found, error) {
	all, _ := listAll(ctx, socket)
	for _, p := range all {
		if p.TTY == tty {
			return p.Find(ctx)
		}
	}
	return Found{}, ErrGone
}

// Near reports whether a client's own tmux session has the pane.
func (f Found) Near(c Client) bool { return f.placeOf(c) >= 0 }

func (f Found) placeOf(c Client) int {
	return slices.IndexFunc(f.places, func(l Listed) bool { return l.session == c.Session })
}

// Best picks the client to show the pane: the first that already shows it, else the first that is
// Near it, else the first of all.
func (f Found) Best(clients []Client) (_ Client, found bool) {
	if len(clients) == 0 {
		return Client{}, false
	}
	distance := func(c Client) int {
		return slices.Index([]bool{c.Pane == f.ID, f.Near(c), true}, true)
	}
	return slices.MinFunc(clients, func(a, b Client) int { return cmp.Compare(distance(a), distance(b)) }), true
}

// Show makes a client show the pane. The client keeps its tmux session if that has the pane, and
// otherwise switches to one without a client, if there is one. If another pane of the window is
// zoomed, the zoom ends.
func (f Found) Show(ctx context.Context, c Client) error {
	place := f.places[max(f.placeOf(c), 0)]
	args := place.selection()
	if !f.Near(c) {
		// -E leaves the session's environment, and so its ssh agent, as it is.
		args = append(args, ";", "switch-client", "-E", "-c", c.TTY, "-t", place.session)
	}
	_, err := run(ctx, f.Socket, args...)
	return err
}

// Attach makes a new client that shows the pane.
func (f Found) Attach(ctx context.Context) *exec.Cmd {
	place := f.places[0]
	return Command(ctx, f.Socket, append(place.selection(), ";", "attach-session", "-t", place.session)...)
}

func (l Listed) selection() []string {
	return []string{"select-window", "-t", l.session + ":" + l.window, ";", "select-pane", "-t", l.ID}
}

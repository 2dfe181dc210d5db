package tmux

import (
	"context"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/lacode-dev/lacode/internal/running"
)

// A Pane is one pane of one tmux server. Its zero value is no pane.
type Pane struct {
	// Socket is the server's, and ID tmux's own name for the pane, such as "%3".
	Socket string `json:"socket,omitempty"`
	ID     string `json:"id,omitempty"`
	// Name is "session:window", with ".pane" if the window is split.
	Name string `json:"name,omitempty"`
	// TTY is the pane's terminal, PID the process that tmux started in it, and Start when that was.
	TTY   string `json:"tty,omitempty"`
	PID   int    `json:"pid,omitempty"`
	Start uint64 `json:"start,omitempty"`
	// Server distinguishes this server from a later one, which gives out the same ids. It is zero
	// if it cannot be seen from here.
	Server running.Process `json:"server,omitzero"`
}

// Is reports whether both are the same pane, under whatever name.
func (p Pane) Is(other Pane) bool {
	return p.Socket == other.Socket && p.ID == other.ID && p.PID == other.PID && p.Server.PID == other.Server.PID && p.Server.Start == other.Server.Start
}

// A Listed pane comes with what runs in it now.
type Listed struct {
	Pane
	Command, Path, Title string

	// session and window are tmux's ids, such as "$1" and "@2". watched means that the session has a client.
	session, window string
	watched         bool
}

// Here finds the pane that $TMUX and $TMUX_PANE name.
func Here(ctx context.Context, getenv func(string) string) Pane {
	for _, p := range List(ctx, Socket(getenv("TMUX"))) {
		if p.ID == getenv("TMUX_PANE") {
			return p.Pane
		}
	}
	return Pane{}
}

// List gives each pane of a server once, or nothing if tmux fails.
func List(ctx context.Context, socket string) (panes []Listed) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	all, _ := listAll(ctx, socket)
	for _, p := range all {
		if !slices.ContainsFunc(panes, func(other Listed) bool { return other.ID == p.ID }) {
			panes = append(panes, p)
		}
	}
	return panes
}

// listAll gives a pane once for each tmux session that has its window.
func listAll(ctx context.Context, socket string) (panes []Listed, err error) {
	rows, err := query(ctx, socket, []string{"list-panes", "-a"}, "pid", "session_id", "window_id", "session_attached", "pane_id", "session_name",
		"window_index", "window_panes", "pane_index", "pane_tty", "pane_pid", "pane_current_command", "pane_current_path", "pane_title")
	var server running.Process
	if len(rows) > 0 {
		server = findServer(number(rows[0][0]))
	}
	for _, f := range rows {
		p := Listed{
			session: f[1], window: f[2], watched: f[3] != "0",
			Pane:    Pane{Socket: socket, ID: f[4], Name: f[5] + ":" + f[6], TTY: f[9], PID: number(f[10]), Server: server},
			Command: f[11], Path: f[12], Title: f[13],
		}
		if f[7] != "1" {
			p.Name += "." + f[8]
		}
		if first, err := running.Find(p.PID); err == nil && server.PID != 0 {
			p.Start = first.Start
		}
		panes = append(panes, p)
	}
	return panes, err
}

// findServer returns the tmux server with this process id. It is zero inside a container, where
// that id means another process or none.
func findServer(pid int) (server running.Process) {
	if info, err := running.Look(pid); err == nil && strings.Contains(info.Name, "tmux") {
		server, _ = running.Find(pid)
	}
	return server
}

func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

// Ring raises tmux's bell flag on the pane's window. The bell is output of the pane, never input to it.
//
// The system gives a closed terminal's name to the next one. So Ring opens it first, which
// stops that, and then writes only if it is still the terminal of the pane's own process.
func (p Pane) Ring() {
	first := p.Server
	first.PID, first.Start = p.PID, p.Start
	if !first.Alive() {
		return
	}
	tty, err := os.OpenFile(p.TTY, os.O_WRONLY|syscall.O_NOCTTY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return
	}
	defer func() { _ = tty.Close() }()
	file, statErr := tty.Stat()
	info, lookErr := running.Look(p.PID)
	if statErr != nil || lookErr != nil || !first.Alive() || info.Terminal == 0 || info.Terminal != uint64(file.Sys().(*syscall.Stat_t).Rdev) { //nolint:unconvert // macOS has another type
		return
	}
	_ = tty.SetWriteDeadline(time.Now().Add(patience))
	_, _ = tty.WriteString("\a")
}

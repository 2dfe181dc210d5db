// Package tmux finds the pane in which an agent runs, and who looks at it.
package tmux

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// patience keeps a stuck tmux from holding a notice back.
const patience = time.Second

// A Pane is one pane of one tmux server. Its zero value is no pane.
type Pane struct {
	// Socket is the server's, and ID tmux's own name for the pane, such as "%3".
	Socket string `json:"socket,omitempty"`
	ID     string `json:"id,omitempty"`
	// Name is "session:window", with ".pane" if the window is split.
	Name string `json:"name,omitempty"`
	// TTY is the pane's terminal, and PID the process that tmux started in it.
	TTY string `json:"tty,omitempty"`
	PID int    `json:"pid,omitempty"`
}

// A Listed pane comes with what runs in it now.
type Listed struct {
	Pane
	Command, Path, Title string
}

// Socket reads the server's socket from the value of $TMUX.
func Socket(variable string) string {
	socket, _, _ := strings.Cut(variable, ",")
	return socket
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
	for _, f := range query(ctx, socket, []string{"list-panes", "-a"}, "pane_id", "session_name", "window_index",
		"window_panes", "pane_index", "pane_tty", "pane_pid", "pane_current_command", "pane_current_path", "pane_title") {
		p := Listed{Pane: Pane{Socket: socket, ID: f[0], Name: f[1] + ":" + f[2], TTY: f[5]}, Command: f[7], Path: f[8], Title: f[9]}
		if f[3] != "1" {
			p.Name += "." + f[4]
		}
		p.PID, _ = strconv.Atoi(f[6])
		// A window that several tmux sessions share is listed once for each.
		if !slices.ContainsFunc(panes, func(other Listed) bool { return other.ID == p.ID }) {
			panes = append(panes, p)
		}
	}
	return panes
}

// TypedIn reports whether a tmux client that shows the pane had input since then.
func (p Pane) TypedIn(ctx context.Context, since time.Time) bool {
	return slices.ContainsFunc(query(ctx, p.Socket, []string{"list-clients"}, "pane_id", "client_activity"), func(f []string) bool {
		activity, _ := strconv.ParseInt(f[1], 10, 64)
		return f[0] == p.ID && activity >= since.Unix()
	})
}

// Ring raises tmux's bell flag on the pane's window. The bell is output of the pane, never input to it.
func (p Pane) Ring() {
	tty, err := os.OpenFile(p.TTY, os.O_WRONLY|syscall.O_NOCTTY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return
	}
	_ = tty.SetWriteDeadline(time.Now().Add(patience))
	_, _ = tty.WriteString("\a")
	_ = tty.Close()
}

// query gives the fields of each line of a tmux listing, or nothing if tmux fails.
func query(ctx context.Context, socket string, command []string, fields ...string) (rows [][]string) {
	if socket == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	format := "#{" + strings.Join(fields, "}\t#{") + "}"
	tmux := exec.CommandContext(ctx, "tmux", slices.Concat([]string{"-u", "-S", socket}, command, []string{"-F", format})...)
	tmux.WaitDelay = patience // a stuck server keeps the client's output open
	out, _ := tmux.Output()
	for line := range strings.Lines(string(out)) {
		if row := strings.SplitN(strings.TrimSuffix(line, "\n"), "\t", len(fields)); len(row) == len(fields) {
			rows = append(rows, row)
		}
	}
	return rows
}

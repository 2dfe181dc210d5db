// Package daemon is a client of the background server that Codex's terminals share.
// It speaks JSON-RPC over a WebSocket on a Unix socket, and never starts the server.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/lacode-dev/lacode/internal/running"
)

// ErrAbsent means that no daemon of this user's listens.
var ErrAbsent = errors.New("no daemon of Codex runs")

// clientPatience is the time that a terminal gets to connect, where nothing shows that one has.
const clientPatience = 10 * time.Second

// A Home is Codex's settings folder. Each has a daemon of its own.
type Home string

// Path is a file in the folder.
func (h Home) Path(elem ...string) string { return filepath.Join(string(h), filepath.Join(elem...)) }

// Socket is a symlink to the daemon's socket.
func (h Home) Socket() string { return h.Path("app-server-control", "app-server-control.sock") }

// Started is when the daemon began to listen. It is zero if there is no socket.
func (h Home) Started() time.Time {
	info, err := os.Stat(h.Socket())
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// Used reports whether the daemon has had a client. lacode must not be its first, whose name
// Codex gives to the provider in all requests. The sign is the lock file of a thread that was loaded since its start.
func (h Home) Used() bool {
	started := h.Started()
	if started.IsZero() {
		return false
	}
	if locks, err := os.Stat(h.Path("thread-writer-locks")); err == nil {
		return locks.ModTime().After(started)
	}
	// A release that has had threads without that folder keeps its locks in some other way.
	_, err := os.Stat(h.Path("sessions"))
	return err == nil && time.Since(started) > clientPatience
}

// connect opens the socket, and finds the process at its other end.
func (h Home) connect(ctx context.Context) (net.Conn, running.Process, error) {
	// The link's own path may be too long for a socket's address.
	path, err := filepath.EvalSymlinks(h.Socket())
	if err != nil {
		return nil, running.Process{}, ErrAbsent
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", path)
	if err != nil {
		return nil, running.Process{}, fmt.Errorf("%w: %w", ErrAbsent, err)
	}
	pid, uid, err := peerOf(conn.(*net.UnixConn))
	// The link leads into the temporary folder, where anyone may take the name after a reboot.
	if err == nil && uid != os.Getuid() {
		err = fmt.Errorf("%w: %s belongs to another user", ErrAbsent, path)
	}
	if err != nil {
		_ = conn.Close()
		return nil, running.Process{}, err
	}
	process, _ := running.Find(pid) // one in another container has no id here
	return conn, process, nil
}

func peerOf(conn *net.UnixConn) (pid, uid int, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, 0, err
	}
	unreached := raw.Control(func(fd uintptr) { pid, uid, err = credentials(int(fd)) })
	return pid, uid, errors.Join(unreached, err)
}

// Process finds the daemon without becoming its client, or returns ErrAbsent.
func (h Home) Process(ctx context.Context) (running.Process, error) {
	conn, process, err := h.connect(ctx)
	if err == nil {
		_ = conn.Close()
	}
	return process, err
}

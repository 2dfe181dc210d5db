package running

import (
	"time"

	"golang.org/x/sys/unix"
)

// Look describes the process that has this id now, or returns ErrGone. On macOS, Input is not known.
func Look(pid int) (Info, error) {
	found, err := unix.SysctlKinfoProcSlice("kern.proc.pid", pid)
	if err != nil {
		return Info{}, err
	}
	if len(found) == 0 || found[0].Proc.P_stat == zombie {
		return Info{}, ErrGone
	}
	p := found[0]
	return Info{
		PID: pid, Parent: int(p.Eproc.Ppid), Name: unix.ByteSliceToString(p.Proc.P_comm[:]),
		Age: time.Since(time.Unix(p.Proc.P_starttime.Unix())), Terminal: uint64(max(p.Eproc.Tdev, 0)),
	}, nil
}

// NoInputSince reports whether it is certain that no terminal of a process was typed on since then. macOS never is.
func NoInputSince(int, time.Time) bool { return false }

// Own lists this user's processes. macOS gives none yet.
func Own() []Info { return nil }

// Args gives a process's command line. macOS gives none yet.
func Args(int) []string { return nil }

// Environ gives the environment that a process started with. macOS gives none yet.
func Environ(int) Environment { return nil }

// Connections lists a process's TCP connections. macOS gives none yet.
func Connections(int) []Connection { return nil }

// Listener finds the program that listens on a socket. macOS gives none yet.
func Listener(string) (program, name string) { return "", "" }

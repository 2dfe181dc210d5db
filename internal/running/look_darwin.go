package running

import (
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// Look describes the process that has this id now, or returns ErrGone. On macOS, Input is its controlling terminal.
func Look(pid int) (Info, error) {
	process, err := kinfo(pid)
	if err != nil {
		return Info{}, err
	}
	return infoOf(process), nil
}

func infoOf(p unix.KinfoProc) Info {
	return Info{
		PID: int(p.Proc.P_pid), Parent: int(p.Eproc.Ppid), Name: unix.ByteSliceToString(p.Proc.P_comm[:]),
		Age: time.Since(time.Unix(p.Proc.P_starttime.Unix())), Terminal: terminalOf(p), Input: macTerminal(terminalOf(p)),
	}
}

// NoInputSince reports whether it is certain that no terminal of a process was typed on since then.
// On macOS that is never certain.
func NoInputSince(int, time.Time) bool { return false }

// Own lists this user's processes.
func Own() (all []Info) {
	found, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	for _, process := range found {
		if process.Proc.P_stat != zombie {
			all = append(all, infoOf(process))
		}
	}
	return all
}

// startOf returns how a process was started. It is zero for one that has ended, or is another
// user's.
func startOf(pid int) startBlock {
	block, _ := unix.SysctlRaw("kern.procargs2", pid)
	return parseStartBlock(block)
}

// Args gives a process's command line, or nothing if it cannot be read.
func Args(pid int) []string { return startOf(pid).args }

// Environ gives the environment that a process started with, or nothing if it cannot be read.
func Environ(pid int) Environment { return startOf(pid).environment }

// Connections lists a process's TCP connections, in the order of their file descriptors.
func Connections(pid int) []Connection { return lsofConnections(pid) }

// programOf gives the path by which a process was started, if that still leads to a program.
func programOf(pid int) (program, name string) {
	program = startOf(pid).program
	if _, err := exec.LookPath(program); err != nil || !filepath.IsAbs(program) {
		return "", ""
	}
	return program, filepath.Base(program)
}

// peerOf gives the process at the other end of a socket, and its user.
func peerOf(socket int) (pid, uid int, err error) {
	peer, err := unix.GetsockoptXucred(socket, unix.SOL_LOCAL, unix.LOCAL_PEERCRED)
	if err != nil {
		return 0, 0, err
	}
	pid, err = unix.GetsockoptInt(socket, unix.SOL_LOCAL, unix.LOCAL_PEERPID)
	return pid, int(peer.Uid), err
}

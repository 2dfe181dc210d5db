package running

import "golang.org/x/sys/unix"

// zombie is SZOMB of <sys/proc.h>.
const zombie = 5

// kinfo is the kernel's record of a live process.
func kinfo(pid int) (unix.KinfoProc, error) {
	// Asked for a list, the call tells a missing process from a failure.
	found, err := unix.SysctlKinfoProcSlice("kern.proc.pid", pid)
	if err != nil {
		return unix.KinfoProc{}, err
	}
	if len(found) == 0 || found[0].Proc.P_stat == zombie {
		return unix.KinfoProc{}, ErrGone
	}
	return found[0], nil
}

// terminalOf returns the device number of a process's terminal, or 0 where macOS has -1 for none.
func terminalOf(p unix.KinfoProc) uint64 { return uint64(max(p.Eproc.Tdev, 0)) }

func inspect(pid int) (processFacts, error) {
	p, err := kinfo(pid)
	return processFacts{parent: int(p.Eproc.Ppid), start: uint64(p.Proc.P_starttime.Nano()), terminal: terminalOf(p)}, err
}

func namespace() string { return "" }

package running

import "golang.org/x/sys/unix"

// zombie is SZOMB of <sys/proc.h>.
const zombie = 5

func inspect(pid int) (processFacts, error) {
	// Asked for a list, the call tells a missing process from a failure.
	found, err := unix.SysctlKinfoProcSlice("kern.proc.pid", pid)
	if err != nil {
		return processFacts{}, err
	}
	if len(found) == 0 || found[0].Proc.P_stat == zombie {
		return processFacts{}, ErrGone
	}
	terminal := uint64(max(found[0].Eproc.Tdev, 0)) // it is -1 for none
	return processFacts{parent: int(found[0].Eproc.Ppid), start: uint64(found[0].Proc.P_starttime.Nano()), terminal: terminal}, nil
}

func namespace() string { return "" }

package e2e

import (
	"bytes"
	"fmt"
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A fileChange is a system call that has just changed a name on the disk.
type fileChange struct {
	// verb is "replace", "remove", "mkdir" or "create".
	verb, path string
	// thread made the call. A signal to it goes to its process.
	thread int
}

// syscallInfo is the kernel's ptrace_syscall_info. On the way out, number holds the result.
type syscallInfo struct {
	op     uint8
	_      [23]byte
	number int64
	args   [6]uint64
	_      [8]byte
}

// trace follows a shell, and the lacode that it starts, with ptrace. So the program needs no hook
// of its own. It calls attached, and then changed after each change that lacode makes to a file, while
// the thread that made it stands still. It returns when the shell has ended or changed returns true.
func trace(pid int, attached func(), changed func(fileChange) (enough bool)) error {
	result := make(chan error)
	go func() {
		// The thread ends with this goroutine, and that lets the process go. The main thread would not end.
		runtime.LockOSThread()
		if unix.Gettid() == os.Getpid() {
			defer runtime.UnlockOSThread()
			result <- trace(pid, attached, changed)
			return
		}
		result <- follow(pid, attached, changed)
	}()
	return <-result
}

func follow(pid int, attached func(), changed func(fileChange) bool) error {
	const threads = unix.PTRACE_O_TRACESYSGOOD | unix.PTRACE_O_TRACECLONE | unix.PTRACE_O_TRACEEXEC
	const children = unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_SEIZE, uintptr(pid), 0, threads|children, 0, 0); errno != 0 {
		return fmt.Errorf("cannot trace %d: %w", pid, errno)
	}
	group, err := unix.Getpgid(pid)
	if err == nil {
		err = unix.PtraceInterrupt(pid)
	}
	if err != nil {
		return err
	}
	begun := map[int]fileChange{}
	for first := true; ; first = false {
		var status unix.WaitStatus
		thread, err := unix.Wait4(-group, &status, unix.WALL|unix.WNOTHREAD, nil)
		switch {
		case err == unix.EINTR:
			continue
		case err != nil || thread == pid && !status.Stopped():
			return nil
		case !status.Stopped():
			continue
		case first:
			go attached() // it may wait for the shell, which stands still
		}
		signal := 0
		if status.StopSignal() == unix.SIGTRAP|0x80 {
			var info syscallInfo
			_, _, _ = unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GET_SYSCALL_INFO, uintptr(thread), unsafe.Sizeof(info), uintptr(unsafe.Pointer(&info)), 0, 0)
			if info.op == unix.PTRACE_SYSCALL_INFO_ENTRY {
				begun[thread] = changeOf(thread, info)
			} else if begun[thread].verb != "" && info.number >= 0 && isLacode(thread) && changed(begun[thread]) {
				return nil
			}
		} else if status>>16 == unix.PTRACE_EVENT_EXEC && isLacode(thread) {
			_ = unix.PtraceSetOptions(thread, threads) // what lacode starts runs free
		} else if status>>16 == 0 {
			signal = int(status.StopSignal())
		}
		_ = unix.PtraceSyscall(thread, signal) // the thread may have ended
	}
}

func isLacode(thread int) bool {
	name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", thread))
	return bytes.Contains(name, []byte("lacode"))
}

func changeOf(thread int, call syscallInfo) fileChange {
	switch call.number {
	case unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2:
		return fileChange{"replace", pathAt(thread, call.args[3]), thread}
	case unix.SYS_UNLINKAT:
		return fileChange{"remove", pathAt(thread, call.args[1]), thread}
	case unix.SYS_MKDIRAT:
		return fileChange{"mkdir", pathAt(thread, call.args[1]), thread}
	case unix.SYS_OPENAT:
		if call.args[2]&unix.O_CREAT != 0 {
			return fileChange{"create", pathAt(thread, call.args[1]), thread}
		}
	}
	return fileChange{}
}

func pathAt(thread int, address uint64) string {
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", thread))
	if err != nil {
		return ""
	}
	defer func() { _ = memory.Close() }()
	text := make([]byte, 512)
	_, _ = memory.ReadAt(text, int64(address)) // it is short at the end of a mapping
	path, _, _ := bytes.Cut(text, []byte{0})
	return string(path)
}

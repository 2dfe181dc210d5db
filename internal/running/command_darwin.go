package running

import (
	"encoding/binary"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// CommandOf describes the process that has this id now, or returns ErrGone.
func CommandOf(pid int) (Command, error) {
	facts, err := inspect(pid)
	if err != nil {
		return Command{}, err
	}
	c := Command{PID: pid, Parent: facts.parent, Args: []string{""}, terminal: facts.terminal}
	// The block holds the count of arguments, the program's path, padding, the arguments and the environment.
	block, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil || len(block) < 4 {
		return c, nil
	}
	_, rest, _ := strings.Cut(string(block[4:]), "\x00")
	texts := strings.Split(strings.TrimLeft(rest, "\x00"), "\x00")
	count := min(max(int(binary.NativeEndian.Uint32(block)), 1), len(texts))
	c.Args, c.environment = texts[:count], texts[count:]
	return c, nil
}

// Commands lists this user's processes whose program's name starts with prefix.
func Commands(prefix string) (commands []Command) {
	found, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	for _, process := range found {
		if !strings.HasPrefix(unix.ByteSliceToString(process.Proc.P_comm[:]), prefix) {
			continue
		}
		if c, err := CommandOf(int(process.Proc.P_pid)); err == nil {
			commands = append(commands, c)
		}
	}
	return commands
}

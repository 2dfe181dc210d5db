package running

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// CommandOf describes the process that has this id now, or returns ErrGone.
func CommandOf(pid int) (Command, error) {
	facts, err := inspect(pid)
	if err != nil {
		return Command{}, err
	}
	list := func(file string) []string {
		data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
		return strings.Split(strings.TrimSuffix(string(data), "\x00"), "\x00")
	}
	directory, _ := os.Readlink(fmt.Sprintf("/proc/%d/cwd", pid))
	return Command{PID: pid, Parent: facts.parent, Args: list("cmdline"), Directory: directory, environment: list("environ"), terminal: facts.terminal}, nil
}

// Commands lists this user's processes whose program's name holds a word.
func Commands(word string) (commands []Command) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		// Unlike cmdline, comm never waits for a process that is stuck on a disk.
		if name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid)); !strings.Contains(string(name), word) {
			continue
		}
		// Only its owner can see where a process works.
		if c, err := CommandOf(pid); err == nil && c.Directory != "" {
			commands = append(commands, c)
		}
	}
	return commands
}

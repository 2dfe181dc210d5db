package running

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// Places in /proc/PID/stat, counted from the field after the program's name. proc_pid_stat(5) lists them.
const stateField, parentField, terminalField, startField = 0, 1, 4, 19

func inspect(pid int) (processFacts, error) {
	path := fmt.Sprintf("/proc/%d/stat", pid)
	stat, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESRCH) {
		return processFacts{}, ErrGone
	}
	if err != nil {
		return processFacts{}, err
	}
	// The name is in brackets, and may itself hold brackets and blanks.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= startField {
		return processFacts{}, fmt.Errorf("%s has too few fields", path)
	}
	if state := fields[stateField]; state == "Z" || state == "X" {
		return processFacts{}, ErrGone
	}
	parent, parentErr := strconv.Atoi(fields[parentField])
	start, startErr := strconv.ParseUint(fields[startField], 10, 64)
	terminal, _ := strconv.ParseUint(fields[terminalField], 10, 64)
	return processFacts{parent: parent, start: start, terminal: terminal}, errors.Join(parentErr, startErr)
}

func namespace() string {
	name, _ := os.Readlink("/proc/self/ns/pid") // a kernel without namespaces has only one
	return name
}

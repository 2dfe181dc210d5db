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

// readStat gives a live process's name, and the fields that follow it.
func readStat(pid int) (name string, fields []string, err error) {
	path := procFile(pid, "stat")
	stat, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESRCH) {
		return "", nil, ErrGone
	}
	if err != nil {
		return "", nil, err
	}
	// The name is in brackets, and may itself hold brackets and blanks.
	end := bytes.LastIndexByte(stat, ')')
	fields = strings.Fields(string(stat[end+1:]))
	if end < 0 || len(fields) <= startField {
		return "", nil, fmt.Errorf("%s has too few fields", path)
	}
	if state := fields[stateField]; state == "Z" || state == "X" {
		return "", nil, ErrGone
	}
	_, name, _ = strings.Cut(string(stat[:end]), "(")
	return name, fields, nil
}

func inspect(pid int) (processFacts, error) {
	_, fields, err := readStat(pid)
	if err != nil {
		return processFacts{}, err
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

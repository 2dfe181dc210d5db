package running

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/platform"
)

// macOS has no sysctl for a process's open files, and its own call for them needs cgo. So its lsof is asked.

const lsofLimit = 3 * time.Second

// lsofConnections lists a process's TCP connections, in the order of their file descriptors.
func lsofConnections(pid int) []Connection {
	return parseConnections(lsof([]int{pid}, "-iTCP", "-sTCP:ESTABLISHED")[pid])
}

// lsofDirectories sets the Directory of each command that can be seen.
func lsofDirectories(commands []Command) {
	var pids []int
	for _, c := range commands {
		pids = append(pids, c.PID)
	}
	found := lsof(pids, "-d", "cwd")
	for i, c := range commands {
		if names := found[c.PID]; len(names) == 1 {
			commands[i].Directory = names[0]
		}
	}
}

// lsof gives the names of the selected files of each process.
func lsof(pids []int, selection ...string) map[int][]string {
	if len(pids) == 0 {
		return nil
	}
	var list []string
	for _, pid := range pids {
		list = append(list, strconv.Itoa(pid))
	}
	ctx, cancel := context.WithTimeout(context.Background(), lsofLimit)
	defer cancel()
	// It fails if one process has gone, and still prints the others.
	output, _ := platform.Output(ctx, "lsof", append([]string{"-a", "-n", "-P", "-w", "-Fn", "-p", strings.Join(list, ",")}, selection...)...)
	return parseFileNames(output)
}

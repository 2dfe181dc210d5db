package running

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// tick is the unit of a start time. Linux keeps it the same on every machine that lacode runs on.
const tick = 10 * time.Millisecond

func procFile(pid int, name string) string { return fmt.Sprintf("/proc/%d/%s", pid, name) }

// Look describes the process that has this id now, or returns ErrGone.
func Look(pid int) (Info, error) {
	name, fields, err := readStat(pid)
	if err != nil {
		return Info{}, err
	}
	parent, parentErr := strconv.Atoi(fields[parentField])
	terminal, terminalErr := strconv.ParseInt(fields[terminalField], 10, 64)
	start, startErr := strconv.ParseInt(fields[startField], 10, 64)
	// Like a start time, this clock counts the time in which the machine slept.
	var now unix.Timespec
	clockErr := unix.ClockGettime(unix.CLOCK_BOOTTIME, &now)
	info := Info{PID: pid, Parent: parent, Name: name, Terminal: uint64(uint32(terminal)), Age: time.Duration(now.Nano()) - time.Duration(start)*tick}
	if input, _ := os.Readlink(procFile(pid, "fd/0")); isTerminal(input) {
		info.Input = input
	}
	return info, errors.Join(parentErr, terminalErr, startErr, clockErr)
}

// isTerminal reports whether path is the side of a terminal from which a program reads the user's
// keys.
func isTerminal(path string) bool {
	return path != "/dev/pts/ptmx" && (strings.HasPrefix(path, "/dev/pts/") || strings.HasPrefix(path, "/dev/tty"))
}

// NoInputSince reports whether it is certain that no terminal that a process has open was typed on since then.
func NoInputSince(pid int, since time.Time) bool {
	// Linux notes a terminal's last read only this coarsely, to hide the rhythm of typing.
	const grain = 8 * time.Second
	files, err := os.ReadDir(procFile(pid, "fd"))
	return err == nil && !slices.ContainsFunc(files, func(file os.DirEntry) bool {
		link := procFile(pid, "fd/"+file.Name())
		if path, _ := os.Readlink(link); !isTerminal(path) {
			return false
		}
		var terminal syscall.Stat_t
		return syscall.Stat(link, &terminal) != nil || time.Unix(terminal.Atim.Unix()).Add(grain).After(since)
	})
}

// Own lists this user's processes.
func Own() (all []Info) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		var folder syscall.Stat_t
		if err != nil || syscall.Stat(procFile(pid, ""), &folder) != nil || int(folder.Uid) != os.Getuid() {
			continue
		}
		if info, err := Look(pid); err == nil {
			all = append(all, info)
		}
	}
	return all
}

// Args gives a process's command line, or nothing if it cannot be read.
func Args(pid int) []string { return readList(procFile(pid, "cmdline")) }

// Environ gives the environment that a process started with, or nothing if it cannot be read.
func Environ(pid int) Environment { return readList(procFile(pid, "environ")) }

func readList(path string) []string {
	data, _ := os.ReadFile(path)
	if len(data) == 0 {
		return nil
	}
	return strings.Split(strings.TrimRight(string(data), "\x00"), "\x00")
}

// Connections lists a process's TCP connections, in the order of their file descriptors.
func Connections(pid int) (connections []Connection) {
	// Columns of /proc/net/tcp, and the state of an open connection there.
	const localColumn, remoteColumn, stateColumn, inodeColumn, established = 1, 2, 3, 9, "01"
	descriptors := map[string]int{}
	files, _ := os.ReadDir(procFile(pid, "fd"))
	for _, file := range files {
		target, _ := os.Readlink(procFile(pid, "fd/"+file.Name()))
		descriptors[target], _ = strconv.Atoi(file.Name())
	}
	found := map[int]Connection{}
	for _, table := range []string{"net/tcp", "net/tcp6"} {
		data, _ := os.ReadFile(procFile(pid, table))
		for line := range strings.Lines(string(data)) {
			f := strings.Fields(line)
			if len(f) <= inodeColumn || f[stateColumn] != established {
				continue
			}
			if descriptor, own := descriptors["socket:["+f[inodeColumn]+"]"]; own {
				found[descriptor] = Connection{parseAddress(f[localColumn]), parseAddress(f[remoteColumn])}
			}
		}
	}
	for _, descriptor := range slices.Sorted(maps.Keys(found)) {
		connections = append(connections, found[descriptor])
	}
	return connections
}

// parseAddress reads HEX:HEX, where the address is a row of 32-bit words in the machine's own byte order.
func parseAddress(text string) netip.AddrPort {
	address, portText, _ := strings.Cut(text, ":")
	raw, _ := hex.DecodeString(address)
	for word := raw; len(word) >= 4; word = word[4:] {
		binary.NativeEndian.PutUint32(word, binary.BigEndian.Uint32(word))
	}
	ip, _ := netip.AddrFromSlice(raw)
	port, _ := strconv.ParseUint(portText, 16, 16)
	return netip.AddrPortFrom(ip.Unmap(), uint16(port))
}

// programOf gives a path that runs a process's very program, even after an upgrade has replaced the file, and that file's name.
func programOf(pid int) (program, name string) {
	program = procFile(pid, "exe")
	file, err := os.Readlink(program)
	if err != nil {
		return "", ""
	}
	return program, filepath.Base(file)
}

// peerOf gives the process at the other end of a socket, and its user.
func peerOf(socket int) (pid, uid int, err error) {
	peer, err := unix.GetsockoptUcred(socket, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return 0, 0, err
	}
	return int(peer.Pid), int(peer.Uid), nil
}

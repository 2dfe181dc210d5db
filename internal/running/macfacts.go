package running

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
)

// These read what macOS says of its processes. They are built everywhere, so that they are tested everywhere.

// A startBlock is how a process was started.
type startBlock struct {
	program string
	args    []string
	// environment is empty for those of Apple's programs whose variables macOS hides.
	environment Environment
}

// parseStartBlock reads the sysctl kern.procargs2: the count of arguments, the program's path,
// padding, the arguments and the environment. After an empty entry come values of the loader's own.
func parseStartBlock(block []byte) (b startBlock) {
	const countSize = 4
	if len(block) < countSize {
		return b
	}
	program, rest, _ := strings.Cut(string(block[countSize:]), "\x00")
	texts := strings.Split(strings.TrimLeft(rest, "\x00"), "\x00")
	count := min(uint64(binary.NativeEndian.Uint32(block)), uint64(len(texts)))
	b.program, b.args = program, texts[:count]
	for _, entry := range texts[count:] {
		if entry == "" {
			break
		}
		b.environment = append(b.environment, entry)
	}
	return b
}

// macTerminal gives the path of a terminal window's device by its number. It is empty for any other device.
func macTerminal(device uint64) string {
	const minorBits, pseudoTerminals = 24, 16
	if device>>minorBits != pseudoTerminals {
		return ""
	}
	return fmt.Sprintf("/dev/ttys%03d", device&(1<<minorBits-1))
}

// parseFileNames reads `lsof -Fn`, and gives the names of each process's files in the order of their descriptors.
func parseFileNames(output string) map[int][]string {
	names, pid := map[int][]string{}, 0
	for line := range strings.SplitSeq(output, "\n") {
		if number, found := strings.CutPrefix(line, "p"); found {
			pid, _ = strconv.Atoi(number)
		} else if name, found := strings.CutPrefix(line, "n"); found {
			names[pid] = append(names[pid], unescapeName(name))
		}
	}
	return names
}

// unescapeName undoes the \xNN in which lsof prints the bytes that its locale lacks.
func unescapeName(name string) string {
	parts := strings.Split(name, `\x`)
	for i, part := range parts[1:] {
		if value, err := strconv.ParseUint(part[:min(2, len(part))], 16, 8); err == nil && len(part) >= 2 {
			parts[i+1] = string([]byte{byte(value)}) + part[2:]
		} else {
			parts[i+1] = `\x` + part
		}
	}
	return strings.Join(parts, "")
}

// parseConnections reads lsof's names of sockets, LOCAL->REMOTE. One that only listens has no arrow.
func parseConnections(names []string) (connections []Connection) {
	for _, name := range names {
		localText, remoteText, _ := strings.Cut(name, "->")
		local, localErr := netip.ParseAddrPort(localText)
		remote, remoteErr := netip.ParseAddrPort(remoteText)
		if localErr == nil && remoteErr == nil {
			connections = append(connections, Connection{local, remote})
		}
	}
	return connections
}

package running

import (
	"net"
	"os"
	"time"
)

// Listener finds the program with which this user listens on a socket, and the name of its file. Both are empty if there is none.
func Listener(socket string) (program, name string) {
	conn, err := net.DialTimeout("unix", socket, time.Second)
	if err != nil {
		return "", ""
	}
	defer func() { _ = conn.Close() }()
	raw, err := conn.(*net.UnixConn).SyscallConn()
	if err != nil {
		return "", ""
	}
	_ = raw.Control(func(fd uintptr) {
		if pid, uid, err := peerOf(int(fd)); err == nil && uid == os.Getuid() {
			program, name = programOf(pid)
		}
	})
	return program, name
}

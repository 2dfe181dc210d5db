// Package bell lets one process wake another on the same machine.
//
// A bell is a named pipe beside the files that it announces. Unlike a socket it
// has no limit on its path, and in a home shared over NFS each machine has its
// own. A ring is only a hint: listeners also poll, which covers other machines
// and file systems without pipes.
package bell

import (
	"os"
	"syscall"

	"github.com/lacode-dev/lacode/internal/wait"
)

// Listen pokes heard on each ring until stop. It replaces any earlier listener.
func Listen(path string, heard wait.Signal) (stop func()) {
	_ = os.Remove(path)
	_ = syscall.Mkfifo(path, 0o600)
	// Holding the writing end too keeps reads from ending between rings.
	pipe, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return func() {}
	}
	go func() {
		rings := make([]byte, 512)
		for {
			if _, err := pipe.Read(rings); err != nil {
				return
			}
			heard.Poke()
		}
	}()
	return func() {
		_ = pipe.Close()
		Ring(path) // macOS does not interrupt a read of a named pipe
	}
}

// Ring wakes the listener at path, and reports whether there is one. It never blocks.
func Ring(path string) bool { return ring(path) == nil }

func ring(path string) error {
	// Not an os.File, whose Write would wait for room in a frozen listener's pipe.
	pipe, err := syscall.Open(path, syscall.O_WRONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = syscall.Close(pipe) }()
	_, err = syscall.Write(pipe, []byte{1})
	if err == syscall.EAGAIN {
		return nil
	}
	return err
}

// abandoned reports whether ring's error proves that nobody listens.
func abandoned(err error) bool { return err == syscall.ENXIO }

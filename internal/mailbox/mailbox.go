// Package mailbox is a folder in which processes leave files for the one that attends it.
//
// The attendant holds the folder's lock, so others can tell when it has died,
// and listens to the folder's bell, so they can wake it.
package mailbox

import (
	"context"
	"os"
	"path/filepath"

	"github.com/lacode-dev/lacode/internal/bell"
	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/wait"
)

// The names of the mailbox's own files.
const lockFile, bellFile, problemFile = "lock", "bell", "problem.json"

// A Box is the path of a mailbox.
type Box string

// Path is a file in the mailbox.
func (b Box) Path(elem ...string) string { return filepath.Join(string(b), filepath.Join(elem...)) }

// Attend waits until the mailbox has no other attendant, and then pokes rung on
// each ring until leave. The folder must exist: a removed one never comes back.
func (b Box) Attend(ctx context.Context, rung wait.Signal) (leave func(), err error) {
	return b.attend(ctx, rung, disk.LockExisting)
}

// Open is Attend for a mailbox that is made if it is missing, also after its last attendant has discarded it.
func (b Box) Open(ctx context.Context, rung wait.Signal) (leave func(), err error) {
	return b.attend(ctx, rung, disk.Lock)
}

func (b Box) attend(ctx context.Context, rung wait.Signal, lock func(context.Context, string) (func(), error)) (leave func(), err error) {
	unlock, err := lock(ctx, b.Path(lockFile))
	if err != nil {
		return nil, err
	}
	stop := bell.Listen(b.Path(bellFile), rung)
	return func() {
		stop()
		unlock()
	}, nil
}

// Discard removes the mailbox. Only its attendant may call it. The lock goes last, since from then
// on the next attendant can fill the folder again.
func (b Box) Discard() {
	files, _ := os.ReadDir(string(b))
	for _, file := range files {
		if file.Name() != lockFile {
			_ = os.Remove(b.Path(file.Name()))
		}
	}
	_ = os.Remove(b.Path(lockFile))
	_ = os.Remove(string(b))
}

// Attended reports whether the mailbox has an attendant. It is true when that cannot be found out.
func (b Box) Attended() bool { return disk.Held(b.Path(lockFile)) }

// Ring wakes the attendant, if it is on this machine.
func (b Box) Ring() { bell.Ring(b.Path(bellFile)) }

type storedProblem struct {
	Problem string `json:"problem"`
}

// Problem is what SetProblem last stored.
func (b Box) Problem() string {
	var stored storedProblem
	_ = disk.Reload(b.Path(problemFile), &stored)
	return stored.Problem
}

// SetProblem stores why the mailbox's work is stuck, for `lacode status`. An empty text clears it.
// It ignores a failure to write, since a full disk is one such problem.
func (b Box) SetProblem(problem string) {
	if problem == "" {
		_ = os.Remove(b.Path(problemFile))
		return
	}
	_ = disk.Overwrite(b.Path(problemFile), storedProblem{problem})
}

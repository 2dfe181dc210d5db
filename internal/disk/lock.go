package disk

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/lacode-dev/lacode/internal/wait"
)

// ErrLocked means that another holder has the lock.
var ErrLocked = errors.New("another lacode process holds it")

const (
	lockPatience = 20 * time.Second
	// Most locks are held for well under a millisecond, so the first pauses are short.
	firstLockPause, longestLockPause = 100 * time.Microsecond, 8 * time.Millisecond
)

// Lock takes an exclusive lock, which also ends with its process. It gives up
// with ctx, or after 20 s, so that a frozen holder cannot hang the caller.
// It polls, because a wait in the kernel cannot be interrupted and would keep
// its thread and its descriptor after the caller has given up.
// Missing folders are created.
func Lock(ctx context.Context, path string) (unlock func(), err error) {
	return keepTrying(ctx, path, TryLock)
}

// LockExisting is Lock for a folder that must not come back once it has been removed.
func LockExisting(ctx context.Context, path string) (unlock func(), err error) {
	return keepTrying(ctx, path, tryLockExisting)
}

func keepTrying(ctx context.Context, path string, try func(string) (func(), error)) (unlock func(), err error) {
	unlock, err = try(path)
	if !errors.Is(err, ErrLocked) {
		return unlock, err
	}
	ctx, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	for pause := firstLockPause; wait.Sleep(ctx, pause); pause = min(2*pause, longestLockPause) {
		unlock, err = try(path)
		if !errors.Is(err, ErrLocked) {
			return unlock, err
		}
	}
	return nil, fmt.Errorf("%w (%w)", err, ctx.Err())
}

// TryLock is Lock without the wait: it returns ErrLocked at once.
func TryLock(path string) (unlock func(), err error) {
	unlock, err = tryLockExisting(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return unlock, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return tryLockExisting(path)
}

func tryLockExisting(path string) (unlock func(), err error) {
	for {
		// On NFS, an exclusive lock needs a file that is open for writing.
		file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
		if err != nil {
			return nil, err
		}
		err = flock(file, syscall.LOCK_EX)
		if err == nil && !wasReplaced(file) {
			return func() { release(file) }, nil
		}
		release(file)
		if err != nil {
			return nil, fmt.Errorf("cannot lock %s: %w", path, err)
		}
	}
}

// wasReplaced reports whether the last holder removed the file after it was opened here. A lock on
// that file would exclude nobody.
func wasReplaced(file *os.File) bool {
	now, err := os.Stat(file.Name())
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	opened, err := file.Stat()
	return err == nil && !os.SameFile(opened, now)
}

func flock(file *os.File, how int) error {
	err := syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return ErrLocked
	}
	return err
}

// release unlocks before it closes, since a child that is just being started shares the descriptor.
func release(file *os.File) {
	_ = flock(file, syscall.LOCK_UN)
	_ = file.Close()
}

// Held reports whether some process may hold the lock. It creates nothing.
// When it cannot find out, as with no descriptor left, it says yes: callers
// take a free lock to mean that its holder has gone.
func Held(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return !Missing(err)
	}
	defer release(file)
	return flock(file, syscall.LOCK_SH) != nil
}

// Missing reports whether an error proves that a file is not there.
func Missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// Gone reports whether a file is known not to be there. It is false after any other error.
func Gone(path string) bool {
	_, err := os.Lstat(path)
	return Missing(err)
}

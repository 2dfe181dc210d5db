package disk

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// ErrLocked means that another holder has the lock.
var ErrLocked = errors.New("another lacode process holds it")

const lockPatience = 20 * time.Second

// Lock takes an exclusive lock, which also ends with its process. It gives up
// with ctx, or after 20 s, so that a frozen holder cannot hang the caller.
func Lock(ctx context.Context, path string) (unlock func(), err error) {
	if unlock, err = TryLock(path); !errors.Is(err, ErrLocked) {
		return unlock, err
	}
	ctx, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	// Waiting in the kernel is fair and costs no polling, but cannot be
	// interrupted: a lock that arrives too late is given straight back. It creates no
	// file, since by then the caller may have removed the folder.
	lock, taken := flock.New(path, flock.SetFlag(os.O_RDWR)), make(chan error)
	go func() {
		select {
		case taken <- lock.Lock():
		case <-ctx.Done():
			_ = lock.Close()
		}
	}()
	select {
	case err := <-taken:
		return func() { _ = lock.Close() }, err
	case <-ctx.Done():
		return nil, fmt.Errorf("cannot lock %s: %w (%w)", path, ErrLocked, ctx.Err())
	}
}

// TryLock is Lock without the wait: it returns ErrLocked at once.
func TryLock(path string) (unlock func(), err error) {
	lock := flock.New(path)
	taken, err := lock.TryLock()
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(filepath.Dir(path), 0o700); err == nil {
			taken, err = lock.TryLock()
		}
	}
	if err != nil {
		return nil, err
	}
	if !taken {
		return nil, fmt.Errorf("cannot lock %s: %w", path, ErrLocked)
	}
	return func() { _ = lock.Close() }, nil
}

// Held reports whether some process holds the lock. It creates nothing.
func Held(path string) bool {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	defer func() { _ = lock.Close() }()
	free, err := lock.TryRLock()
	return err == nil && !free
}

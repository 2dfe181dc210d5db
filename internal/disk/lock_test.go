package disk

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"testing"
	"time"
)

func mustLock(t *testing.T, path string) (unlock func()) {
	t.Helper()
	unlock, err := Lock(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	return unlock
}

func TestAWaitThatTimesOutKeepsNoDescriptorOrGoroutine(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	defer mustLock(t, path)()
	count := func() int {
		descriptors, _ := os.ReadDir("/dev/fd")
		return len(descriptors) + runtime.NumGoroutine()
	}
	before := count()
	for range 30 {
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		_, err := Lock(ctx, path)
		cancel()
		if !errors.Is(err, ErrLocked) {
			t.Fatalf("got %v", err)
		}
	}
	// The goroutine of the last timer may not have ended yet.
	if after := count(); after > before+2 {
		t.Errorf("%d descriptors and goroutines became %d", before, after)
	}
}

func TestALockThatCannotBeLookedAtCountsAsHeld(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	if Held(path) {
		t.Error("a missing lock is held")
	}
	unlock := mustLock(t, path)
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Max: limit.Max}); err != nil {
		t.Fatal(err)
	}
	held := Held(path)
	if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		t.Fatal(err)
	}
	unlock()
	if !held || Held(path) {
		t.Errorf("held without descriptors: %v; held after the unlock: %v", held, Held(path))
	}
}

func TestHoldersThatRemoveTheFileStillExcludeEachOther(t *testing.T) {
	dir := t.TempDir()
	path, inside := filepath.Join(dir, "lock"), filepath.Join(dir, "inside")
	var holders sync.WaitGroup
	for range 8 {
		holders.Go(func() {
			for range 100 {
				unlock, err := Lock(t.Context(), path)
				if err != nil {
					t.Error(err)
					return
				}
				if err := errors.Join(os.Mkdir(inside, 0o700), os.Remove(inside), os.Remove(path)); err != nil {
					t.Error(err)
				}
				unlock()
			}
		})
	}
	holders.Wait()
}

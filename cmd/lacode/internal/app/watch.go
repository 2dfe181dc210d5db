package app

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/lacode-dev/lacode/internal/adapter"
	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/machine"
	"github.com/lacode-dev/lacode/internal/troublelog"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/plugin"
)

const (
	// sweepEvery is the longest that a death goes unnoticed.
	sweepEvery = time.Second
	// renameEvery is how soon the board follows a pane that was moved or renamed.
	renameEvery = 5 * time.Second
	// reviveEvery is how soon a watcher that was killed is started again.
	reviveEvery = 3 * time.Second
)

// watchLock is the file that `lacode watch` holds. Machines that share a home each have their own, since each sees only its own processes.
func (a *App) watchLock() string { return a.Paths.State("watch@" + machine.Name() + ".lock") }

// startWatch starts `lacode watch` unless it runs.
func (a *App) startWatch() {
	if !disk.Held(a.watchLock()) && a.installed() {
		startDetached("watch")
	}
}

// ResumeWatch starts `lacode watch` if it has work and does not run.
func (a *App) ResumeWatch() {
	if !disk.Held(a.watchLock()) && a.needsWatch() {
		a.startWatch()
	}
}

// KeepWatch is ResumeWatch, and then until ctx ends starts the watcher again if it is killed.
func (a *App) KeepWatch(ctx context.Context) {
	for a.ResumeWatch(); wait.Sleep(ctx, wait.Aligned(reviveEvery)); {
		if !disk.Held(a.watchLock()) && (a.hasAgents() || a.pusher().Abandoned()) {
			a.startWatch()
		}
	}
}

func (a *App) needsWatch() bool { return a.hasAgents() || a.pusher().Busy() }

func (a *App) hasAgents() bool { return len(a.followed()) > 0 || !a.store().Empty() }

// followed has the sites of the agents that tell lacode nothing unless it follows them.
func (a *App) followed() map[string]adapter.Site {
	if settings, _ := a.settings(); !settings.Enabled {
		return nil
	}
	sites, _ := adapter.LoadSites(a.Paths) // doctor reports the error
	maps.DeleteFunc(sites.Agents, func(name string, _ adapter.Site) bool {
		return !slices.ContainsFunc(plugin.Adapters(), func(ad adapter.Adapter) bool { return ad.Name == name && ad.Follow != nil })
	})
	return sites.Agents
}

// Watch is `lacode watch`. It notices deaths, follows the agents that need it, and feeds the phone.
// It ends when it has no work, at an uninstall, and in favour of an upgraded lacode.
// afterPush is called after each request to a phone.
func (a *App) Watch(ctx context.Context, afterPush func()) error {
	// A short wait lets another process finish its look at the lock.
	locking, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
	unlock, err := disk.LockExisting(locking, a.watchLock())
	cancel()
	if errors.Is(err, disk.ErrLocked) || disk.Missing(err) {
		return nil
	} else if err != nil {
		return err
	}
	a.Log = troublelog.New(func() string { return a.store().Dir })
	a.watchUntilOutdated(ctx, afterPush)
	unlock()
	// A session that opened just now saw the lock, and relies on one more look.
	if ctx.Err() == nil {
		a.ResumeWatch()
	}
	return nil
}

func (a *App) watchUntilOutdated(ctx context.Context, afterPush func()) {
	ctx, cancel := context.WithCancel(ctx)
	var following sync.WaitGroup
	defer following.Wait()
	defer cancel()
	env, sites, binary := a.adapterEnv(), a.followed(), ownBinary()
	env.Tracker.Watch = nil
	for _, ad := range plugin.Adapters() {
		if site, found := sites[ad.Name]; found {
			following.Go(func() { ad.Follow(ctx, env, site) })
		}
	}
	pusher := a.pusher()
	pusher.AfterRequest = afterPush
	following.Go(func() { pusher.Run(ctx) })
	following.Go(func() {
		for wait.Sleep(ctx, renameEvery) {
			a.store().RenamePanes(ctx)
		}
	})
	current := func() bool {
		return a.installed() && !disk.Gone(a.watchLock()) && os.SameFile(binary, ownBinary()) && maps.Equal(sites, a.followed())
	}
	for a.installed() {
		if err := env.Tracker.Sweep(ctx); err != nil {
			a.Log.Warn("cannot report a session's end", "error", err)
		}
		if !wait.Sleep(ctx, sweepEvery) || !current() || !a.needsWatch() {
			return
		}
	}
}

// ownBinary is the file that now has this program's path, or nil.
func ownBinary() os.FileInfo {
	path, _ := os.Executable()
	info, _ := os.Stat(path)
	return info
}

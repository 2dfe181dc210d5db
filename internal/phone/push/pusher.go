// Package push takes this machine's notices and prompts to the phone, when the user is not at a desktop that has them.
//
// A sender leaves a copy of each plain notice for it. Prompts need no copy: it reads them in the
// desktop's outbox and answers them there, so the first answer wins as it does between desktops.
// One worker serves each way to each phone, and keeps all that it knows in a ledger on the disk.
package push

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/lacode-dev/lacode/internal/bell"
	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/mute"
	"github.com/lacode-dev/lacode/internal/phone"
	"github.com/lacode-dev/lacode/internal/presence"
	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/relay"
)

// A Recipient is one laptop's user, who may have a phone. Its functions read anew at each call.
type Recipient struct {
	// Dir holds a folder for each phone.Way. It is never created here, so that nothing comes back
	// after an uninstall.
	Dir      string
	Desktop  relay.Outbox
	Settings func() phone.Settings
	Presence func(context.Context) presence.State
	// Mutes have scopes that name no host.
	Mutes func() mute.List
}

// A Pusher sends to the phones. The processes that send notices and the one that calls Run set it
// up in the same way.
type Pusher struct {
	Recipients func() []Recipient
	Sessions   session.Store
	// Bell is the path by which senders wake Run, and Start starts a process that calls Run.
	Bell  string
	Start func()
	Now   func() time.Time
	Log   *slog.Logger
	// AfterRequest, if set, is called when a request to a phone has ended.
	AfterRequest func()
}

// Sender returns a Sender for these outboxes, whose notices and prompts also reach the phones.
func (p Pusher) Sender(outboxes func() ([]relay.Outbox, error)) *relay.Sender {
	return &relay.Sender{Queued: p.copyNotice, StillAsking: p.revive, Outboxes: func() ([]relay.Outbox, error) {
		all, err := outboxes()
		if len(all) == 0 {
			return nil, err
		}
		all = slices.Clone(all)
		for i, o := range all {
			all[i].PromptsChanged = func() {
				if o.PromptsChanged != nil {
					o.PromptsChanged()
				}
				if len(p.routes()) > 0 {
					p.wake()
				}
			}
		}
		return all, err
	}}
}

// routes lists the ways that are turned on, of all recipients.
func (p Pusher) routes() (routes []route) {
	for _, r := range p.Recipients() {
		for _, way := range r.Settings().Ways() {
			routes = append(routes, route{r, way})
		}
	}
	return routes
}

func (p Pusher) wake() {
	if !bell.Ring(p.Bell) {
		p.Start()
	}
}

// copyNotice queues a copy of a notice for each route. It only logs a failure, since the notice is
// safe in the desktops' outboxes.
func (p Pusher) copyNotice(n wire.Notice, tickets relay.Tickets) {
	routes := p.routes()
	for _, r := range routes {
		if err := r.enqueue(newCopy(n, tickets, p.Now())); err != nil {
			p.Log.Warn("cannot queue a notice for the phone", "error", err)
		}
	}
	if len(routes) > 0 {
		p.wake()
	}
}

// revive wakes Run if a route has no worker while a prompt is open. That happens when the worker
// was killed, or the phone was set up after the prompt was asked.
func (p Pusher) revive() {
	if slices.ContainsFunc(p.routes(), func(r route) bool { return !disk.Held(r.path(lockFile)) }) {
		p.wake()
	}
}

// Busy reports whether Run has anything to do.
func (p Pusher) Busy() bool { return slices.ContainsFunc(p.routes(), route.busy) }

// Abandoned reports whether an earlier Run has left work behind. Unlike Busy, it reads nothing unless that left its bell.
func (p Pusher) Abandoned() bool { return !disk.Gone(p.Bell) && p.Busy() }

// Run serves every phone until ctx ends. While nothing waits, it has no timer and no connection.
func (p Pusher) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	rung := wait.NewSignal()
	defer func() {
		if !p.Busy() {
			_ = os.Remove(p.Bell)
		}
	}()
	defer bell.Listen(p.Bell, rung)()
	workers := map[string]wait.Signal{}
	for ok := true; ok; ok = poked(ctx, rung) {
		for _, r := range p.routes() {
			if workers[r.path()] == nil {
				changed := wait.NewSignal()
				workers[r.path()] = changed
				running.Go(func() { p.attend(ctx, r, changed) })
			}
			workers[r.path()].Poke()
		}
	}
}

// attend runs a worker whenever a route has work. Machines that share the home take turns by the route's lock.
func (p Pusher) attend(ctx context.Context, r route, changed wait.Signal) {
	for poked(ctx, changed) {
		for ctx.Err() == nil && r.on(r.Settings()) && r.busy() {
			p.work(ctx, r, changed)
			// Work that is left, as for another machine or on a broken disk, must not make this spin.
			changed.Wait(ctx, lookEvery)
		}
	}
}

// poked waits for a poke, and reports false if ctx ended first.
func poked(ctx context.Context, s wait.Signal) bool {
	select {
	case <-s:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

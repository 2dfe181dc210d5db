package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/lacode-dev/lacode/internal/bell"
	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
)

const maxAsks = 200

// An ask is the folder of one prompt in an outbox. Its asker holds the lock in
// it, so that its death withdraws the prompt. The folder outlives the asker
// until the desktop has been told how the prompt ended.
type ask string

func (a ask) path(name string) string { return filepath.Join(string(a), name) }

func (a ask) id() string { return filepath.Base(string(a)) }

func (a ask) open() bool { return disk.Held(a.path("lock")) }

// gone is true only if the folder is known to have been removed.
func (a ask) gone() bool { return disk.Gone(a.path("entry.json")) }

func (a ask) load() (e entry, err error) {
	err = disk.Load(a.path("entry.json"), &e)
	return e, err
}

type storedAnswer struct {
	Answer
	// Here means that it was given on this machine, and not on the desktop.
	Here bool `json:"here,omitempty"`
}

func (a ask) answer() (stored storedAnswer, answered bool) {
	err := disk.Load(a.path("answer.json"), &stored)
	return stored, err == nil
}

var errAnswered = errors.New("too late: the prompt was already answered or withdrawn")

// passOn hands the first answer to the asker. It needs no sync, as the desktop
// keeps its answer until the prompt is settled.
func (a ask) passOn(ctx context.Context, answer storedAnswer) error {
	unlock, err := disk.LockExisting(ctx, a.path("answer.lock"))
	if disk.Missing(err) {
		return errAnswered
	} else if err != nil {
		return err
	}
	defer unlock()
	if _, answered := a.answer(); answered {
		return errAnswered
	}
	err = disk.Overwrite(a.path("answer.json"), answer)
	bell.Ring(a.path("bell"))
	return err
}

// settlement says whether the asker took the desktop's answer.
func (a ask) settlement() string {
	if stored, _ := a.answer(); stored.Here || disk.Gone(a.path("taken")) {
		return wire.Withdrawn
	}
	return wire.Taken
}

type storedProblem struct {
	Problem string `json:"problem"`
}

// problem says why the desktop does not have the prompt.
func (a ask) problem() string {
	var stored storedProblem
	_ = disk.Reload(a.path("problem.json"), &stored)
	return stored.Problem
}

func (a ask) setProblem(problem string) {
	if problem == "" {
		_ = os.Remove(a.path("problem.json"))
		return
	}
	_ = disk.Overwrite(a.path("problem.json"), storedProblem{problem}) // the laptop is told as well
	bell.Ring(a.path("bell"))
}

// asks lists the prompts that are whole, in no order.
func (o Outbox) asks() []ask {
	folders, _ := os.ReadDir(o.path("asks"))
	var asks []ask
	for _, folder := range folders {
		a := ask(o.path("asks", folder.Name()))
		if !a.gone() {
			asks = append(asks, a)
		} else if info, err := folder.Info(); err == nil && time.Since(info.ModTime()) > time.Hour {
			_ = os.RemoveAll(string(a)) // its asker was killed while writing it
		}
	}
	return asks
}

// oldestFirst sorts prompts by when they were asked.
func oldestFirst(asks []ask) []ask {
	if len(asks) < 2 {
		return asks
	}
	queued := map[ask]time.Time{}
	for _, a := range asks {
		e, _ := a.load()
		queued[a] = e.Queued
	}
	slices.SortStableFunc(asks, func(a, b ask) int { return queued[a].Compare(queued[b]) })
	return asks
}

// An OpenPrompt is a prompt of this machine's whose asker waits for an answer.
type OpenPrompt struct {
	Notice Notice
	Asked  time.Time
	// Problem says why the outbox's desktop cannot show or store it.
	Problem string

	ask ask
}

// Prompts lists the open prompts, oldest first.
func (o Outbox) Prompts() (prompts []OpenPrompt) {
	for _, a := range oldestFirst(o.asks()) {
		e, err := a.load()
		if _, answered := a.answer(); err == nil && !answered && a.open() {
			prompts = append(prompts, OpenPrompt{Notice: e.notice(), Asked: e.Queued, Problem: a.problem(), ask: a})
		}
	}
	return prompts
}

// Answer answers the prompt on this machine, as the user typed it. The desktops then withdraw it.
func (p OpenPrompt) Answer(ctx context.Context, typed Answer) error {
	answer, err := p.Notice.Resolve(typed)
	if err != nil {
		return err
	}
	if !p.ask.open() {
		return errAnswered
	}
	return p.ask.passOn(ctx, storedAnswer{Answer: answer, Here: true})
}

// addAsk queues a prompt, and pokes answered when an answer may have come.
func (o Outbox) addAsk(ctx context.Context, id string, e entry, answered wait.Signal) (a ask, end func(), err error) {
	if err := o.makeRoomForAsk(); err != nil {
		return "", nil, err
	}
	a = ask(o.path("asks", id))
	if err := cmp.Or(o.create(), makeFolder(o.path("asks")), makeFolder(string(a))); err != nil {
		return "", nil, err
	}
	unlock, err := disk.LockExisting(ctx, a.path("lock"))
	if err != nil {
		return "", nil, err
	}
	stop := bell.Listen(a.path("bell"), answered)
	end = func() {
		stop()
		unlock()
		o.ring()
	}
	if err := disk.Save(a.path("entry.json"), e); err != nil {
		end()
		_ = os.RemoveAll(string(a))
		return "", nil, err
	}
	o.ring()
	return a, end, nil
}

// makeRoomForAsk forgets ended prompts once a long outage has piled them up.
func (o Outbox) makeRoomForAsk() error {
	asks := o.asks()
	count := len(asks)
	for _, a := range asks {
		if count >= maxAsks && !a.open() && os.RemoveAll(string(a)) == nil {
			count--
		}
	}
	if count >= maxAsks {
		return fmt.Errorf("%d prompts are waiting already; answer some first", count)
	}
	return nil
}

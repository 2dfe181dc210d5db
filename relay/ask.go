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

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/mailbox"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
)

const maxAsks = 200

// An ask is the mailbox of one prompt in an outbox. The asker attends it, so the asker's death
// withdraws the prompt. The folder outlives the asker until the desktop has been told how the
// prompt ended. Its Problem says why the desktop does not have the prompt.
type ask struct{ mailbox.Box }

func (o Outbox) ask(id string) ask { return ask{mailbox.Box(o.path("asks", id))} }

func (a ask) id() string { return filepath.Base(a.Path()) }

// gone is true only if the folder is known to have been removed.
func (a ask) gone() bool { return disk.Gone(a.Path("entry.json")) }

func (a ask) remove() error { return os.RemoveAll(a.Path()) }

func (a ask) load() (e entry, err error) {
	err = disk.Load(a.Path("entry.json"), &e)
	return e, err
}

type storedAnswer struct {
	Answer
	// Here means that it was given on this machine, and not on the desktop.
	Here bool `json:"here,omitempty"`
	// Phone, together with Here, means that the answer came from the phone.
	Phone bool `json:"phone,omitempty"`
}

func (a ask) answer() (stored storedAnswer, answered bool) {
	err := disk.Load(a.Path("answer.json"), &stored)
	return stored, err == nil
}

var errAnswered = errors.New("too late: the prompt was already answered or withdrawn")

// passOn hands the first answer to the asker. It needs no sync, as the desktop
// keeps its answer until the prompt is settled.
func (a ask) passOn(ctx context.Context, answer storedAnswer) error {
	unlock, err := disk.LockExisting(ctx, a.Path("answer.lock"))
	if disk.Missing(err) {
		return errAnswered
	} else if err != nil {
		return err
	}
	defer unlock()
	if _, answered := a.answer(); answered {
		return errAnswered
	}
	err = disk.Overwrite(a.Path("answer.json"), answer)
	a.Ring()
	return err
}

// The asker leaves these files for the courier. takenFile is empty, and exists if the desktop's
// answer was used.
const takenFile, outcomeFile = "taken", "outcome.json"

// settlement turns the prompt n into the notice that tells the desktop how it ended: whether the
// asker used the desktop's answer, and otherwise which answer it used.
func (a ask) settlement(n Notice) Notice {
	n.Settled = wire.Taken
	if stored, _ := a.answer(); stored.Here || disk.Gone(a.Path(takenFile)) {
		n.Settled = wire.Withdrawn
	}
	_ = disk.Reload(a.Path(outcomeFile), &n.Outcome)
	if _, err := wire.Encode(n); err != nil {
		n.Outcome.Answer = Answer{} // a large prompt leaves no room for the answer
	}
	return n
}

// holdDelivered marks the prompt as being on its desktop until release, or until this process ends.
func (a ask) holdDelivered(ctx context.Context) (release func()) {
	release, err := disk.LockExisting(ctx, a.Path("delivered.lock"))
	if err != nil {
		return func() {} // the prompt then merely counts as undelivered
	}
	return release
}

func (a ask) delivered() bool { return disk.Held(a.Path("delivered.lock")) }

// asks lists the prompts that are completely written, in no particular order.
func (o Outbox) asks() []ask {
	folders, _ := os.ReadDir(o.path("asks"))
	var asks []ask
	for _, folder := range folders {
		a := o.ask(folder.Name())
		if !a.gone() {
			asks = append(asks, a)
		} else if info, err := folder.Info(); err == nil && time.Since(info.ModTime()) > time.Hour {
			_ = a.remove() // its asker was killed while writing it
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
		if _, answered := a.answer(); err == nil && !answered && a.Attended() {
			prompts = append(prompts, OpenPrompt{Notice: e.notice(), Asked: e.Queued, Problem: a.Problem(), ask: a})
		}
	}
	return prompts
}

// Answer answers the prompt on this machine, as the user typed it. The desktops then withdraw it.
func (p OpenPrompt) Answer(ctx context.Context, typed Answer) error {
	return p.answer(ctx, typed, false)
}

// AnswerFromPhone is like Answer, for a press on the phone. The desktops log it as such.
func (p OpenPrompt) AnswerFromPhone(ctx context.Context, pressed Answer) error {
	return p.answer(ctx, pressed, true)
}

func (p OpenPrompt) answer(ctx context.Context, typed Answer, phone bool) error {
	answer, err := p.Notice.Resolve(typed)
	if err != nil {
		return err
	}
	if !p.ask.Attended() {
		return errAnswered
	}
	return p.ask.passOn(ctx, storedAnswer{Answer: answer, Here: true, Phone: phone})
}

// Delivered reports whether the outbox's desktop has the open prompt with this id, on the screen or waiting for its turn.
func (o Outbox) Delivered(id string) bool { return o.ask(id).delivered() }

// addAsk queues a prompt. answered is poked whenever an answer may have come, and end withdraws the
// prompt.
func (o Outbox) addAsk(ctx context.Context, id string, e entry, answered wait.Signal) (a ask, end func(), err error) {
	if err := o.makeRoomForAsk(); err != nil {
		return ask{}, nil, err
	}
	a = o.ask(id)
	if err := cmp.Or(o.create(), makeFolder(o.path("asks")), makeFolder(a.Path())); err != nil {
		return ask{}, nil, err
	}
	leave, err := a.Attend(ctx, answered)
	if err != nil {
		return ask{}, nil, err
	}
	end = func() {
		leave()
		o.ring()
		o.promptsChanged()
	}
	err = disk.Replace(a.Path("entry.json"), e)
	if err == nil {
		// Ring before syncing, so that the prompt travels while the disk catches up.
		o.ring()
		o.promptsChanged()
		err = cmp.Or(disk.Sync(a.Path("entry.json")), disk.Sync(a.Path()))
	}
	if err != nil {
		end()
		_ = a.remove()
		return ask{}, nil, err
	}
	return a, end, nil
}

func (o Outbox) promptsChanged() {
	if o.PromptsChanged != nil {
		o.PromptsChanged()
	}
}

// makeRoomForAsk fails if the outbox has too many open prompts. It first removes ended ones, which
// pile up during a long outage.
func (o Outbox) makeRoomForAsk() error {
	asks := o.asks()
	count := len(asks)
	for _, a := range asks {
		if count < maxAsks || a.Attended() {
			continue
		}
		if err := a.remove(); err == nil {
			count--
		}
	}
	if count >= maxAsks {
		return fmt.Errorf("%d prompts are waiting already; answer some first", count)
	}
	return nil
}

package relay

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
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

func (a ask) open() bool { return disk.Held(a.path("lock")) }

func (a ask) has(name string) bool {
	_, err := os.Stat(a.path(name))
	return err == nil
}

type storedAnswer struct {
	Choice string `json:"choice"`
}

// passOn hands the desktop's answer to the asker. It needs no sync, as the
// desktop keeps the answer until the prompt is settled.
func (a ask) passOn(choice string) error {
	data, err := disk.Marshal(storedAnswer{choice})
	if err == nil {
		err = os.WriteFile(a.path("answer.json"), data, 0o600)
	}
	bell.Ring(a.path("bell"))
	return err
}

func (a ask) settlement() string {
	if a.has("taken") {
		return wire.Taken
	}
	return wire.Withdrawn
}

// asks lists the prompts that are whole.
func (o Outbox) asks() []ask {
	folders, _ := os.ReadDir(o.path("asks"))
	var asks []ask
	for _, folder := range folders {
		a := ask(o.path("asks", folder.Name()))
		if a.has("entry.json") {
			asks = append(asks, a)
		} else if info, err := folder.Info(); err == nil && time.Since(info.ModTime()) > time.Hour {
			_ = os.RemoveAll(string(a)) // its asker was killed while writing it
		}
	}
	return asks
}

// addAsk queues a prompt, and pokes answered when an answer may have come.
func (o Outbox) addAsk(ctx context.Context, id string, e entry, answered wait.Signal) (a ask, end func(), err error) {
	if err := o.makeRoomForAsk(); err != nil {
		return "", nil, err
	}
	a = ask(o.path("asks", id))
	unlock, err := disk.Lock(ctx, a.path("lock"))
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

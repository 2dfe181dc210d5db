package app

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/lacode-dev/lacode/internal/consent"
	"github.com/lacode-dev/lacode/internal/lines"
	"github.com/lacode-dev/lacode/pool"
)

func (a *App) ledger() *pool.Ledger { return pool.Open(a.Paths.Ledger(), time.Now) }

// PoolFile is the user's pool.json that counts, or where a new one belongs.
func (a *App) PoolFile() string { return consent.PoolFile(a.Paths) }

// A PoolStatus is the pool that holds in the working directory.
type PoolStatus struct {
	// On means that subagents get its slots. If they do not, Off says why.
	On  bool   `json:"on"`
	Off string `json:"off,omitempty"`
	pool.Status
}

// PoolStatus reports on the pool. One that is off has no slot that is next.
func (a *App) PoolStatus(ctx context.Context) (_ PoolStatus, warnings []string, err error) {
	dir, _ := os.Getwd() // without one there is no project
	p, off, warnings := consent.PoolAt(a.Paths, dir)
	status, err := a.ledger().Status(ctx, p)
	if status.Slots == nil {
		status.Slots = []pool.SlotStatus{}
	}
	if off != "" {
		markOff(status.Slots)
		for _, profile := range status.Profiles {
			markOff(profile.Slots)
		}
	}
	return PoolStatus{On: off == "", Off: off, Status: status}, warnings, err
}

func markOff(slots []pool.SlotStatus) {
	for i, slot := range slots {
		slots[i] = pool.SlotStatus{Slot: slot.Slot, Load: slot.Load, Reason: "off"}
	}
}

// PoolClear ends all cooldowns and refusals, and says how many there were.
func (a *App) PoolClear(ctx context.Context) (int, error) { return a.ledger().Clear(ctx) }

// maxExplainLine is the longest line that ExplainErrors reads.
const maxExplainLine = 1 << 20

// ExplainErrors answers each line of JSON that describes a provider's error with the pool's verdict.
func ExplainErrors(in io.Reader, out io.Writer) error {
	reader := bufio.NewReader(in)
	for number := 1; ; number++ {
		line, err := lines.Read(reader, maxExplainLine)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, lines.ErrTooLong):
			return errors.New("a line is longer than 1 MiB; shorten its message")
		case err != nil:
			return err
		}
		line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
		if len(line) == 0 {
			continue
		}
		asked := struct {
			pool.Failure
			// Headers hides the Failure's own, to take numbers too.
			Headers map[string]json.RawMessage `json:"headers"`
			Now     time.Time                  `json:"now"`
		}{Now: time.Now()}
		if err := json.Unmarshal(line, &asked); err != nil {
			return fmt.Errorf(`line %d: %w; each line is one object, such as {"status":429,"message":"Slow down"}`, number, err)
		}
		asked.Failure.Headers = map[string]string{}
		for name, value := range asked.Headers {
			asked.Failure.Headers[name] = string(bytes.Trim(value, `["]`))
		}
		var answer struct {
			Limited bool     `json:"limited"`
			Reset   *float64 `json:"reset_seconds"`
		}
		verdict := pool.Judge(asked.Failure, asked.Now)
		answer.Limited = verdict.Cause == pool.Limited
		if verdict.Stated {
			answer.Reset = new(verdict.Reset.Seconds())
		}
		if err := json.NewEncoder(out).Encode(answer); err != nil {
			return err
		}
	}
}

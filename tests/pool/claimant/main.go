// Command claimant claims and releases slots in the ledger folder that it is
// given until it is killed, and prints a line for each claim. It is a program
// of its own because the race detector would make its test five times slower.
package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/lacode-dev/lacode/pool"
)

func main() {
	fmt.Println(claimUntilKilled(context.Background(), pool.Open(os.Args[1], time.Now)))
	os.Exit(1)
}

// claimUntilKilled holds up to two claims. The slots have room for just that
// from 16 claimants, so a slot past its weight always means that another had room.
func claimUntilKilled(ctx context.Context, l *pool.Ledger) error {
	slots := []pool.Slot{{Model: "a/m", Weight: 16}, {Model: "b/m", Weight: 8}, {Model: "c/m", Weight: 5}, {Model: "d/m", Weight: 3}}
	var older *pool.Claim
	for {
		claim, err := l.Claim(ctx, slots)
		if err != nil {
			return err
		}
		status, err := l.Status(ctx, pool.Pool{Slots: slots})
		if err != nil || slices.ContainsFunc(status.Slots, func(s pool.SlotStatus) bool { return float64(s.Load) > s.Weight }) {
			return fmt.Errorf("%+v, %v", status.Slots, err)
		}
		if err := l.Release(ctx, older); err != nil {
			return err
		}
		older = claim
		fmt.Println("claimed")
	}
}

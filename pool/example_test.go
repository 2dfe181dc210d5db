package pool_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/lacode-dev/lacode/pool"
)

// A subagent claims the slot with the highest weight. When that provider
// reports a limit, the slot cools and the next claim takes another.
func Example() {
	dir, err := os.MkdirTemp("", "pool-example")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	ctx := context.Background()
	ledger := pool.Open(dir, time.Now)
	defer ledger.Close()

	p, _ := pool.Resolve(pool.Sources{Options: []byte(`{"slots": [{"model": "acme/fast", "weight": 2}, "other/spare"]}`)})
	slots := p.For("explore-fast", "acme/large")

	claim, err := ledger.Claim(ctx, slots)
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println("first:", claim.Model())

	asked := time.Now()
	verdict := pool.Judge(pool.Failure{Status: http.StatusTooManyRequests, Message: "Try again in 90s."}, time.Now())
	fmt.Println(verdict.Cause, "for", verdict.Reset)
	if _, err := ledger.Failed(ctx, claim.Model(), verdict, asked); err != nil {
		fmt.Println(err)
		return
	}
	if err := ledger.Release(ctx, claim); err != nil {
		fmt.Println(err)
		return
	}

	claim, err = ledger.Claim(ctx, slots)
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println("then:", claim.Model())
	// Output:
	// first: acme/fast
	// limited for 1m30s
	// then: other/spare
}

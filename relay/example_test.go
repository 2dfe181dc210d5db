package relay_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/lacode-dev/lacode/receiver"
	"github.com/lacode-dev/lacode/relay"
)

// This example queues a notice in an outbox, and has a Courier deliver it to a
// receiver in the same process. Between machines, use a Client's Run as the Transport.
func Example() {
	dir, err := os.MkdirTemp("", "relay-example-")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	ctx := context.Background()

	// Send returns once the notice is on the disk, whether or not a courier runs.
	outbox := relay.Outbox{Dir: filepath.Join(dir, "outbox")}
	if err := outbox.Sender().Send(ctx, relay.Notice{Title: "Build finished"}); err != nil {
		log.Fatal(err)
	}
	fmt.Println("queued:", outbox.Len())

	// This receiver shows no popups: its desktop is the program "true".
	laptop := receiver.Receiver{Dir: filepath.Join(dir, "inbox"), Desktop: receiver.Command{"true"}}
	courier := relay.Courier{
		Outbox: outbox,
		Transport: func(ctx context.Context, payload string, input []byte, output io.Writer) error {
			// A prompt would also need stdin to stay open until ctx ends.
			// The receiver reports its own failures in output.
			_ = laptop.Serve(ctx, "devbox", payload, bytes.NewReader(input), output)
			return nil
		},
		Linger: 10 * time.Millisecond, // stop once the outbox is empty
	}
	if err := courier.Run(ctx); err != nil {
		log.Fatal(err)
	}
	fmt.Println("queued:", outbox.Len())

	err = laptop.ReadLog(ctx, 0, false, func(e receiver.Entry) error {
		fmt.Println("received:", e.Title)
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// queued: 1
	// queued: 0
	// received: Build finished
}

package receiver_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	"github.com/lacode-dev/lacode/receiver"
)

// printer is a Desktop that prints its popups.
type printer struct{}

func (printer) Show(_ context.Context, p receiver.Popup) (handle string, err error) {
	fmt.Printf("popup: %s: %s\n", p.Title, p.Body)
	return "", nil
}

func (d printer) Hold(ctx context.Context, p receiver.Popup, shown func(error), _ func(button int)) {
	_, err := d.Show(ctx, p)
	shown(err)
	<-ctx.Done()
}

// This example shows a notice from a host, and reads it back from the log.
// For real popups, use a DBus, a Mac or a Command as the Desktop.
func Example() {
	dir, err := os.MkdirTemp("", "receiver-example-")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	ctx := context.Background()
	r := receiver.Receiver{Dir: dir, Desktop: printer{}}

	// The simplest payload is a title and a body, on a line each.
	payload := "Build finished\nAll tests passed"
	if err := r.Serve(ctx, "devbox", payload, strings.NewReader(""), io.Discard); err != nil {
		log.Fatal(err)
	}

	err = r.ReadLog(ctx, 0, false, func(e receiver.Entry) error {
		fmt.Printf("logged: %s, from %s\n", e.Title, e.Host)
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// popup: [devbox] Build finished: All tests passed
	// logged: Build finished, from devbox
}

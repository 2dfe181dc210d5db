package plugin_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"
	"strings"

	"github.com/lacode-dev/lacode/plugin"
	"github.com/lacode-dev/lacode/relay"
)

// A printer is a sender that prints each notice's title, and answers no prompt.
type printer struct{}

func (printer) Expect() {}

func (printer) Send(_ context.Context, n relay.Notice) error {
	_, err := fmt.Println(n.Title)
	return err
}

func (p printer) SendAndWait(ctx context.Context, n relay.Notice) error { return p.Send(ctx, n) }

func (printer) Ask(ctx context.Context, _ relay.Notice, _ func(answer string) error) error {
	<-ctx.Done()
	return ctx.Err()
}

// Serve answers the lines that a shim writes to its child's stdin. Here the
// shim greets it, checks that it is alive, and leaves.
func ExampleServe() {
	home, err := os.MkdirTemp("", "plugin-example")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(home) }()
	getenv := func(name string) string { return map[string]string{"HOME": home}[name] }

	fromShim := strings.NewReader(`{"type":"hello","format":1,"generation":1}
{"type":"ping","id":1}
{"type":"bye"}
`)
	err = plugin.Serve(context.Background(), fromShim, os.Stdout, getenv, printer{}, slog.New(slog.DiscardHandler))
	if err != nil {
		fmt.Println(err)
	}
	// Output: {"type":"result","id":1}
}

package plugin_test

import (
	"context"
	"log/slog"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/plugin"
	"github.com/lacode-dev/lacode/relay"
)

// firstSender is all that 0.1.0 asked of a sender. apidiff cannot see that interface, whose package is internal.
type firstSender interface {
	Expect()
	Send(context.Context, relay.Notice) error
	SendAndWait(context.Context, relay.Notice) error
	Ask(ctx context.Context, n relay.Notice, use func(answer string) error) error
}

func TestServeTakesASenderOfTheFirstRelease(t *testing.T) {
	var sender firstSender
	home := t.TempDir()
	getenv := func(name string) string { return map[string]string{"HOME": home}[name] }
	lines := strings.NewReader(`{"type":"hello","format":1,"generation":1}` + "\n" + `{"type":"bye"}` + "\n")
	if err := plugin.Serve(t.Context(), lines, new(strings.Builder), getenv, sender, slog.New(slog.DiscardHandler)); err != nil {
		t.Fatal(err)
	}
}

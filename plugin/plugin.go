// Package plugin is lacode inside opencode: the generated JS shim, and the
// process that the shim starts, in which every decision is made.
package plugin

import (
	"context"
	"io"
	"log/slog"

	"github.com/lacode-dev/lacode/internal/paths"
	"github.com/lacode-dev/lacode/plugin/codemap"
	"github.com/lacode-dev/lacode/plugin/internal/host"
	"github.com/lacode-dev/lacode/plugin/merge"
	"github.com/lacode-dev/lacode/plugin/notices"
	"github.com/lacode-dev/lacode/plugin/routing"
)

// features attach in this order, which is also the order in which they see each event.
func features() []func(*host.Host) {
	return []func(*host.Host){
		notices.Attach,
		// One line a feature.
		merge.Attach,
		codemap.Attach,
		routing.Attach,
	}
}

// Serve talks with a shim until it says goodbye, its opencode dies or ctx ends.
func Serve(ctx context.Context, in io.Reader, out io.Writer, getenv func(string) string, sender host.Sender, log *slog.Logger) error {
	p, err := paths.Find(getenv)
	if err != nil {
		return err
	}
	return host.Serve(ctx, in, out, host.Env{Paths: p, Getenv: getenv, Sender: sender, Log: log}, features()...)
}

// Package plugin is lacode inside opencode: the generated JS shim, and the
// process that the shim starts, in which every decision is made.
package plugin

import (
	"context"
	"io"
	"log/slog"

	"github.com/lacode-dev/lacode/internal/paths"
	"github.com/lacode-dev/lacode/plugin/codemap"
	"github.com/lacode-dev/lacode/plugin/internal/bridge"
	"github.com/lacode-dev/lacode/plugin/internal/opencode"
	"github.com/lacode-dev/lacode/plugin/merge"
	"github.com/lacode-dev/lacode/plugin/routing"
)

// features attach in this order, which is also the order in which they see each event.
func features() []func(*bridge.Bridge) {
	return []func(*bridge.Bridge){
		opencode.Attach,
		// One line a feature.
		merge.Attach,
		codemap.Attach,
		routing.Attach,
	}
}

// Serve talks with a shim until it says goodbye, its opencode dies or ctx ends.
func Serve(ctx context.Context, in io.Reader, out io.Writer, getenv func(string) string, sender bridge.Sender, log *slog.Logger) error {
	p, err := paths.Find(getenv)
	if err != nil {
		return err
	}
	return bridge.Serve(ctx, in, out, bridge.Env{Paths: p, Getenv: getenv, Sender: sender, Log: log}, features()...)
}

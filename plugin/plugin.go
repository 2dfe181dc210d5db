// Package plugin is lacode inside opencode, pi and omp: the generated JS shims, and the
// process that a shim starts, in which every decision is made.
package plugin

import (
	"context"
	"io"
	"log/slog"

	"github.com/lacode-dev/lacode/internal/paths"
	"github.com/lacode-dev/lacode/internal/slotcheck"
	"github.com/lacode-dev/lacode/plugin/codemap"
	"github.com/lacode-dev/lacode/plugin/internal/bridge"
	"github.com/lacode-dev/lacode/plugin/internal/opencode"
	"github.com/lacode-dev/lacode/plugin/internal/pi"
	"github.com/lacode-dev/lacode/plugin/merge"
	"github.com/lacode-dev/lacode/plugin/routing"
)

// attach adds to b the features that its agent supports. The features see each
// event in the order in which they are attached.
func attach(b *bridge.Bridge) {
	// An agent that `lacode pool check` has started is none of the user's sessions, so it reports nothing.
	isCheck := b.Getenv(slotcheck.Variable) != ""
	switch {
	case b.Name == "opencode" && isCheck:
		merge.Attach(b)
	case b.Name == "opencode":
		opencode.Attach(b)
		merge.Attach(b)
		codemap.Attach(b)
	case !isCheck:
		pi.Attach(b)
	}
	routing.Attach(b)
}

// Serve talks with a shim over in and out until the shim says goodbye, its
// agent dies or ctx ends. Notices and prompts go to sender. Its interface is
// declared in an internal package, but any program can implement it, as the
// example does.
func Serve(ctx context.Context, in io.Reader, out io.Writer, getenv func(string) string, sender bridge.Sender, log *slog.Logger) error {
	p, err := paths.Find(getenv)
	if err != nil {
		return err
	}
	return bridge.Serve(ctx, in, out, bridge.Env{Paths: p, Getenv: getenv, Sender: sender, Log: log}, attach)
}

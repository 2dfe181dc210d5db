package app

import (
	"context"
	"io"

	"github.com/lacode-dev/lacode/plugin"
)

// Plugin serves the shim of one opencode process.
func (a *App) Plugin(ctx context.Context, in io.Reader, out io.Writer) error {
	return plugin.Serve(ctx, in, out, a.Getenv, a.Sender(), a.Log)
}

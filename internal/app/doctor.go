package app

import (
	"context"

	"github.com/lacode-dev/lacode/internal/link"
)

func (a *App) checkup(context.Context, link.Marker) any { return nil }

package app

import (
	"context"
	"errors"

	"github.com/lacode-dev/lacode/internal/wire"
)

// unsent stands in until the relay exists.
type unsent struct{}

func (unsent) Send(context.Context, wire.Notice) error        { return errors.ErrUnsupported }
func (unsent) SendAndWait(context.Context, wire.Notice) error { return errors.ErrUnsupported }
func (unsent) Ask(context.Context, wire.Notice, func(string) error) error {
	return errors.ErrUnsupported
}

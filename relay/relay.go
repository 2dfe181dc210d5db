// Package relay carries notices from a sender to the receiver without losing any.
//
// A Sender writes to an Outbox and never waits for the network. A Courier
// empties the outbox through a Transport, such as a Client, whose SSH
// connection ends at a Server or at an sshd with a forced command.
package relay

import (
	"context"
	"io"

	"github.com/lacode-dev/lacode/internal/wire"
)

// A Notice is one thing to tell the user. Only Title is required.
type Notice = wire.Notice

// A Choice is one possible answer to a prompt.
type Choice = wire.Choice

// An Answer is what the user said to a prompt.
type Answer = wire.Answer

// Undelivered wraps the error of an answer that did not reach whoever needs it. The prompt then stays open.
type Undelivered = wire.Undelivered

// A Transport runs one session with the receiver: it hands over the payload and the input, copies
// the output, and holds stdin open until the receiver ends the session or ctx does. An error means
// that the connection failed. The receiver's own result is in the output.
type Transport func(ctx context.Context, payload string, input []byte, output io.Writer) error

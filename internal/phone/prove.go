package phone

import (
	"cmp"
	"context"

	"github.com/lacode-dev/lacode/internal/machine"
	"github.com/lacode-dev/lacode/internal/phone/ntfy"
)

// Client talks to the account's server.
func (a Account) Client() ntfy.Client { return ntfy.Client{Server: a.Server, Token: a.Token} }

// HostName is what a push calls this machine.
func (s Settings) HostName() string { return cmp.Or(s.Host, machine.Name()) }

// SendTest publishes one push to the settings' topic. With answers, it first checks that presses could be read.
// Its error reads "cause; fix", and never holds the token or a topic.
func SendTest(ctx context.Context, s Settings) error {
	if s.Answers {
		if err := s.Client().Poll(ctx, s.AnswerTopic, func(string) {}); err != nil {
			return err
		}
	}
	return s.Client().Publish(ctx, ntfy.Message{
		Topic: s.Topic, Title: "[" + s.HostName() + "] lacode is set up", Text: "This machine's notices come here while you are away from the desk.",
	})
}

package ntfy

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/lacode-dev/lacode/internal/wire"
)

const codeDailyQuota = 42908

var errNotNtfy = errors.New("the server's reply is not ntfy's; check the address, and run `lacode phone setup` again")

// A Refusal is a response with a status other than 200.
type Refusal struct {
	// Status is HTTP's number, and Code ntfy's own, which is zero in a proxy's response.
	Status, Code int

	reason string
}

// Refused returns the Refusal in err, or the zero Refusal.
func Refused(err error) (r Refusal) {
	errors.As(err, &r)
	return r
}

// OfAccess reports whether the token is wrong or has too few rights.
func (r Refusal) OfAccess() bool {
	return r.Status == http.StatusUnauthorized || r.Status == http.StatusForbidden
}

// OfRate reports whether the request came too soon.
func (r Refusal) OfRate() bool { return r.Status == http.StatusTooManyRequests }

// OfQuota reports whether the day's messages are used up.
func (r Refusal) OfQuota() bool { return r.Code == codeDailyQuota }

// OfRequest reports whether this one request is at fault, so that sending it again will not help.
func (r Refusal) OfRequest() bool { return r.Status/100 == 4 && !r.OfAccess() && !r.OfRate() }

func (r Refusal) Error() string {
	said := fmt.Sprintf("(%d %s)", r.Status, r.reason)
	switch {
	case r.Status/100 == 3:
		return "the server redirects " + said + ", which lacode never follows; run `lacode phone setup` with its final address"
	case r.Status == http.StatusUnauthorized:
		return "the server refuses the token " + said + "; run `lacode phone setup` with a valid one in --token-file"
	case r.Status == http.StatusForbidden:
		return "the server refuses access " + said + "; run `lacode phone setup` with a --token-file whose account may read and write the topics lacode-*"
	case r.OfQuota():
		return "the day's quota of messages is used up " + said + "; wait until midnight UTC, or raise the quota"
	case r.OfRate():
		return "the server limits the rate " + said + "; wait a minute, or raise its limit"
	case r.OfRequest():
		return "the server refuses the request " + said + "; check that the address is the root of ntfy 2.16 or later"
	}
	return "the server has failed " + said + "; look at its log"
}

func (c Client) refusal(response *http.Response, topic string) Refusal {
	var said struct {
		Code  int
		Error string
	}
	_ = json.NewDecoder(io.LimitReader(response.Body, maxReply)).Decode(&said) // a proxy sends no JSON
	reason := cmp.Or(said.Error, http.StatusText(response.StatusCode))
	reason, _, _ = strings.Cut(reason, "; ") // ntfy.sh goes on with an offer
	return Refusal{Status: response.StatusCode, Code: said.Code, reason: c.printable(reason, topic)}
}

func (c Client) unreachable(cause error, topic string) error {
	reason := c.printable(cause.Error(), topic)
	if errors.Is(cause, context.DeadlineExceeded) {
		reason = "no reply within " + callLimit.String()
	} else if errors.Is(cause, io.EOF) {
		reason = "it closed the connection"
	}
	return fmt.Errorf("cannot reach the server (%s); check that it runs, and that this machine may connect to it", reason)
}

// printable makes another party's words safe for a terminal, and takes the secrets out of them.
func (c Client) printable(text, topic string) string {
	for _, secret := range []string{c.Token, topic} {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "…")
		}
	}
	return wire.Cut(wire.CleanLine(text), 200)
}

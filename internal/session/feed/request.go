package feed

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
)

const (
	requestSuffix, outcomeSuffix, doubtSuffix = ".request", ".outcome", ".doubt"
	// requestPatience is how long a request waits for its outcome. It is longer than it takes to
	// find that a link has gone silent.
	requestPatience = 20 * time.Second
	// doubtLife is how long an unconfirmed message is remembered, so that a retry reuses its id.
	doubtLife       = 24 * time.Hour
	requestIDLength = 16
)

var (
	// ErrNotSent means that a request did not leave this machine.
	ErrNotSent = errors.New("the link is down, so nothing was sent")
	// ErrUnconfirmed means that a request was sent, and that the host's confirmation did not come.
	ErrUnconfirmed = errors.New("the link was cut before the host confirmed it, so it may or may not have arrived")
)

type postedRequest struct {
	session.Request
	// Expires keeps the request of a sender that was killed from going out hours later.
	Expires time.Time `json:"expires"`
}

func (m Mirror) requestFile(name, suffix string) string {
	return m.box().Path(requestsDir, name+suffix)
}

// Do gives a request an ID and has the host carry it out. After ErrUnconfirmed, the same message to
// the same session is sent under the same ID, so it never arrives twice.
func (m Mirror) Do(ctx context.Context, q session.Request) (session.Response, error) {
	if !m.Live() {
		return session.Response{}, ErrNotSent
	}
	q.ID = wire.NewID(requestIDLength)
	if q.Verb != session.Send {
		return m.exchange(ctx, q)
	}
	// Record the message as unconfirmed before it leaves, since this process may be killed.
	doubt := m.requestFile(fmt.Sprintf("%.16x", sha256.Sum256([]byte(q.Session+q.Text))), doubtSuffix)
	var earlier struct {
		ID string `json:"id"`
	}
	_ = disk.Reload(doubt, &earlier)
	isRetry := earlier.ID != "" && wire.IsName(earlier.ID)
	if isRetry {
		q.ID = earlier.ID
		// The last try's outcome may have come after its sender gave up. If that was a failure,
		// send again.
		if late, came := m.takeOutcome(q.ID); came && late.Error == "" {
			_ = os.Remove(doubt)
			return session.Response{Repeated: true}, nil
		}
	}
	earlier.ID = q.ID
	if err := disk.Replace(doubt, earlier); err != nil {
		return session.Response{}, fmt.Errorf("cannot store the message, so nothing was sent: %w", err)
	}
	response, err := m.exchange(ctx, q)
	if inDoubt := errors.Is(err, ErrUnconfirmed) || isRetry && errors.Is(err, ErrNotSent); !inDoubt {
		_ = os.Remove(doubt)
	}
	return response, err
}

// exchange posts a request for the link, and waits for its outcome.
func (m Mirror) exchange(ctx context.Context, q session.Request) (session.Response, error) {
	ctx, cancel := context.WithTimeout(ctx, requestPatience)
	defer cancel()
	posted := m.requestFile(q.ID, requestSuffix)
	if err := disk.Replace(posted, postedRequest{q, time.Now().Add(requestPatience)}); err != nil {
		return session.Response{}, fmt.Errorf("cannot store the request, so nothing was sent: %w", err)
	}
	m.box().Ring()
	changed := wait.NewSignal()
	defer m.Tower.Listen(changed)()
	for {
		// The link stores an outcome before it ends, so check the link first and the outcome
		// second.
		mayCome := m.Live() && ctx.Err() == nil
		if ended, came := m.takeOutcome(q.ID); came {
			_ = os.Remove(posted) // still there if the outcome is that of an earlier try
			if ended.Error != "" {
				return session.Response{}, errors.New(ended.Error)
			}
			return ended.Response, nil
		}
		if !mayCome {
			break
		}
		changed.Wait(ctx, 250*time.Millisecond)
	}
	if os.Remove(posted) == nil {
		return session.Response{}, ErrNotSent
	}
	return session.Response{}, ErrUnconfirmed
}

func (m Mirror) takeOutcome(id string) (ended outcome, came bool) {
	file := m.requestFile(id, outcomeSuffix)
	came = disk.Load(file, &ended) == nil
	if came {
		_ = os.Remove(file)
	}
	return ended, came
}

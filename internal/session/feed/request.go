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
	// requestPatience is longer than it takes to find that a link has gone silent.
	requestPatience = 20 * time.Second
	// doubtLife is how long a message that may have arrived is known again.
	doubtLife       = 24 * time.Hour
	requestIDLength = 16
)

var (
	// ErrNotSent means that a request did not leave this machine.
	ErrNotSent = errors.New("the link is down, so nothing was sent")
	// ErrUnconfirmed means that a request left, and that the host's word on it did not come.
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

// Do has the host carry a request out, and gives it its ID. After ErrUnconfirmed,
// the same message to the same session goes under the same ID, so it never arrives twice.
func (m Mirror) Do(ctx context.Context, q session.Request) (session.Response, error) {
	if !m.Live() {
		return session.Response{}, ErrNotSent
	}
	q.ID = wire.NewID(requestIDLength)
	if q.Verb != session.Send {
		return m.exchange(ctx, q)
	}
	// The doubt is on record before the message leaves, since this process may be killed.
	doubt := m.requestFile(fmt.Sprintf("%.16x", sha256.Sum256([]byte(q.Session+q.Text))), doubtSuffix)
	var earlier struct {
		ID string `json:"id"`
	}
	_ = disk.Reload(doubt, &earlier)
	isRetry := earlier.ID != "" && wire.IsName(earlier.ID)
	if isRetry {
		q.ID = earlier.ID
		// An outcome may have come after its sender gave up. A failure says nothing of this try.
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
		// The link stores an outcome before it leaves, so it is looked at first.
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
	if came = disk.Load(file, &ended) == nil; came {
		_ = os.Remove(file)
	}
	return ended, came
}

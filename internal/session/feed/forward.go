package feed

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
)

const (
	// forwardPoll is how often to look for requests, for file systems on which the bell does not
	// work.
	forwardPoll = 9 * time.Second
	maxError    = 500
)

// A forwarder passes the requests in a mirror's mailbox to the host, and their outcomes back.
type forwarder struct {
	Mirror

	mu sync.Mutex // guards open
	// open says when each request that has no outcome yet was sent.
	open map[string]time.Time
}

func (f *forwarder) attend(ctx context.Context, stream io.Writer) {
	rung := wait.NewSignal()
	leave, err := f.box().Attend(ctx, rung)
	if err != nil {
		return
	}
	f.Tower.Ring()
	defer f.Tower.Ring()
	defer leave()
	for {
		if err := f.forward(json.NewEncoder(stream)); err != nil {
			return
		}
		if !rung.Wait(ctx, wait.Aligned(forwardPoll)) {
			return
		}
	}
}

// forward sends each posted request, and removes what senders that were killed have left.
func (f *forwarder) forward(out *json.Encoder) error {
	files, _ := os.ReadDir(f.box().Path(requestsDir))
	for _, file := range files {
		path := f.box().Path(requestsDir, file.Name())
		var posted postedRequest
		isRequest := strings.HasSuffix(path, requestSuffix)
		if isRequest {
			isRequest = disk.Load(path, &posted) == nil
		}
		if !isRequest {
			if info, err := file.Info(); err == nil && time.Since(info.ModTime()) > doubtLife {
				_ = os.Remove(path)
			}
			continue
		}
		// Whoever removes the file owns the request: a sender that does so knows that nothing was sent.
		if err := os.Remove(path); err != nil || time.Now().After(posted.Expires) {
			continue
		}
		f.mu.Lock()
		maps.DeleteFunc(f.open, func(_ string, sent time.Time) bool { return time.Since(sent) > requestPatience })
		f.open[posted.ID] = time.Now()
		f.mu.Unlock()
		if err := out.Encode(posted.Request); err != nil {
			return err
		}
	}
	return nil
}

// conclude hands an outcome to the process that made the request. It ignores an outcome for a
// request that this host was not sent.
func (f *forwarder) conclude(ended *outcome) {
	if ended == nil {
		return
	}
	f.mu.Lock()
	_, sent := f.open[ended.ID]
	delete(f.open, ended.ID)
	f.mu.Unlock()
	if sent {
		ended.Error = wire.CleanLine(wire.Cut(ended.Error, maxError))
		_ = disk.Replace(f.requestFile(ended.ID, outcomeSuffix), ended) // without it, the sender reports the request as unconfirmed
	}
}

package feed

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/json"
	"io"
	"reflect"
	"slices"
	"time"

	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/wait"
)

// publishPoll is how often to look for changes made by other machines that share the home.
const publishPoll = 3 * time.Second

// A Publisher is the host's end of a feed.
type Publisher struct {
	Store session.Store
	// Do carries out one request of the laptop's. Several calls may run at once.
	Do func(context.Context, session.Request) (session.Response, error)
	// ReadOnly takes Send and Stop out of what each session can do. Refusing them is left to Do.
	ReadOnly bool
}

// Serve publishes until ctx or the stream ends, and closes the stream.
func (p Publisher) Serve(ctx context.Context, stream io.ReadWriteCloser) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = stream.Close() })
	changed, outcomes := wait.NewSignal(), make(chan *outcome)
	defer p.Store.Listen(changed)()
	go func() {
		defer cancel()
		p.takeRequests(ctx, bufio.NewReader(stream), outcomes)
	}()
	// Buffer the output, so that a change and the line that ends it leave in one packet.
	out := &publication{Publisher: p, out: bufio.NewWriterSize(stream, 2*session.MaxReply)}
	for err := out.publish(nil); err == nil; {
		var ended *outcome
		select {
		case <-changed:
		case <-time.After(wait.Aligned(publishPoll)):
		case ended = <-outcomes:
		case <-ctx.Done():
			return
		}
		err = out.publish(ended)
	}
}

func (p Publisher) takeRequests(ctx context.Context, in *bufio.Reader, outcomes chan<- *outcome) {
	seats := make(chan struct{}, maxOpenRequests)
	for {
		request, err := readLine[session.Request](in)
		if err != nil {
			return
		}
		seats <- struct{}{}
		go func() {
			defer func() { <-seats }()
			response, err := p.Do(ctx, request)
			ended := &outcome{ID: request.ID, Response: response}
			if err != nil {
				ended.Error = err.Error()
			}
			select {
			case outcomes <- ended:
			case <-ctx.Done():
			}
		}()
	}
}

// A publication is what one laptop has been told so far.
type publication struct {
	Publisher
	out *bufio.Writer
	// told is nil before the first listing.
	told    map[string]toldSession
	omitted int
}

type toldSession struct {
	session.Session
	reply [sha256.Size]byte
}

// publish sends what has changed, if anything has, and then the outcome, if there is one.
func (p *publication) publish(ended *outcome) error {
	sessions, omitted := p.list()
	news := p.told == nil || omitted != p.omitted || ended != nil
	encoder := json.NewEncoder(p.out)
	encoder.SetEscapeHTML(false)
	send := func(u update) {
		news = true
		_ = encoder.Encode(u) // Flush returns the error
	}
	told := make(map[string]toldSession, len(sessions))
	for _, s := range sessions {
		told[s.ID] = p.told[s.ID]
	}
	// Send the sessions that have gone first, to make room under the laptop's cap.
	for id := range p.told {
		if _, stays := told[id]; !stays {
			send(update{Gone: id})
		}
	}
	for _, s := range sessions {
		if before := told[s.ID]; !reflect.DeepEqual(before.Session, s) {
			u, reply := update{Session: &s, Now: time.Now()}, p.Store.Reply(s.ID)
			told[s.ID] = toldSession{s, sha256.Sum256([]byte(reply))}
			if told[s.ID].reply != before.reply {
				u.Reply = &reply
			}
			send(u)
		}
	}
	p.told, p.omitted = told, omitted
	if news {
		send(update{Whole: &whole{Omitted: omitted, Outcome: ended}})
	}
	return p.out.Flush()
}

// list gives the most urgent sessions, and counts the rest.
func (p Publisher) list() (sessions []session.Session, omitted int) {
	for _, r := range p.Store.Records() {
		if p.ReadOnly {
			r.Verbs = nil
		}
		sessions = append(sessions, r.Session())
	}
	slices.SortFunc(sessions, session.Compare)
	kept := min(len(sessions), MaxSessions)
	return sessions[:kept], len(sessions) - kept
}

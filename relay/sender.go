package relay

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/wire"
)

// A prompt's id is short because people type it.
const noticeIDLength, promptIDLength = 16, 8

// A Sender queues notices for every desktop that should get them.
type Sender struct {
	// Outboxes is asked for each notice, so that a long-lived sender follows installs.
	Outboxes func() ([]Outbox, error)
	// Queued, if set, is called with each plain notice once the outboxes have it, while they sync.
	Queued func(Notice, Tickets)
	// StillAsking, if set, is called every second while a prompt is open.
	StillAsking func()
}

// Tickets map each outbox's Dir to the sequence number that one plain notice has there.
type Tickets map[string]uint64

// Shown reports whether an outbox's desktop has taken the notice.
func (t Tickets) Shown(o Outbox) bool {
	seq, queued := t[o.Dir]
	return queued && disk.Gone(o.queued(seq)) && disk.Gone(o.path("aside", fileName(seq)))
}

// Sender returns a Sender that sends to this outbox alone.
func (o Outbox) Sender() *Sender {
	return &Sender{Outboxes: func() ([]Outbox, error) { return []Outbox{o}, nil }}
}

// prepare checks and cleans a notice, so that nothing queued can be refused later.
func (s *Sender) prepare(n Notice) (entry, []Outbox, error) {
	grown := n
	grown.Age, grown.Settled = math.MaxInt64, wire.Withdrawn
	if n.IsPrompt() {
		grown.Setback = strings.Repeat(`"`, wire.MaxSetback)
		grown.Outcome = wire.Outcome{Where: wire.OnOtherLaptop, Undelivered: true}
	}
	if _, err := wire.Encode(grown); err != nil {
		return entry{}, nil, err
	}
	payload, err := wire.Encode(n)
	if err != nil {
		return entry{}, nil, err
	}
	outboxes, err := s.Outboxes()
	if err == nil && len(outboxes) == 0 {
		err = errors.New("there is no outbox to send to")
	}
	return entry{Queued: time.Now(), Payload: payload}, outboxes, err
}

// Send returns once the notice is safely on the disk.
func (s *Sender) Send(ctx context.Context, n Notice) error {
	_, err := s.queue(ctx, n)
	return err
}

// SendAndWait returns once a desktop has shown the notice. If ctx ends first, it stays queued.
func (s *Sender) SendAndWait(ctx context.Context, n Notice) error {
	waits, err := s.queue(ctx, n)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results := make(chan error, len(waits))
	for _, delivered := range waits {
		go func() { results <- delivered(ctx) }()
	}
	for range waits {
		err = <-results
		if err == nil {
			break
		}
	}
	return err
}

func (s *Sender) queue(ctx context.Context, n Notice) (waits []func(context.Context) error, err error) {
	if n.IsPrompt() {
		return nil, errors.New("a notice with choices needs Ask")
	}
	n.ID = wire.NewID(noticeIDLength)
	e, outboxes, err := s.prepare(n)
	if err != nil {
		return nil, err
	}
	tickets := Tickets{}
	var syncs []func() error
	// One broken outbox must not cost the other desktops their notice.
	for _, o := range outboxes {
		seq, failed := o.put(ctx, e)
		if failed != nil {
			err = fmt.Errorf("cannot queue the notice: %w", failed)
			continue
		}
		tickets[o.Dir], syncs = seq, append(syncs, o.startSync(seq))
		waits = append(waits, func(ctx context.Context) error { return o.awaitDelivery(ctx, seq) })
	}
	if s.Queued != nil {
		s.Queued(n, tickets)
	}
	for _, synced := range syncs {
		if failed := synced(); failed != nil {
			err = fmt.Errorf("cannot queue the notice: %w", failed)
		}
	}
	return waits, err
}

package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
)

const (
	// MaxMessage is the size of the longest message, in bytes, and MaxQueued the most that a session holds.
	MaxMessage, MaxQueued = 64 << 10, 50
	maxReceipts           = 4 * MaxQueued
	// receiptPatience is how long a request waits to hear how the agent took it.
	receiptPatience = 5 * time.Second
)

// A Request is a Send, Stop, Jump or See for one session.
type Request struct {
	// ID is the sender's own random name for it. A request with a known ID is not carried out again.
	ID      string `json:"id"`
	Verb    string `json:"verb"`
	Session string `json:"session"`
	// Text is the message of a Send.
	Text string `json:"text,omitempty"`
	// Result is the number of the result that a See has shown. A later one stays unseen.
	Result int `json:"result,omitempty"`
	// Logins are those that the laptop of a Jump has to this host.
	Logins []Login `json:"logins,omitempty"`
	// Laptop is the id of the link that the request came over, or empty. The host sets it.
	Laptop string `json:"-"`
}

// A Login is what both ends can see of an ssh or a mosh that has a terminal.
type Login struct {
	// Port is the connection's source port, or 0 if this end does not know it.
	Port int `json:"port,omitempty"`
	// Age is in seconds.
	Age     float64 `json:"age"`
	Columns int     `json:"columns"`
	Rows    int     `json:"rows"`
}

// A Response says what became of a request.
type Response struct {
	// Position is a message's place in the queue, from 1. It is 0 once the agent has it.
	Position int `json:"position,omitempty"`
	// AtRest means that a Stop found nothing to interrupt.
	AtRest bool `json:"at_rest,omitempty"`
	// Repeated means that an earlier try of this request had arrived.
	Repeated bool `json:"repeated,omitempty"`
	// Login says which of a Jump's Logins now shows the pane, counting from 1. It is 0 if none is
	// attached.
	Login int `json:"login,omitempty"`
	// Client is used instead of Login on the session's own machine. It is a process on the terminal
	// that shows the pane. Callers means that the request was typed in that terminal. No host can
	// set either.
	Client  int  `json:"-"`
	Callers bool `json:"-"`
}

// Words returns the sentence that tells the user what became of their Send or Stop.
func (r Response) Words(verb string) string {
	switch {
	case verb == Stop && r.AtRest:
		return "It was not at work, so there was nothing to stop."
	case verb == Stop:
		return "Stopped."
	case r.Repeated:
		return "Your last try had arrived, so it was not sent again."
	case r.Position > 0:
		return fmt.Sprintf("Queued as number %d. The session takes it when it is free.", r.Position)
	}
	return "Sent."
}

// A receipt is what the record keeps of a request.
type receipt struct {
	ID string `json:"id"`
	// Stop is the result number, plus one, of the turn that a stop was meant for.
	Stop  int    `json:"stop,omitempty"`
	Done  bool   `json:"done,omitempty"`
	Error string `json:"error,omitempty"`
}

func (r *Record) receipt(id string) *receipt {
	if i := slices.IndexFunc(r.Receipts, func(c receipt) bool { return c.ID == id }); i >= 0 {
		return &r.Receipts[i]
	}
	return nil
}

// conclude notes how a request ended. An empty problem is a success.
func (r *Record) conclude(id, problem string) {
	if c := r.receipt(id); c != nil {
		c.Done, c.Error = true, line(problem, maxText)
	}
}

// outdateStops fails the stops that nobody has carried out, so that they cannot stop the next turn.
// An interrupted turn has no result, so the result number alone would not distinguish the two
// turns.
func (r *Record) outdateStops() {
	for _, c := range r.Receipts {
		if c.Stop != 0 && !c.Done {
			r.conclude(c.ID, "that turn had ended, and the one that has begun since was not stopped")
		}
	}
}

// CheckMessage refuses a text that no session would take, so that a sender need not ask the host.
func CheckMessage(text string) error {
	switch {
	case len(text) > MaxMessage:
		return errors.New("a message can hold at most 64 KiB; put the rest in a file that the agent can read")
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return errors.New("the message is not UTF-8 text; convert it, for example with iconv")
	case strings.TrimSpace(text) == "":
		return errors.New("the message is empty; say what the agent should do")
	}
	return nil
}

// Do carries a request out. It waits a moment for the agent, unless a message has to queue anyway.
func (s Store) Do(ctx context.Context, q Request) (Response, error) {
	if q.Verb == See {
		return Response{}, s.see(ctx, q)
	}
	if q.Verb != Send && q.Verb != Stop || q.ID == "" || !wire.IsName(q.ID) {
		return Response{}, errors.New("the host's lacode does not know this request; run `lacode install` for it again")
	}
	repeated := false
	err := s.editInPassing(ctx, q.Session, func(r *Record) error {
		repeated = r.receipt(q.ID) != nil
		if repeated {
			return nil
		}
		return s.accept(r, q)
	})
	if errors.Is(err, errAtRest) {
		return Response{AtRest: true}, nil
	} else if err != nil {
		return Response{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, receiptPatience)
	defer cancel()
	response, err := s.awaitReceipt(ctx, q)
	if response.Position > 0 || repeated || err != nil {
		// The request's next step, which would sync, may not come soon. Sync now, or a power cut
		// would silently lose the message.
		s.sync(q.Session)
		_ = disk.Sync(s.messageFile(q.Session, q.ID))
	}
	response.Repeated = repeated
	return response, err
}

func (s Store) see(ctx context.Context, q Request) error {
	return s.edit(ctx, q.Session, leaveIt, func(r *Record) error {
		r.Unseen = r.Unseen && r.Result != q.Result
		return nil
	})
}

var errAtRest = errors.New("the session is not at work")

// accept adds a new request to the record.
func (s Store) accept(r *Record, q Request) error {
	switch {
	case r.Ended:
		return ErrGone
	case !slices.Contains(r.Verbs, q.Verb):
		return fmt.Errorf("this %s session takes no %q from lacode; do it in its terminal, and see `lacode doctor`", r.Agent, q.Verb)
	case !s.box(q.Session).Attended():
		return fmt.Errorf("%s is not listening to lacode just now, so nothing was sent; try again, or see `lacode doctor`", r.Agent)
	case q.Verb == Stop && r.atRest():
		return errAtRest
	}
	accepted := receipt{ID: q.ID, Stop: r.Result + 1}
	if q.Verb == Send {
		if err := s.queue(r, q); err != nil {
			return err
		}
		accepted.Stop = 0
	}
	r.Receipts = append(r.Receipts[max(0, len(r.Receipts)+1-maxReceipts):], accepted)
	return nil
}

func (s Store) queue(r *Record, q Request) error {
	if err := CheckMessage(q.Text); err != nil {
		return err
	}
	if r.queued() >= MaxQueued {
		return fmt.Errorf("%d messages are queued for this session already; wait until it has taken some", MaxQueued)
	}
	if err := disk.Replace(s.messageFile(r.ID(), q.ID), storedText{q.Text}); err != nil {
		return fmt.Errorf("the host cannot store the message, so nothing was sent: %w", err)
	}
	r.Messages = append(r.Messages, message{ID: q.ID, Queued: time.Now()})
	return nil
}

// awaitReceipt waits until the agent has taken or failed the request, or a message has to queue.
func (s Store) awaitReceipt(ctx context.Context, q Request) (Response, error) {
	changed := wait.NewSignal()
	defer s.Listen(changed)()
	for {
		r, err := s.Record(q.Session)
		if err != nil {
			return Response{}, err
		}
		if c := r.receipt(q.ID); c != nil && c.Error != "" {
			return Response{}, errors.New(c.Error)
		} else if c == nil || c.Done {
			return Response{}, nil
		}
		position := r.position(q.ID)
		mustQueue := position > 1 || position == 1 && (!r.atRest() || r.Messages[0].ID != q.ID)
		if mustQueue || ctx.Err() != nil && q.Verb == Send {
			return Response{Position: position}, nil
		}
		if ctx.Err() != nil {
			return Response{}, fmt.Errorf("%s has not confirmed the stop; `lacode ls` shows whether it still works", r.Agent)
		}
		changed.Wait(ctx, time.Second)
	}
}

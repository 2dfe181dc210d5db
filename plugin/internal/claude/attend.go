package claude

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lacode-dev/lacode/internal/adapter"
	"github.com/lacode-dev/lacode/internal/lines"
	"github.com/lacode-dev/lacode/internal/running"
	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/wait"
)

const (
	// attendPoll is how often the store is read in case its bell did not ring.
	// It is also the pause after an error.
	attendPoll = 5 * time.Second
	// peerProtocol is the one that lacode speaks on a session's socket.
	peerProtocol = 1
)

// An order is a line to the mod, lacode's JavaScript inside Claude Code
// (plugin/mod.mjs).
type order struct {
	ID      int    `json:"id"`
	Verb    string `json:"verb"`
	Session string `json:"session"`
	Text    string `json:"text,omitempty"`
}

// A report is a line from the mod: how an order went, or a call that is past its dialog.
type report struct {
	ID    int
	Error string
	// Missing means that Claude Code lacks the call, and AfterEsc that it takes no prompt from a mod until the user has typed one.
	Missing, AfterEsc bool

	Settled *call
	// At is in milliseconds since 1970.
	At int64
}

// An attendant is the mod's child. It serves each conversation of its Claude Code in turn.
type attendant struct {
	env     adapter.Env
	process running.Process
	file    statusFile
	orders  *json.Encoder
	results chan report
	// current is the conversation that is served now.
	current atomic.Pointer[session.Handle]

	// changed is poked after each change of any session.
	changed wait.Signal

	// The rest belongs to serve. lacking has the verbs whose calls have turned out to be missing.
	lastID  int
	lacking []string
}

// attend passes the user's messages and stops to the mod. It runs until the mod
// closes stdin, which also happens when Claude Code dies.
func attend(ctx context.Context, env adapter.Env, stdin io.Reader, stdout io.Writer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	a := &attendant{env: env, orders: json.NewEncoder(stdout), results: make(chan report, 16), changed: wait.NewSignal()}
	a.process, a.file = claudeOf(env)
	go func() {
		defer cancel()
		a.listen(ctx, bufio.NewReader(stdin))
	}()
	// Listening makes the store's folder, which must not come back after an uninstall.
	for !env.Tracker.Settings("").Enabled {
		if !wait.Sleep(ctx, attendPoll) {
			return nil
		}
	}
	defer env.Tracker.Store.Listen(a.changed)()
	for {
		r, found := a.awaitSession(ctx)
		if !found {
			return nil
		}
		if err := a.serve(ctx, r); err != nil {
			env.Log.Warn("cannot carry messages to Claude Code", "error", err)
			wait.Sleep(ctx, attendPoll)
		}
	}
}

// listen reads the mod's reports until its input ends.
func (a *attendant) listen(ctx context.Context, in *bufio.Reader) {
	for {
		line, err := lines.Read(in, maxEvent)
		if errors.Is(err, lines.ErrTooLong) {
			lines.Skip(in, err)
			continue
		} else if err != nil {
			return
		}
		var r report
		_ = json.Unmarshal(line, &r) // an empty report answers no order
		if h := a.current.Load(); r.Settled != nil && h != nil {
			settleCall(ctx, *h, *r.Settled, time.UnixMilli(r.At))
		} else if r.ID != 0 {
			select {
			case a.results <- r:
			default: // these are late ones, which nobody waits for
			}
		}
	}
}

// awaitSession waits until a hook has put a conversation of this Claude Code on the board.
func (a *attendant) awaitSession(ctx context.Context) (_ session.Record, found bool) {
	for ; ctx.Err() == nil; a.changed.Wait(ctx, attendPoll) {
		for _, r := range sessions(a.env.Tracker.Store) {
			if r.Process == a.process {
				return r, true
			}
		}
	}
	return session.Record{}, false
}

// serve attends one conversation until it ends, or until a verb has to be taken out of what it can do.
func (a *attendant) serve(ctx context.Context, r session.Record) error {
	ctx, leave := context.WithCancel(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer leave()
	h := a.env.Tracker.Session(session.Facts{Agent: name, Key: r.Key})
	a.current.Store(&h)
	// A session that is removed, as by /clear, cannot ring its own bell any more.
	watching.Go(func() {
		for a.changed.Wait(ctx, attendPoll) {
			if _, err := a.env.Tracker.Store.Record(h.ID()); errors.Is(err, session.ErrGone) {
				leave()
			}
		}
	})
	do := func(ctx context.Context, verb, text string) error {
		a.lastID++
		result, err := a.give(ctx, order{ID: a.lastID, Verb: verb, Session: r.Key, Text: text})
		switch {
		case err != nil || result.Error == "":
			return err
		case result.AfterEsc:
			return a.sendAsPeer(ctx, r.Key, text)
		case result.Missing:
			a.lacking = append(a.lacking, verb)
			leave()
			return errors.New("this release of Claude Code lacks the call for that; see `lacode doctor`")
		}
		return errors.New(result.Error)
	}
	var controls session.Controls
	if !slices.Contains(a.lacking, session.Send) {
		controls.Send = func(ctx context.Context, text string) error {
			if strings.HasPrefix(strings.TrimSpace(text), "/") {
				return errors.New("a text that begins with / would be a command; put a word before it")
			}
			return do(ctx, session.Send, text)
		}
	}
	if !slices.Contains(a.lacking, session.Stop) {
		controls.Stop = func(ctx context.Context) error { return do(ctx, session.Stop, "") }
	}
	return h.Attend(ctx, controls)
}

// give sends an order to the mod and waits for its report.
func (a *attendant) give(ctx context.Context, o order) (report, error) {
	if err := a.orders.Encode(o); err != nil {
		return report{}, err
	}
	for {
		select {
		case r := <-a.results:
			if r.ID == o.ID {
				return r, nil
			}
		case <-ctx.Done():
			return report{}, errors.New("it has not confirmed that, and may yet do it; look at its terminal")
		}
	}
}

// sendAsPeer sends a message through the socket that Claude Code has for its
// other sessions, which is the only way to reach it after Esc. The model is
// told that another session wrote the text.
func (a *attendant) sendAsPeer(ctx context.Context, key, text string) error {
	s, _ := a.file.read(key)
	if !s.takesPeers() {
		return errors.New("after Esc it takes only a prompt that is typed in its terminal")
	}
	socket, err := new(net.Dialer).DialContext(ctx, "unix", s.Socket)
	if err != nil {
		return err
	}
	deadline, _ := ctx.Deadline()
	_ = socket.SetDeadline(deadline)
	err = json.NewEncoder(socket).Encode(map[string]any{"type": "user", "message": map[string]string{"role": "user", "content": text}})
	return errors.Join(err, socket.Close())
}

func (s status) takesPeers() bool { return s.Socket != "" && s.Protocol == peerProtocol }

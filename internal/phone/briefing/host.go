package briefing

import (
	"context"
	"errors"
	"io"
	"reflect"
	"time"

	"github.com/lacode-dev/lacode/internal/config"
	"github.com/lacode-dev/lacode/internal/mute"
	"github.com/lacode-dev/lacode/internal/phone"
	"github.com/lacode-dev/lacode/internal/presence"
)

// A Host is the listening end, for one laptop.
type Host struct {
	Settings phone.Store
	Mutes    mute.Store
	Presence presence.Word
	// HasCommand reports whether this machine has a phone.command.
	HasCommand func() bool
	// SendTest sends one push.
	SendTest func(context.Context, phone.Settings) error
	// Changed is called after the settings, the mutes or the user's presence have changed.
	Changed func()
}

// Listen stores what the laptop says until ctx or the stream ends. It closes the stream.
func (h Host) Listen(ctx context.Context, stream io.ReadWriteCloser) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = stream.Close() })
	l := &hostConn{Host: h}
	heard, look := read[update](ctx, stream), time.NewTicker(recheckEvery)
	defer look.Stop()
	for said := l.state; ; said = l.state {
		select {
		case n, open := <-heard:
			if !open {
				return
			}
			l.hear(n)
		case err := <-l.test:
			l.state.Testing, l.state.TestProblem = false, text(err)
		case <-look.C:
		}
		l.store(ctx)
		if l.state == said {
			continue
		}
		if err := write(stream, l.state); err != nil {
			return
		}
	}
}

// Forget drops all that a laptop has said. It is for a laptop whose lacode has no phone support,
// and so could never turn the phone off.
func (h Host) Forget() error { return errors.Join(h.Settings.Remove(), h.Mutes.Replace(nil)) }

// A hostConn is the host's state for one connection.
type hostConn struct {
	Host
	// brief has its mutes by this machine's clock.
	brief  *brief
	stored bool
	state  confirmation
	// test gives the result of the newest test push.
	test chan error
}

func (l *hostConn) hear(n update) {
	now := time.Now()
	if n.Brief != nil {
		l.brief, l.stored = n.Brief, false
		for i, m := range l.brief.Mutes {
			if !m.Until.IsZero() {
				l.brief.Mutes[i].Until = now.Add(m.Until.Sub(l.brief.Now))
			}
		}
	}
	if n.Presence != "" {
		before := l.Presence.State(now)
		// A state that cannot be stored leaves the old one, which soon counts as unknown.
		if err := l.Presence.Hear(n.Presence, now); err == nil && before != n.Presence.Clean() {
			l.Changed()
		}
	}
}

// store writes the brief if it is new, or failed last time, or if phone.command has come or gone.
func (l *hostConn) store(ctx context.Context) {
	command := l.HasCommand()
	if l.brief == nil || l.stored && command == l.state.Command {
		return
	}
	l.state.Number, l.state.Command = l.brief.Number, command
	err := errors.Join(l.Mutes.Replace(l.brief.Mutes), l.storeSettings(ctx))
	l.stored, l.state.Problem = err == nil, text(err)
	l.Changed()
}

// storeSettings checks and stores the brief's settings, and starts a test push after a new setup.
func (l *hostConn) storeSettings(ctx context.Context) error {
	settings, before := l.brief.Settings, l.Settings.Load(config.Default().Phone)
	if settings == nil {
		return nil
	}
	if settings.Run != before.Run {
		l.test, l.state.Testing, l.state.TestProblem = nil, false, ""
	}
	if settings.Server == "" && !l.state.Command {
		return l.Settings.Remove()
	}
	err := settings.Check()
	if err == nil && !reflect.DeepEqual(*settings, before) {
		err = l.Settings.Save(*settings)
	}
	if err != nil {
		// The older settings may allow what the user has just taken back.
		_ = l.Settings.Remove()
		return err
	}
	if settings.Server != "" && settings.Run != before.Run {
		result := make(chan error, 1)
		l.test, l.state.Testing = result, true
		go func() { result <- l.SendTest(ctx, *settings) }()
	}
	return nil
}

func text(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

package briefing

import (
	"context"
	"io"
	"time"

	"github.com/lacode-dev/lacode/internal/mute"
	"github.com/lacode-dev/lacode/internal/phone"
	"github.com/lacode-dev/lacode/internal/presence"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
)

// A Laptop is the telling end, for one host.
type Laptop struct {
	// Settings and Mutes return those of that host alone.
	Settings func() (phone.Settings, error)
	Mutes    func() mute.List
	// Sensor is read only while the host has a way to the phone.
	Sensor presence.Sensor
	// Changed is poked when one of those three may have changed.
	Changed wait.Signal
	Receipt ReceiptFile
}

// Tell keeps the host informed until ctx or the stream ends. It closes the stream.
func (l Laptop) Tell(ctx context.Context, stream io.ReadWriteCloser) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = stream.Close() })
	defer l.Sensor.Close()
	t := &laptopConn{Laptop: l, stream: stream, receipt: l.Receipt.Load()}
	confirmations := read[confirmation](ctx, stream)
	for due := true; ; {
		if due {
			if err := t.tellBrief(); err != nil {
				return
			}
			if err := t.tellPresence(ctx); err != nil {
				return
			}
		}
		// With no phone, only a bell wakes this loop.
		var look <-chan time.Time
		if t.receipt.Rings() || t.presence != "" {
			look = time.After(lookEvery)
		}
		select {
		case c, open := <-confirmations:
			if !open {
				return
			}
			t.hear(c)
			// A host's reply can start the reading of the sensor, but cannot make it more frequent.
			due = t.receipt.Rings() && t.presence == ""
		case <-l.Changed:
			due = true
		case <-look:
			due = true
		}
	}
}

// A laptopConn is the laptop's state for one connection.
type laptopConn struct {
	Laptop
	stream  io.Writer
	receipt Receipt

	// number and sum identify the last brief and its content. promised is the receipt to keep once
	// the host confirms it.
	number   int
	sum      string
	promised Receipt

	presence   presence.State
	presenceAt time.Time
}

func (t *laptopConn) keep(receipt Receipt) {
	if receipt != t.receipt {
		t.receipt = receipt
		t.Receipt.Save(receipt)
	}
}

// tellBrief sends the settings and the mutes, if they have changed.
func (t *laptopConn) tellBrief() error {
	b := brief{Mutes: t.Mutes()}
	settings, err := t.Settings()
	if err == nil {
		b.Settings = &settings
	}
	content := sum(b)
	if content == t.sum {
		return nil
	}
	t.number, t.sum = t.number+1, content
	t.promised = Receipt{Settings: t.receipt.Settings, MayRing: t.receipt.MayRing, Mutes: mutesSum(b.Mutes)}
	if b.Settings != nil {
		t.promised.Settings, t.promised.MayRing = settingsSum(settings), settings.Server != ""
	}
	// This is on record before the token leaves, since the confirmation may be lost.
	sent := t.receipt
	sent.MayRing, sent.TooOld = sent.MayRing || t.promised.MayRing, false
	t.keep(sent)
	b.Number, b.Now = t.number, time.Now()
	return write(t.stream, update{Brief: &b})
}

// tellPresence sends a state that has changed, and repeats one that has not, so that the host can tell when it is old.
func (t *laptopConn) tellPresence(ctx context.Context) error {
	if !t.receipt.Rings() {
		t.Sensor.Close()
		t.presence = ""
		return nil
	}
	state := t.Sensor.Read(ctx).State()
	if state == t.presence && time.Since(t.presenceAt) < presence.RepeatEvery {
		return nil
	}
	t.presence, t.presenceAt = state, time.Now()
	return write(t.stream, update{Presence: state})
}

// hear updates the receipt from the host's confirmation of the last brief. A host can affect only
// its own receipt.
func (t *laptopConn) hear(c confirmation) {
	if c.Number != t.number {
		return
	}
	receipt := t.promised
	if c.Problem != "" {
		receipt = t.receipt
		receipt.Refused = t.promised.Settings
	}
	clean := func(text string) string { return wire.Cut(wire.CleanLine(text), maxProblem) }
	receipt.Command, receipt.Problem, receipt.Testing, receipt.TestProblem = c.Command, clean(c.Problem), c.Testing, clean(c.TestProblem)
	t.keep(receipt)
}

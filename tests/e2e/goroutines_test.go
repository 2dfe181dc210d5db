package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/internal/sshkey"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/receiver"
	"github.com/lacode-dev/lacode/relay"
	"github.com/lacode-dev/lacode/tunnel"
)

// BenchmarkGoroutines is the soak with both ends of 50 links in this process,
// where goroutines can be counted. Each round also has prompts, and ends by cutting every link.
func BenchmarkGoroutines(b *testing.B) {
	dir := b.TempDir()
	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithTimeout(b.Context(), 15*time.Minute)
	defer stop()
	inbox := receiver.Receiver{Dir: filepath.Join(dir, "inbox"), Desktop: clickingDesktop{}, Burst: 20}
	var links []*localLink
	for i := range 50 {
		link, err := newLocalLink(filepath.Join(dir, fmt.Sprint(i)), inbox)
		if err != nil {
			b.Fatal(err)
		}
		running.Go(func() { link.run(ctx) })
		links = append(links, link)
	}
	var goroutines, heap [5]float64
	for round := range 5 {
		var rounds sync.WaitGroup
		for _, link := range links {
			rounds.Go(func() {
				if err := link.round(ctx, 400); err != nil {
					b.Error(err)
				}
			})
		}
		rounds.Wait()
		time.Sleep(3 * time.Second) // the links come back, and fall idle
		runtime.GC()
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		goroutines[round], heap[round] = float64(runtime.NumGoroutine()), float64(memory.HeapAlloc)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(goroutines[4]/50, "goroutines/link")
	for unit, growth := range map[string]float64{"goroutine-growth": goroutines[4] / goroutines[1], "heap-growth": heap[4] / heap[1]} {
		if b.ReportMetric(growth, unit); growth > 1.1 {
			b.Errorf("%s is %.3g: goroutines %v, heap %v", unit, growth, goroutines, heap)
		}
	}
}

type clickingDesktop struct{}

func (clickingDesktop) Show(context.Context, receiver.Popup) (string, error) { return "", nil }

func (clickingDesktop) Hold(ctx context.Context, _ receiver.Popup, shown func(error), pressed func(int)) {
	shown(nil)
	pressed(0)
	<-ctx.Done()
}

type localLink struct {
	outbox relay.Outbox
	near   tunnel.Near
	lines  chan net.Conn
	life   context.Context
}

func newLocalLink(dir string, inbox receiver.Receiver) (*localLink, error) {
	key, _, err := sshkey.New()
	if err != nil {
		return nil, err
	}
	keys := dir + ".keys"
	authorized, err := relay.AuthorizedLine("/lacode", filepath.Base(dir), key.PublicKey())
	l := &localLink{outbox: relay.Outbox{Dir: dir}, lines: make(chan net.Conn, 10)}
	l.near = tunnel.Near{Serve: relay.NewServer(key, keys, inbox.Serve).Serve, Report: func(tunnel.State) {}}
	l.near.Dial = func(context.Context) (io.ReadWriteCloser, error) {
		near, line := net.Pipe()
		l.lines <- line
		go func() {
			ctx, far, err := tunnel.NewFar(l.life, line)
			if err != nil {
				return
			}
			client := relay.NewClient(far.Open, "me", key, key.PublicKey())
			go client.Keep(ctx, func(error) {})
			_ = relay.Courier{Outbox: l.outbox, Transport: client.Run}.Run(ctx)
		}()
		return near, nil
	}
	return l, errors.Join(err, os.WriteFile(keys, []byte(authorized), 0o600))
}

func (l *localLink) run(ctx context.Context) {
	l.life = ctx
	l.near.Run(ctx)
}

func (l *localLink) round(ctx context.Context, notices int) error {
	sender := l.outbox.Sender()
	for range notices {
		if err := sender.Send(ctx, relay.Notice{Title: "soak"}); err != nil {
			return err
		}
	}
	return errors.Join(
		sender.Ask(ctx, relay.Notice{Choices: []relay.Choice{{Key: "a"}, {Key: "b"}}}, func(string) error { return nil }),
		wait.Until(ctx, func() bool { return l.outbox.Len() == 0 }),
		(<-l.lines).Close())
}

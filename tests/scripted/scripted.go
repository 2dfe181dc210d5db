// Package scripted is the bookkeeping that the scripted models share, whichever API they speak.
// The zero value of each type is ready for use, and safe for concurrent use.
package scripted

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"sync"
	"testing"
)

// Serve serves on loopback until the test ends, and returns the URL.
func Serve(t testing.TB, model http.Handler) string {
	server := httptest.NewServer(model)
	t.Cleanup(func() {
		server.CloseClientConnections() // some answers never end
		server.Close()
	})
	return server.URL
}

// Cues are words that are short enough to type, each of which stands for some steps of a model.
type Cues[Step any] struct {
	mu    sync.Mutex
	steps map[string][]Step
}

var cueWord = regexp.MustCompile(`cue\d{4}`)

// Cue gives a new word that stands for these steps.
func (c *Cues[Step]) Cue(steps ...Step) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.steps == nil {
		c.steps = map[string][]Step{}
	}
	word := fmt.Sprintf("cue%04d", len(c.steps))
	c.steps[word] = steps
	return word
}

// StepsIn gives the steps of the first cue in a text, or none.
func (c *Cues[Step]) StepsIn(text string) []Step {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.steps[cueWord.FindString(text)]
}

// Gates hold a model's answers back until the test is ready for them.
type Gates struct {
	mu    sync.Mutex
	gates map[string]chan struct{}
}

// Open releases the answers behind a gate, now and later.
func (g *Gates) Open(name string) { close(g.gate(name)) }

// Pass waits until a gate is open, and is false if ctx ends first. The gate with no name is always open.
func (g *Gates) Pass(ctx context.Context, name string) bool {
	if name == "" {
		return true
	}
	select {
	case <-g.gate(name):
		return true
	case <-ctx.Done():
		return false
	}
}

func (g *Gates) gate(name string) chan struct{} {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.gates == nil {
		g.gates = map[string]chan struct{}{}
	}
	if g.gates[name] == nil {
		g.gates[name] = make(chan struct{})
	}
	return g.gates[name]
}

// A Log keeps the requests that a model has had.
type Log[Request any] struct {
	mu       sync.Mutex
	requests []Request
}

// Record adds a request.
func (l *Log[Request]) Record(request Request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.requests = append(l.requests, request)
}

// Requests is the log so far, oldest first.
func (l *Log[Request]) Requests() []Request {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.requests)
}

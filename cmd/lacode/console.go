package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"
)

// readingTime is how long the keyboard must have been quiet after a new text before it is listened to.
const readingTime = 500 * time.Millisecond

// A console asks questions at the terminal, and takes only what was typed after each was shown.
//
// It keeps the terminal raw, since a cooked one holds on to half a line that was typed ahead.
type console struct {
	restore *term.State
	// typed is closed at the end of stdin.
	typed chan []byte
}

func openConsole() (*console, error) {
	restore, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return nil, fmt.Errorf("cannot read keys from the terminal: %w", err)
	}
	c := &console{restore: restore, typed: make(chan []byte)}
	go func() {
		defer close(c.typed)
		for {
			keys := make([]byte, 128)
			count, err := os.Stdin.Read(keys)
			if err != nil {
				return
			}
			c.typed <- keys[:count]
		}
	}()
	return c, nil
}

func (c *console) close() { _ = term.Restore(int(os.Stdin.Fd()), c.restore) }

// Write prints text, with the line ends that a raw terminal needs.
func (c *console) Write(text []byte) (int, error) {
	_, err := os.Stdout.Write(bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n")))
	return len(text), err
}

// readLine shows its prompt once the keyboard is quiet, and reads one line. Ctrl-C and Ctrl-D are io.EOF.
func (c *console) readLine(ctx context.Context, prompt string) (string, error) {
	if err := c.discardTypeAhead(ctx); err != nil {
		return "", err
	}
	// A new editor for each line drops whatever came after the last line's Enter.
	editor := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{&keyReader{ctx: ctx, typed: c.typed}, os.Stdout}, prompt)
	if width, height, err := term.GetSize(int(os.Stdout.Fd())); err == nil && width > 0 {
		_ = editor.SetSize(width, height)
	}
	text, err := editor.ReadLine()
	if err != nil {
		fmt.Fprintln(c)
	}
	return text, err
}

func (c *console) discardTypeAhead(ctx context.Context) error {
	const interrupt = 3
	for discarded := false; ; discarded = true {
		quiet, cancel := context.WithTimeout(ctx, readingTime)
		keys, err := (&keyReader{ctx: quiet, typed: c.typed}).next()
		cancel()
		switch {
		case errors.Is(err, context.DeadlineExceeded):
			if discarded {
				fmt.Fprintln(c, "What you typed before this question was ignored.")
			}
			return nil
		case err != nil:
			return err
		case bytes.IndexByte(keys, interrupt) >= 0:
			return io.EOF
		}
	}
}

// A keyReader reads keys until its context ends.
type keyReader struct {
	ctx   context.Context
	typed <-chan []byte
	rest  []byte
}

func (r *keyReader) next() ([]byte, error) {
	select {
	case keys, open := <-r.typed:
		if !open {
			return nil, io.EOF
		}
		return keys, nil
	case <-r.ctx.Done():
		return nil, context.Cause(r.ctx)
	}
}

func (r *keyReader) Read(buffer []byte) (count int, err error) {
	if len(r.rest) == 0 {
		r.rest, err = r.next()
	}
	count = copy(buffer, r.rest)
	r.rest = r.rest[count:]
	return count, err
}

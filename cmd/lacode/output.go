package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/lacode-dev/lacode/internal/wire"
)

// warn prints an error or a warning. A message that quotes another program's words
// would end in a colon if that program said nothing, so such a colon is dropped.
func warn(message string) {
	fmt.Fprintln(os.Stderr, "lacode:", strings.TrimRight(wire.CleanLine(message), ": "))
}

func printJSON(out io.Writer, value any) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

func newTable(out io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(out, 0, 0, 2, ' ', 0) }

// printer prints each line of a command's progress.
func printer(out io.Writer) func(string) {
	return func(line string) { fmt.Fprintln(out, wire.CleanLine(line)) }
}

// interruptibly lets Ctrl-C end a read of stdin, which no context can.
func interruptibly(ctx context.Context, read func() ([]byte, error)) ([]byte, error) {
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return data, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// listOf joins words as a sentence would: "a", "a and b", or "a, b and c".
func listOf(words []string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " and " + words[len(words)-1]
}

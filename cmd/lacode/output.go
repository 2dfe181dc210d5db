package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"text/tabwriter"

	"github.com/lacode-dev/lacode/internal/wire"
)

func warn(message string) { fmt.Fprintln(os.Stderr, "lacode:", wire.CleanLine(message)) }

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

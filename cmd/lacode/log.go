package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lacode-dev/lacode/cmd/lacode/internal/app"
	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/receiver"
)

// A body is shortened to this many lines and bytes.
const shortLines, shortBytes = 5, 400

func logCommand() *cobra.Command {
	var asJSON, full, endings bool
	var query receiver.Query
	cmd := &cobra.Command{
		Use:   "log",
		Short: "Print the notices that arrived, and how each prompt ended",
		Example: `  lacode log --host devbox --kind error,permission
  lacode log -n 1 --full`,
		Args: argsOfUse,
		RunE: run(func(cmd *cobra.Command, a *app.App, _ []string) error {
			if query.Last < 0 {
				return misuse{errors.New("-n needs a count, or 0 for all")}
			}
			out, printed := bufio.NewWriter(cmd.OutOrStdout()), false
			printWith := func(asText func(receiver.Entry)) func(receiver.Entry) error {
				return func(e receiver.Entry) (err error) {
					printed = true
					if asJSON {
						err = printJSON(out, e)
					} else {
						asText(e)
					}
					if query.Follow && err == nil {
						err = out.Flush()
					}
					return err
				}
			}
			// To a program that reads 0.1.0's JSON, each line is a new notice.
			if !asJSON || endings {
				query.Ended = printWith(func(e receiver.Entry) { printLateEnding(out, e, full) })
			}
			// The log also has hosts that are no longer linked, so a name is wrong only if nothing has it.
			unknownHost := a.CheckHost(query.Host)
			if unknownHost != nil && query.Follow {
				warn(unknownHost.Error())
			}
			err := a.Inbox().SearchLog(cmd.Context(), query, printWith(func(e receiver.Entry) { printEntry(out, e, full) }))
			if !printed && !query.Follow {
				err = cmp.Or(err, unknownHost)
			}
			return errors.Join(err, out.Flush())
		}),
	}
	flags := cmd.Flags()
	flags.BoolVar(&asJSON, "json", false, "print one JSON object a line")
	flags.IntVarP(&query.Last, "lines", "n", 20, "print the last `N` notices that match; 0 is all")
	flags.BoolVarP(&query.Follow, "follow", "f", false, "go on printing new notices")
	flags.StringVar(&query.Host, "host", "", "print only the notices of the host `NAME`")
	flags.StringSliceVar(&query.Kinds, "kind", nil, "print only the notices of this `KIND`, or of several with commas between them")
	flags.BoolVar(&full, "full", false, "print long texts whole")
	flags.BoolVar(&endings, "endings", false, "with --json -f, also print a line when a prompt ends")
	kinds := []string{wire.KindDone, wire.KindError, wire.KindLimit, wire.KindQuestion, wire.KindPermission, wire.KindNotice}
	_ = cmd.RegisterFlagCompletionFunc("kind", cobra.FixedCompletions(kinds, cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.RegisterFlagCompletionFunc("host", complete(completeAnyHost))
	return cmd
}

// printEntry prints one notice of the log. It indents the sender's text, so that this cannot pass for one of lacode's own lines.
func printEntry(out io.Writer, e receiver.Entry, full bool) {
	heading := logHeading(e)
	if e.Age > 0 {
		heading += fmt.Sprintf("  (sent %s, queued for %s)", timeNear(e.Sent, e.Time), e.Queued())
	}
	if e.NoPopup != "" {
		heading += "  (" + e.NoPopup + ")"
	}
	fmt.Fprintln(out, wire.CleanLine(heading))
	body := shorten(e.Body, full)
	printIndented(out, source(wire.Notice{Agent: e.Agent, Session: e.Session, Place: e.Place}), body, e.Setback, strings.Join(e.Replaced, "\n"))
	if body != e.Body {
		fmt.Fprintln(out, "  (shortened; --full prints it whole)")
	}
	if e.Ended != nil {
		fmt.Fprintf(out, "  → %s  %s\n", timeNear(e.Ended.Time, e.Time), endingWords(*e.Ended, full))
	}
}

// printLateEnding prints how a prompt ended, if that happens after the prompt itself was printed.
func printLateEnding(out io.Writer, e receiver.Entry, full bool) {
	fmt.Fprintf(out, "%s\n  → %s\n", wire.CleanLine(logHeading(e)), endingWords(*e.Ended, full))
}

func logHeading(e receiver.Entry) string {
	return fmt.Sprintf("%s  [%s] %s", e.Time.Local().Format(time.DateTime), e.Host, e.Title)
}

// source names the agent, the place and the session, as far as the notice has them.
func source(n wire.Notice) string {
	if n.Session == "" {
		return n.Source()
	}
	return strings.TrimPrefix(n.Source()+" · session "+n.Session, " · ")
}

// timeNear formats a time, and leaves the date out if it is that of other.
func timeNear(t, other time.Time) string {
	return strings.TrimPrefix(t.Local().Format(time.DateTime), other.Local().Format(time.DateOnly)+" ")
}

func shorten(text string, full bool) string {
	if full {
		return text
	}
	if lines := strings.SplitN(strings.TrimRight(text, "\n"), "\n", shortLines+1); len(lines) > shortLines {
		text = strings.Join(lines[:shortLines], "\n") + " …"
	}
	return wire.Cut(text, shortBytes)
}

func endingWords(e receiver.Ending, full bool) string {
	answer := "answered"
	if e.Choice != "" {
		answer += " “" + shorten(cmp.Or(e.Label, e.Choice), full) + "”"
	}
	answer += map[string]string{
		receiver.InPopup:       " in the popup",
		receiver.InTerminal:    " in a terminal here",
		receiver.OnHost:        " in a terminal on the host",
		receiver.OnOtherLaptop: " on another laptop",
		receiver.OnPhone:       " on the phone",
	}[e.Where]
	if e.Reason != "" {
		answer += ", with the reason “" + shorten(e.Reason, full) + "”"
	}
	words := map[string]string{
		receiver.Answered:    answer,
		receiver.Withdrawn:   "withdrawn: its asker ended, or was answered directly",
		receiver.TooLate:     "too late: " + answer + ", but it had been withdrawn",
		receiver.Undelivered: answer + ", but that did not reach the agent",
	}[e.How]
	return wire.CleanLine(cmp.Or(words, e.How))
}

// printIndented prints a sender's texts indented, so that they cannot pass for lacode's own lines.
func printIndented(out io.Writer, texts ...string) {
	for _, text := range texts {
		for line := range strings.Lines(wire.Clean(text)) {
			fmt.Fprintln(out, "    "+strings.TrimSuffix(line, "\n"))
		}
	}
}

package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lacode-dev/lacode/cmd/lacode/internal/app"
	"github.com/lacode-dev/lacode/internal/session"
)

func lsCommand() *cobra.Command {
	var asJSON, bar, follow bool
	var host string
	cmd := &cobra.Command{
		Use:   "ls",
		Short: "List every session, those that need you first",
		Long: `List every session, those that need you first.

A * marks a result that you have not seen yet. "stale" means that the host's link
is down, so the row is the last that the laptop heard.`,
		Example: `  lacode ls --host devbox
  lacode ls --bar -f`,
		Args: argsOfUse,
		RunE: run(func(cmd *cobra.Command, a *app.App, _ []string) error {
			if follow && !bar {
				return misuse{errors.New("-f goes with --bar; for a live list, run `lacode board`")}
			}
			if err := a.CheckHost(host); err != nil {
				return err
			}
			if follow {
				return followBar(cmd.Context(), cmd.OutOrStdout(), a, host)
			}
			a.ResumeWatch()
			overview, err := a.Overview()
			overview = overview.Of(host)
			out := bufio.NewWriter(cmd.OutOrStdout())
			switch {
			case asJSON:
				err = cmp.Or(printJSON(out, listing(overview)), err)
			case !bar:
				printSessions(out, overview, terminalWidth(cmd.OutOrStdout()))
			case overview.Summary() != "":
				fmt.Fprintln(out, overview.Summary())
			}
			return cmp.Or(out.Flush(), err)
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	cmd.Flags().BoolVar(&bar, "bar", false, "print one line of counts for a status bar, or nothing")
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "with --bar, print a new line at each change")
	cmd.Flags().StringVar(&host, "host", "", "list only the sessions of `HOST`")
	cmd.PreRunE = onlyOneOf("json", "bar")
	_ = cmd.RegisterFlagCompletionFunc("host", complete(completeHost))
	return cmd
}

// followBar prints the counts again at each change. With no sessions it prints an empty line, which clears a status bar.
func followBar(ctx context.Context, out io.Writer, a *app.App, host string) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	printed := ""
	a.OnChange(ctx, func() {
		overview, _ := a.Overview() // a bar has no room for the cause, which `lacode ls` gives
		if line := overview.Of(host).Summary() + "\n"; line != printed {
			printed = line
			_, err = io.WriteString(out, line)
			if err != nil {
				cancel()
			}
		}
	})
	return err
}

// A listedSession is one of those that `lacode ls --json` prints.
type listedSession struct {
	ID      string        `json:"id"`
	Host    string        `json:"host"`
	Agent   string        `json:"agent"`
	Title   string        `json:"title"`
	Project string        `json:"project"`
	Branch  string        `json:"branch"`
	Pane    string        `json:"pane"`
	State   session.State `json:"state"`
	Since   time.Time     `json:"since"`
	Unseen  bool          `json:"unseen"`
	Stale   bool          `json:"stale"`
	Text    string        `json:"text"`
	Prompts []string      `json:"prompts"`
	Queued  int           `json:"queued"`
	Can     []string      `json:"can"`
}

func listing(o app.Overview) map[string][]listedSession {
	sessions := make([]listedSession, 0, len(o.Sessions))
	for _, s := range o.Sessions {
		prompts := []string{}
		for _, p := range s.Prompts {
			prompts = append(prompts, p.ID)
		}
		sessions = append(sessions, listedSession{
			ID: s.ID, Host: s.Host, Agent: s.Agent, Title: s.Title, Project: s.Project, Branch: s.Branch, Pane: s.Pane,
			State: s.State, Since: s.Since.Truncate(time.Second), Unseen: s.Unseen, Stale: s.Stale, Text: s.Text,
			Prompts: prompts, Queued: s.Queued, Can: append([]string{}, s.Can...),
		})
	}
	return map[string][]listedSession{"sessions": sessions}
}

// printSessions prints the table of `ls`. It cuts its rows at width, unless that is 0.
func printSessions(out io.Writer, o app.Overview, width int) {
	rows := [][]string{{"ID", "STATE", "FOR", "HOST", "AGENT", "PROJECT", "PANE", "TITLE"}}
	for _, s := range o.Sessions {
		project := session.Session{Project: s.Project, Branch: s.Branch}.Place()
		about := strings.Join(slices.DeleteFunc([]string{s.Title, s.Text}, func(text string) bool { return text == "" }), ": ")
		rows = append(rows, []string{s.ID, stateWords(s), session.Age(time.Since(s.Since)), s.Host, s.Agent, project, s.Pane, about})
	}
	if len(o.Sessions) == 0 {
		fmt.Fprintln(out, "No sessions. Each agent that you start after `lacode install` is listed here.")
	} else {
		printColumns(out, rows, width)
	}
	for _, p := range o.Loose {
		fmt.Fprintf(out, "Waiting: [%s] %s  (lacode answer %s)\n", p.Host, p.Title, p.ID)
	}
	for _, host := range o.Hosts {
		if host.Problem != "" {
			fmt.Fprintf(out, "%s: %s\n", host.Name, host.Problem)
		}
	}
}

func stateWords(s app.Session) string {
	words := string(s.State)
	if s.Unseen {
		words += "*"
	}
	if s.Queued > 0 {
		words += fmt.Sprintf(", %d queued", s.Queued)
	}
	if s.Stale {
		words += ", stale"
	}
	return words
}

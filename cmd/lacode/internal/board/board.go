// Package board is `lacode board`: every session, live, in a terminal.
//
// It approves commands from a list that changes by itself, so three rules hold throughout.
// A dialog is bound to the session or the prompt's text that it was opened for. Keys that
// act are held back while the user cannot yet know what they would act on (guard.go). And
// a choice that grants needs the whole request to have been drawn (pane.go).
//
// It does not import Bubbles: its text fields search PATH for clipboard programs at the
// start of every lacode, which includes each `notify` and `hook`.
package board

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"github.com/lacode-dev/lacode/cmd/lacode/internal/app"
	"github.com/lacode-dev/lacode/internal/mute"
	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/wait"
)

// A source is what the board needs of [app.App].
type source interface {
	Overview() (app.Overview, error)
	Reply(app.Session) string
	MarkRead(...app.Prompt)
	Answer(ctx context.Context, p app.Prompt, words []string, reason string) error
	Send(ctx context.Context, s app.Session, text string) (session.Response, error)
	Stop(context.Context, app.Session) (session.Response, error)
	See(context.Context, app.Session)
	Jump(context.Context, app.Session) (app.Jumped, error)
	Mutes() mute.List
	Mute(mute.Scope, time.Duration) error
	Unmute(mute.Scope) error
}

const (
	// framesPerSecond keeps a change from waiting long for its frame. Bubble Tea stops its
	// ticker half a second after the last message, so an idle board must get few of those.
	framesPerSecond = 120
	// ageEvery is how often a board on which nothing else changes redraws its ages.
	ageEvery = 30 * time.Second
	// promptPoll is how soon the board looks again for a prompt, which travels apart from its session.
	promptPoll = 50 * time.Millisecond
	// restFactor makes the board pause for this many times as long as a
	// snapshot took, so that busy hosts cannot use a whole core.
	restFactor = 3
)

// Run shows the board on the terminal until the user quits or ctx ends.
// It then prints to out any message that was typed and not sent.
func Run(ctx context.Context, a *app.App, out io.Writer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	changed := wait.NewSignal()
	m := newModel(ctx, a, changed.Poke)
	options := []tea.ProgramOption{tea.WithContext(ctx), tea.WithoutSignalHandler(), tea.WithOutput(out), tea.WithFPS(framesPerSecond)}
	// Bubble Tea honours only the values of NO_COLOR that spell "true".
	if a.Getenv("NO_COLOR") != "" {
		options = append(options, tea.WithColorProfile(colorprofile.ASCII))
	}
	program := tea.NewProgram(m, options...)
	listening := make(chan struct{})
	go func() {
		defer close(listening)
		a.OnChange(ctx, changed.Poke)
	}()
	go follow(ctx, a, changed, program.Send)
	_, err := program.Run()
	if ctx.Err() != nil && !errors.Is(err, tea.ErrProgramPanic) {
		err = nil
	}
	cancel()
	<-listening
	m.printUnsent(out)
	return err
}

// follow takes a snapshot at each poke, and passes on those that would change the screen.
func follow(ctx context.Context, src source, changed wait.Signal, send func(tea.Msg)) {
	var last snapshot
	for pause := ageEvery; changed.Wait(ctx, pause); {
		next := takeSnapshot(src, time.Now())
		took := time.Since(next.taken)
		if !next.equal(last) || next.taken.Sub(last.taken) >= ageEvery {
			last = next
			send(next)
		}
		pause = ageEvery
		if next.expectsPrompt() {
			pause = promptPoll
		}
		wait.Sleep(ctx, min(restFactor*took, time.Second))
	}
}

// Print draws the board once, as text of the given width that stays in the terminal.
func Print(a *app.App, out io.Writer, environ []string, width, height int) error {
	m := newModel(context.Background(), a, func() {})
	m.Update(tea.WindowSizeMsg{Width: width, Height: height})
	m.Update(takeSnapshot(a, time.Now()))
	coloured := colorprofile.NewWriter(out, environ)
	if a.Getenv("NO_COLOR") != "" {
		coloured.Profile = min(coloured.Profile, colorprofile.ASCII)
	}
	var err error
	for line := range strings.SplitSeq(m.View().Content, "\n") {
		_, err = fmt.Fprintln(coloured, strings.TrimRight(line, " "))
	}
	return err
}

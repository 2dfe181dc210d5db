package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/lacode-dev/lacode/cmd/lacode/internal/app"
	"github.com/lacode-dev/lacode/internal/jump/window"
	"github.com/lacode-dev/lacode/internal/session"
)

func jumpCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "jump ID",
		Short: "Go to a session's tmux pane, and raise its terminal",
		Long: `Go to a session's tmux pane, and raise its terminal.

If you have no tmux client attached there, jump attaches one in this terminal.
Without a terminal, as from a key of your desktop's, it opens one.`,
		Example:           "  lacode jump k3x",
		Args:              argsOfUse,
		ValidArgsFunction: complete(completeSession(session.Jump)),
		RunE: run(func(cmd *cobra.Command, a *app.App, args []string) error {
			s, err := a.Session(args[0])
			if err != nil {
				return err
			}
			jumped, err := a.Jump(cmd.Context(), s)
			switch {
			case err != nil:
				return err
			case jumped.Attach != nil && term.IsTerminal(int(os.Stdin.Fd())):
				return become(jumped.Attach)
			case jumped.Attach != nil:
				err = a.OpenTerminal(cmd.Context(), jumped)
			}
			if err == nil {
				printer(cmd.OutOrStdout())(jumped.Words)
			}
			return err
		}),
	}
}

// become replaces this process with a command. It returns only if that fails.
func become(cmd *exec.Cmd) error {
	if cmd.Err != nil {
		return cmd.Err
	}
	return fmt.Errorf("cannot run %s: %w", cmd.Args[0], syscall.Exec(cmd.Path, cmd.Args, cmd.Environ()))
}

// attachCommand finishes a jump that found no tmux client.
func attachCommand() *cobra.Command {
	var host, laptop string
	var inWindow bool
	cmd := &cobra.Command{
		Use:    "attach",
		Hidden: true,
		Args:   argsOfUse,
		RunE: run(func(cmd *cobra.Command, a *app.App, _ []string) (err error) {
			var attach *exec.Cmd
			if host != "" {
				attach, err = a.AttachOver(cmd.Context(), host, inWindow)
			} else {
				attach, err = a.AttachHere(cmd.Context(), laptop)
			}
			if inWindow {
				return runInWindow(cmd, attach, err)
			}
			if err != nil {
				return err
			}
			return become(attach)
		}),
	}
	cmd.Flags().StringVar(&host, "host", "", "attach over ssh to the host of this `NAME`")
	cmd.Flags().StringVar(&laptop, "laptop", "", "the `ID` of the laptop whose jump it was")
	cmd.Flags().BoolVar(&inWindow, "window", false, "the terminal closes when this ends")
	return cmd
}

// runInWindow runs the attach command in a terminal that lacode opened. After a failure it waits for Enter, so that the user can read the cause.
func runInWindow(cmd *cobra.Command, attach *exec.Cmd, err error) error {
	if err == nil {
		attach.Stdin, attach.Stdout, attach.Stderr = os.Stdin, os.Stdout, os.Stderr
		err = attach.Run()
	}
	if err == nil {
		return nil
	}
	warn(fmt.Sprintf("not attached (%v); press Enter to close this window", err))
	_, _ = interruptibly(cmd.Context(), func() ([]byte, error) { return bufio.NewReader(os.Stdin).ReadBytes('\n') })
	return nil
}

// raiseCommand is what a jump runs with the environment of the terminal that it
// wants raised. It says on stdout what the user should know, also when it fails.
func raiseCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "raise PID HINT",
		Hidden: true,
		Args:   argsOfUse,
		RunE: func(cmd *cobra.Command, args []string) error {
			pid, err := strconv.Atoi(args[0])
			if err != nil {
				return err
			}
			sure, err := window.Raise(cmd.Context(), pid, args[1])
			if err != nil {
				fmt.Fprintln(cmd.OutOrStdout(), err)
				return failure{err}
			}
			if !sure {
				fmt.Fprintln(cmd.OutOrStdout(), "Its terminal has several windows, so it may be in another than the one that was raised.")
			}
			return nil
		},
	}
}

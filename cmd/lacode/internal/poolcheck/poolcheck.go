// Package poolcheck runs one agent for `lacode pool check`, and passes on what its plugin finds.
package poolcheck

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/slotcheck"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
)

// patience is how long an agent may take from its start, or from one result, to the next.
// It covers a slow start and the shim's own limit for one trial.
const patience = 3 * time.Minute

// An Agent is the command that has an agent answer [slotcheck.Task].
type Agent struct {
	Name, Program string
	Args, Env     []string
}

// Run tries the slots of a plan in an agent, and calls found with each result as it comes.
func Run(ctx context.Context, agent Agent, plan slotcheck.Plan, found func(slotcheck.Result)) error {
	folder, err := slotcheck.Create(plan)
	defer func() { _ = os.RemoveAll(string(folder)) }()
	if err != nil {
		return fmt.Errorf("cannot make a folder for the check: %w", err)
	}
	c := check{agent: agent, folder: folder, found: found}
	// opencode tries all the slots in one run, and pi and omp one in each.
	for !c.done {
		before := c.results
		if err := c.runOnce(ctx); err != nil {
			return err
		}
		if !c.done && c.results == before {
			return fmt.Errorf("%s ended before lacode's plugin had tried a slot%s; run `lacode doctor`", agent.Name, c.lastWords())
		}
	}
	return nil
}

type check struct {
	agent  Agent
	folder slotcheck.Folder
	found  func(slotcheck.Result)
	// results counts those that found has had.
	results int
	done    bool
}

// runOnce starts the agent, and returns when it has ended. It ends the agent once the plugin is done.
func (c *check) runOnce(ctx context.Context) error {
	output, err := os.Create(c.outputFile())
	if err != nil {
		return err
	}
	defer func() { _ = output.Close() }()
	running, stop := context.WithCancel(ctx)
	defer stop()
	cmd := exec.CommandContext(running, c.agent.Program, c.agent.Args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = c.folder.Project(), output, output
	// opencode takes its directory from PWD.
	cmd.Env = slices.Concat(c.agent.Env, []string{"PWD=" + cmd.Dir, slotcheck.Variable + "=" + string(c.folder)})
	// The program may be a wrapper, or start a server, so its whole group is signalled.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel, cmd.WaitDelay = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }, 5*time.Second
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("cannot start %s: %w", c.agent.Name, err)
	}
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait() // the progress says more than its status
		stop()
		close(ended)
	}()

	deadline := time.Now().Add(patience)
	_ = wait.Until(running, func() bool {
		if c.readProgress() {
			deadline = time.Now().Add(patience)
		}
		return c.done || time.Now().After(deadline)
	})
	timedOut := running.Err() == nil && !c.done
	stop()
	<-ended
	c.readProgress()
	if timedOut {
		return fmt.Errorf("%s gave no result for %v%s; run `lacode doctor`", c.agent.Name, patience, c.lastWords())
	}
	return context.Cause(ctx)
}

// readProgress passes on the new results, and reports whether there were any.
func (c *check) readProgress() bool {
	progress, err := c.folder.Progress()
	if err != nil || len(progress.Results) < c.results {
		return false // the run then ends as one that gave no result
	}
	news := progress.Results[c.results:]
	for _, result := range news {
		c.found(result)
	}
	c.results, c.done = len(progress.Results), progress.Done
	return len(news) > 0
}

func (c *check) outputFile() string { return filepath.Join(string(c.folder), "output") }

// lastWords quotes the end of what the agent printed, if it printed anything.
func (c *check) lastWords() string {
	output, _ := disk.Read(c.outputFile(), 1<<20) // the error is clear without it
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	if last := lines[len(lines)-1]; last != "" {
		return fmt.Sprintf(" (it said %q)", wire.Cut(wire.CleanLine(last), 200))
	}
	return ""
}

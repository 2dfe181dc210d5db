// Package tunnel keeps a reverse tunnel of byte streams open over the system's ssh.
//
// The near end starts the far end as the remote command and multiplexes over
// its stdio; the far end opens most streams, and the near end its own few. It does
// not use `ssh -R`: after a silent cut the server keeps the old port and
// reconnects fail, servers may forbid forwarding, and -R cannot be combined
// with clearing the forwards in the user's config.
package tunnel

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/lacode-dev/lacode/internal/lines"
)

const (
	greetingPrefix = "lacode-tunnel/"
	greetingTag    = greetingPrefix + "1 "
	maxGreeting    = 1 << 20
)

var errFormat = errors.New("the two ends are of different releases; run `lacode install` again for this host")

// A greeting is the one line that each end sends first.
type greeting struct {
	Body  json.RawMessage `json:"body,omitempty"`
	Error string          `json:"error,omitempty"`
}

// A Line is the stdio between the two ends.
type Line struct {
	in  *bufio.Reader
	out io.WriteCloser
	// hangUp ends the process at the other end, killing it after grace. It returns the cause if the
	// process failed.
	hangUp func(grace time.Duration) error
}

func (l *Line) Read(p []byte) (int, error)  { return l.in.Read(p) }
func (l *Line) Write(p []byte) (int, error) { return l.out.Write(p) }

// Close ends the line at once.
func (l *Line) Close() error { return l.hangUp(0) }

// Finish ends the other end's input, and gives it some time to exit by itself.
func (l *Line) Finish(grace time.Duration) error { return l.hangUp(grace) }

// Send writes one message, or the error that stands in its place.
func (l *Line) Send(message any, failure error) error {
	body, err := json.Marshal(message)
	g := greeting{Body: body}
	failure = errors.Join(failure, err)
	if failure != nil {
		g = greeting{Error: failure.Error()}
	}
	line, _ := json.Marshal(g)
	// What a start-up file printed may lack its line end.
	_, err = fmt.Fprintf(l.out, "\n%s%s\n", greetingTag, line)
	return err
}

// Receive reads one message, and skips whatever else comes before it.
func (l *Line) Receive(message any) error {
	for {
		line, err := lines.Read(l.in, maxGreeting)
		if errors.Is(err, lines.ErrTooLong) {
			return errors.New("the other end sent a line of over 1 MiB")
		} else if err != nil {
			return errHungUp
		}
		if fields, ok := bytes.CutPrefix(line, []byte(greetingTag)); ok {
			var g greeting
			if err := json.Unmarshal(fields, &g); err != nil {
				return fmt.Errorf("the other end's greeting is damaged: %w", err)
			}
			if g.Error != "" {
				return errors.New(g.Error)
			}
			return json.Unmarshal(g.Body, message)
		}
		if bytes.HasPrefix(line, []byte(greetingPrefix)) {
			return errFormat
		}
	}
}

var errHungUp = errors.New("the other end hung up")

// Stdio is the far end's Line.
func Stdio(stdin io.Reader, stdout io.WriteCloser) *Line {
	return &Line{in: bufio.NewReader(stdin), out: stdout, hangUp: func(time.Duration) error { return stdout.Close() }}
}

// Dial starts a far end, sends it request and reads its response. ctx limits only those steps, and
// not the life of the Line. explain turns the process's exit and its stderr into a cause.
func Dial(ctx context.Context, cmd *exec.Cmd, explain func(exit error, stderr string) error, request, response any) (*Line, error) {
	return dial(ctx, &attempt{cmd: cmd}, explain, request, response)
}

func dial(ctx context.Context, a *attempt, explain func(error, string) error, request, response any) (*Line, error) {
	line, err := start(a, explain)
	if err == nil {
		err = line.Exchange(ctx, request, response)
	}
	if err != nil {
		return nil, err
	}
	return line, nil
}

// Exchange sends request and reads the response. If that fails or ctx ends
// first, the line is closed, and the error says why the other end gave none.
func (l *Line) Exchange(ctx context.Context, request, response any) error {
	stop := context.AfterFunc(ctx, func() { _ = l.Close() })
	_ = l.Send(request, nil) // if it fails, so does Receive, and the exit says why
	err := l.Receive(response)
	if interrupted := !stop(); interrupted {
		return context.Cause(ctx)
	}
	if err == nil {
		return nil
	}
	if cause := l.Finish(5 * time.Second); errors.Is(err, errHungUp) && cause != nil {
		return cause
	}
	return err
}

func start(a *attempt, explain func(error, string) error) (*Line, error) {
	cmd, stderr := a.cmd, &a.stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	cmd.Stderr, cmd.WaitDelay = stderr, time.Second
	if err := cmd.Start(); err != nil {
		return nil, explain(err, "")
	}
	exit := sync.OnceValue(func() error {
		if err := cmd.Wait(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
			return explain(err, stderr.String())
		}
		return nil
	})
	return &Line{in: bufio.NewReaderSize(io.TeeReader(stdout, &a.answered), 32<<10), out: stdin, hangUp: func(grace time.Duration) error {
		_ = stdin.Close()
		defer time.AfterFunc(grace, func() { _ = kill(cmd) }).Stop()
		return exit()
	}}, nil
}

// kill kills a process. If the process leads a session, it kills the whole group, which includes
// the jump hosts' ssh and proxy commands.
func kill(cmd *exec.Cmd) error {
	if cmd.SysProcAttr != nil && cmd.SysProcAttr.Setsid && cmd.Process.Signal(syscall.Signal(0)) == nil {
		return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
	}
	return cmd.Process.Kill()
}

// An attempt is one run of the process that reaches the other end.
type attempt struct {
	cmd    *exec.Cmd
	stderr tail
	// answered is set by the first byte on stdout, which shows that the login is over.
	answered writeFlag
}

// A writeFlag is true once something has been written to it.
type writeFlag struct{ atomic.Bool }

func (f *writeFlag) Write(p []byte) (int, error) {
	f.Store(true)
	return len(p), nil
}

// A tail keeps the end of what a process prints. It may be read while the process runs.
type tail struct {
	mu   sync.Mutex // guards kept
	kept []byte
}

func (t *tail) Write(p []byte) (int, error) {
	const limit = 16 << 10
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, p...)
	t.kept = t.kept[max(0, len(t.kept)-limit):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.kept)
}

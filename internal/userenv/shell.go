package userenv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/lacode-dev/lacode/internal/wait"
)

// reportCommand means the same in every shell. It runs the script that reportScript made.
const reportCommand = `/bin/sh -c 'eval "$LACODE_REPORT"'`

// reportScript returns a script that writes the name of the shell and each variable to a file,
// where nothing that a start-up file prints can mix in. The script then waits to be killed together
// with the shell, so that the shell saves no history and runs no logout file.
func reportScript(names []string) string {
	script := `printf '%s\000' "$(readlink "/proc/$PPID/exe" || ps -o comm= -p "$PPID")"`
	for _, name := range names {
		script += ` "$` + name + `"`
	}
	return script + ` >"$LACODE_ANSWER"; exec sleep 30`
}

var errNoAnswer = errors.New("it ended before it ran a command")

// loginShell returns the user's shell. It falls back on /etc/passwd, since SHELL is missing from a
// bare environment.
func loginShell(getenv func(string) string) string {
	if program := getenv("SHELL"); program != "" {
		return program
	}
	accounts, _ := os.ReadFile("/etc/passwd")
	for line := range strings.Lines(string(accounts)) {
		if fields := strings.Split(strings.TrimSpace(line), ":"); len(fields) == 7 && fields[2] == strconv.Itoa(os.Getuid()) {
			return cmp.Or(fields[6], "/bin/sh")
		}
	}
	return "/bin/sh"
}

// startingEnv returns the environment in which to start the shell. It looks like a pane's, so that
// start-up files do not start a multiplexer. No tmux can reach or make the socket that it names.
func startingEnv(program, home string, getenv func(string) string, names []string) []string {
	env := []string{
		"HOME=" + home, "SHELL=" + program, "TERM=screen-256color", "TMUX=/dev/null/none,0,0", "STY=none", "ZELLIJ=0",
		"skip_global_compinit=1", // Ubuntu's zshrc would write ~/.zcompdump
	}
	passed := []string{
		"USER", "LOGNAME", "LANG", "TMPDIR", "ZDOTDIR", "DISPLAY", "SSH_CONNECTION", "SSH_AUTH_SOCK",
		"XDG_RUNTIME_DIR", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME",
	}
	for _, name := range append(passed, names...) {
		if value := getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// A shell is one way to start an interactive shell. It never gets a terminal: a
// start-up file could attach that to a tmux session, and the command would be typed there.
type shell struct {
	program string
	login   bool
	env     []string
	// names are the variables that it is asked for.
	names []string
}

// ask returns the variables as they are after the start-up files.
func (s shell) ask(ctx context.Context) (map[string]string, error) {
	// These count as interactive only when they read their commands.
	if slices.Contains([]string{"tcsh", "csh"}, filepath.Base(s.program)) {
		values, _, err := s.run(ctx, reportCommand+"\n", "-i")
		return values, err
	}
	values, _, err := s.run(ctx, "", "-i", "-c", reportCommand)
	if !errors.Is(err, errNoAnswer) {
		return values, err
	}
	// A start-up file may have replaced the shell with another, which reads its input instead.
	// The second command keeps that shell from replacing itself with the first.
	values, successor, err := s.run(ctx, reportCommand+"\nexit\n", "-i", "-c", "exit")
	if err != nil {
		return nil, err
	}
	// Without a terminal the successor has skipped its interactive files.
	s.program = strings.TrimPrefix(successor, "-")
	for name, value := range values {
		if value != "" {
			s.env = append(slices.Clip(s.env), name+"="+value)
		}
	}
	if more, _, err := s.run(ctx, "", "-i", "-c", reportCommand); err == nil {
		return more, nil
	}
	return values, nil
}

// run starts the shell once, and returns the report with the program that ran it.
func (s shell) run(ctx context.Context, input string, args ...string) (values map[string]string, ranBy string, err error) {
	scratch, err := os.MkdirTemp("", "lacode-shell-")
	if err != nil {
		return nil, "", err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	answerFile := filepath.Join(scratch, "answer")

	cmd := exec.Command(s.program, args...)
	if s.login {
		cmd.Args[0] = "-" + filepath.Base(s.program)
	}
	cmd.Env = append(slices.Clip(s.env), "LACODE_REPORT="+reportScript(s.names), "LACODE_ANSWER="+answerFile, "HISTFILE="+filepath.Join(scratch, "history"))
	cmd.Dir, cmd.SysProcAttr = scratch, &syscall.SysProcAttr{Setsid: true}
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, "", err
	}
	if err := cmd.Start(); err != nil {
		return nil, "", err
	}
	_, _ = fmt.Fprint(stdin, input)
	_ = stdin.Close()
	running, ended := context.WithCancelCause(ctx)
	reaped := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		ended(errNoAnswer)
		close(reaped)
	}()
	defer func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		<-reaped
	}()

	var fields []string
	answered := func() bool {
		answer, _ := os.ReadFile(answerFile)
		fields = strings.Split(string(answer), "\x00")
		return len(fields) == len(s.names)+2
	}
	if err := wait.Until(running, answered); err != nil && !answered() {
		return nil, "", err
	}
	values = map[string]string{}
	for i, name := range s.names {
		values[name] = fields[i+1]
	}
	return values, fields[0], nil
}

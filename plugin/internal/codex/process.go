package codex

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/running"
)

// A program is a process of Codex.
type program struct{ running.Command }

// isCodex reports whether the program is Codex. It also accepts the name of a
// release's download, such as codex-x86_64-unknown-linux-musl.
func (p program) isCodex() bool {
	base := filepath.Base(p.Args[0])
	return base == name || strings.HasPrefix(base, name+"-x86_64-") || strings.HasPrefix(base, name+"-aarch64-")
}

// subcommand is the first argument that is neither a flag nor a flag's value. It may be a prompt.
func (p program) subcommand() string {
	takesValue := []string{
		"-c", "--config", "--enable", "--disable", "--remote", "--remote-auth-token-env", "--env", "-i", "--image", "-m", "--model",
		"--local-provider", "-p", "--profile", "-s", "--sandbox", "-C", "--cd", "--add-dir", "-a", "--ask-for-approval",
	}
	for i := 1; i < len(p.Args) && p.Args[i] != "--"; i++ {
		if slices.Contains(takesValue, p.Args[i]) {
			i++
		} else if !strings.HasPrefix(p.Args[i], "-") {
			return p.Args[i]
		}
	}
	return ""
}

func (p program) isHeadless() bool {
	return slices.Contains([]string{"exec", "e", "review"}, p.subcommand())
}

// isDaemon reports whether the program is the shared daemon. The server that an
// editor starts for itself, and reaches by a pipe, is not.
func (p program) isDaemon() bool {
	return p.subcommand() == "app-server" && slices.ContainsFunc(p.Args, func(arg string) bool {
		return arg == "--managed-daemon" || strings.TrimPrefix(arg, "--listen=") == "unix://"
	})
}

// isTerminal reports whether the process is a terminal interface, with or without the daemon.
func (p program) isTerminal() bool {
	servers := []string{"app-server", "exec-server", "remote-control", "sandbox"}
	return p.isCodex() && p.HasTerminal() && !p.isHeadless() && !slices.Contains(servers, p.subcommand())
}

// caller is the Codex that runs this hook, through a shell or two.
func caller() (_ program, found bool) {
	const mostShells = 4
	pid := os.Getppid()
	for range mostShells + 1 {
		command, err := running.CommandOf(pid)
		if err != nil {
			break
		}
		if p := (program{command}); p.isCodex() {
			return p, true
		}
		pid = command.Parent
	}
	return program{}, false
}

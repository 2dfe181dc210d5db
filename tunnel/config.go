package tunnel

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/lacode-dev/lacode/internal/pattern"
)

// overrides come first in the config, where they win. Unlike -o, a config
// file also reaches the ssh of a ProxyJump.
const overrides = `ControlMaster no
ControlPersist no
RequestTTY no
ClearAllForwardings yes
ForwardAgent no
ForwardX11 no
Tunnel no
PermitLocalCommand no
LogLevel INFO
`

// newerOverrides are left out for an ssh that does not know them, since
// IgnoreUnknown would replace the user's own. They came with OpenSSH 7.6 and 8.7.
var newerOverrides = []string{
	"RemoteCommand none\n",
	"SessionType default\nStdinNull no\nForkAfterAuthentication no\n",
}

// defaults come last, where they apply unless the user has chosen otherwise.
const defaults = `ConnectTimeout 10
ServerAliveInterval 15
`

// A loginMode is one way of logging in. Its value is the ssh config that selects it.
type loginMode string

const (
	direct        loginMode = "ControlPath none\nBatchMode yes\n"
	prompting     loginMode = "ControlPath none\n"
	throughMaster loginMode = "BatchMode yes\n"
)

// A usersConfig is what `ssh HOST` reads, as ssh itself reports it. Where the
// system's file is depends on how ssh was built, so ssh is asked.
type usersConfig struct {
	// roots are the files that ssh opens by itself: the user's, then the system's.
	roots []string
	// includes holds the files that each Include line stands for.
	includes map[configLine][]string
	// options are the values that result for the host, by lower-case name.
	options map[string]string
}

type configLine struct {
	file   string
	number int
}

var (
	readsFile     = pattern.Lazy(`^debug1: Reading configuration data (.+)$`)
	includesFile  = pattern.Lazy(`^debug3: (.+) line (\d+): Including file (.+) depth \d+`)
	includesEmpty = pattern.Lazy(`^debug1: (.+) line (\d+): include .* matched no files`)
)

// readConfig has ssh read its config for the host, and connects to nothing.
func (s SSH) readConfig(ctx context.Context) (usersConfig, error) {
	if err := CheckHost(s.Host); err != nil {
		return usersConfig{}, err
	}
	var trace bytes.Buffer
	cmd := detach(s.program(ctx, "-vvv", "-G", "--", s.Host))
	cmd.Stderr = &trace
	options, exit := cmd.Output()
	config, complaints := parseTrace(trace.String())
	config.options = parseOptions(options)
	if !strings.Contains(trace.String(), "debug") {
		// A wrapper has sent the trace elsewhere. Without a config, an alias could reach another host.
		home, _ := os.UserHomeDir()
		config.roots = []string{filepath.Join(home, ".ssh/config"), "/etc/ssh/ssh_config"}
	}
	return config, s.outcome(ctx, exit, strings.Join(complaints, "\n"))
}

// parseTrace finds the files that `ssh -vvv` says it has read, and the lines that are not part of its trace.
func parseTrace(trace string) (config usersConfig, complaints []string) {
	config.includes = map[configLine][]string{}
	var included []string
	for line := range strings.Lines(trace) {
		line = strings.TrimRight(line, "\r\n")
		if m := includesFile().FindStringSubmatch(line); m != nil {
			config.include(m[1], m[2], m[3])
			included = append(included, m[3])
		} else if m := includesEmpty().FindStringSubmatch(line); m != nil {
			config.include(m[1], m[2])
		} else if m := readsFile().FindStringSubmatch(line); m != nil {
			if n := len(included); n > 0 && included[n-1] == m[1] {
				included = included[:n-1]
			} else if !slices.Contains(config.roots, m[1]) { // `Match final` has ssh read each file twice
				config.roots = append(config.roots, m[1])
			}
		} else if !strings.HasPrefix(line, "debug") && !strings.HasPrefix(line, "OpenSSH_") && !strings.Contains(line, "terminating, ") {
			complaints = append(complaints, line)
		}
	}
	return config, complaints
}

func (c usersConfig) include(file, number string, matches ...string) {
	n, _ := strconv.Atoi(number)
	at := configLine{file, n}
	files := c.includes[at]
	for _, match := range matches {
		if !slices.Contains(files, match) {
			files = append(files, match)
		}
	}
	c.includes[at] = files
}

// files lists every file that ssh read.
func (c usersConfig) files() []string {
	files := slices.Clone(c.roots)
	for _, included := range c.includes {
		files = append(files, included...)
	}
	return files
}

// parseOptions reads the output of ssh -G.
func parseOptions(output []byte) map[string]string {
	options := map[string]string{}
	for line := range strings.Lines(string(output)) {
		name, value, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " ")
		options[name] = value
	}
	return options
}

// A configDir holds the config of one ssh.
type configDir struct {
	path               string
	knowsIdentityAgent bool
}

func (d configDir) file() string { return filepath.Join(d.path, "config") }
func (d configDir) remove()      { _ = os.RemoveAll(d.path) }

// writeConfig writes the config for one ssh: the overrides, the user's config and the defaults. It
// uses the temporary folder because ssh does not quote this path for a ProxyJump, and a home may
// have a space in it.
func (s SSH) writeConfig(ctx context.Context, config usersConfig, m loginMode) (dir configDir, err error) {
	defer func() {
		if err != nil {
			dir.remove()
			err = fmt.Errorf("cannot write a temporary ssh config (%w); free some space, or set TMPDIR", err)
		}
	}()
	dir.path, err = os.MkdirTemp("", "lacode-ssh-")
	if err != nil {
		return dir, err
	}
	knows := func(options string) bool {
		if err := os.WriteFile(dir.file(), []byte(options), 0o600); err != nil {
			return false
		}
		return s.program(ctx, "-F", dir.file(), "-G", "--", "localhost").Run() == nil
	}
	const identityAgent = "IdentityAgent none\n" // OpenSSH 7.3
	knowsAll := knows(identityAgent + strings.Join(newerOverrides, ""))
	dir.knowsIdentityAgent = knowsAll || knows(identityAgent)
	text := overrides + string(m)
	for _, options := range newerOverrides {
		if knowsAll || knows(options) {
			text += options
		}
	}
	for _, root := range config.roots {
		content, err := config.relocate(root, dir.path, 0)
		if err != nil {
			return dir, err
		}
		text += content + "\nMatch all\n"
	}
	return dir, os.WriteFile(dir.file(), []byte(text+defaults), 0o600)
}

// relocate returns a config file's text, rewritten to mean the same in a file given with -F. There,
// ssh looks for a relative Include in ~/.ssh, which is wrong for the system's files. So their
// Include lines are changed to name copies, in dir, of the files that ssh really found.
func (c usersConfig) relocate(file, dir string, depth int) (string, error) {
	const maxDepth = 16             // ssh's own limit
	content, _ := os.ReadFile(file) // ssh passes over a folder that an Include matches
	if depth > maxDepth || depth == 0 && strings.HasSuffix(file, "/.ssh/config") {
		return string(content), nil
	}
	lines := strings.Split(string(content), "\n")
	for i := range lines {
		files, isInclude := c.includes[configLine{file, i + 1}]
		if !isInclude {
			continue
		}
		lines[i] = ""
		for _, included := range files {
			text, err := c.relocate(included, dir, depth+1)
			if err != nil {
				return "", err
			}
			copied := filepath.Join(dir, fmt.Sprintf("%.8x", sha256.Sum256([]byte(included))))
			if err := os.WriteFile(copied, []byte(text), 0o600); err != nil {
				return "", err
			}
			lines[i] += `Include "` + copied + "\"\n"
		}
	}
	return strings.Join(lines, "\n"), nil
}

// A hop is the host, or a jump host on the way to it.
type hop struct {
	// name is what the user would give ssh to reach it.
	name    string
	options map[string]string
}

// route lists the host, and then its jump hosts from the last to the first.
func (s SSH) route(ctx context.Context, config usersConfig) []hop {
	const maxHops = 8 // a config may send a jump host through itself
	route := []hop{{s.Host, config.options}}
	for i := 0; i < len(route) && len(route) <= maxHops; i++ {
		jumps := route[i].options["proxyjump"]
		if jumps == "" || jumps == "none" {
			continue
		}
		// As ssh does it: the last jump host is reached through those before it.
		args := []string{"-G"}
		if comma := strings.LastIndex(jumps, ","); comma >= 0 {
			args, jumps = append(args, "-J", jumps[:comma]), jumps[comma+1:]
		}
		if host, port, err := net.SplitHostPort(jumps[strings.LastIndex(jumps, "@")+1:]); err == nil {
			args, jumps = append(args, "-p", port), jumps[:strings.LastIndex(jumps, "@")+1]+host
		}
		if options, err := detach(s.program(ctx, append(args, "--", jumps)...)).Output(); err == nil {
			route = append(route, hop{jumps, parseOptions(options)})
		}
	}
	return route
}

package tunnel

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// SSH runs commands on a host with the system's ssh, so that the user's config,
// jump hosts, certificates and agent all apply. Host keys are checked as the
// user has it. Only what would disturb a background connection is overridden.
type SSH struct {
	Host string
	// Program is the path of ssh, and Env its whole environment.
	Program string
	Env     []string
	// Key, if set, is a private key file that is tried before all others.
	Key string

	// shared is the folder of the connection that Login made.
	shared string
}

// CheckHost refuses a name that ssh, a unit's name or a shell could take for something else.
func CheckHost(host string) error {
	const first = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
	if host == "" || len(host) > 200 || !strings.Contains(first, host[:1]) || strings.Trim(host, first+".@:-") != "" {
		return fmt.Errorf("%q is not a host name of letters, digits and _ . @ : -; give the host an alias in ~/.ssh/config", host)
	}
	return nil
}

// overrides come first in the config, where they win. Unlike -o, a config
// file also reaches the ssh of a ProxyJump.
const overrides = `ControlPath none
ControlMaster no
ControlPersist no
RemoteCommand none
RequestTTY no
ClearAllForwardings yes
ForwardAgent no
ForwardX11 no
Tunnel no
PermitLocalCommand no
LogLevel INFO
`

// newerOverrides need OpenSSH 8.7. IgnoreUnknown would replace the user's own.
const newerOverrides = `SessionType default
StdinNull no
ForkAfterAuthentication no
`

const usersConfig = `Include ~/.ssh/config
Match all
Include /etc/ssh/ssh_config
Match all
ConnectTimeout 10
ServerAliveInterval 15
`

// writeConfig uses the temporary folder because ssh does not quote this path
// for a ProxyJump, and a home may have a space in it.
func (s SSH) writeConfig(ctx context.Context, prompts bool) (dir string, err error) {
	config := overrides
	known := exec.CommandContext(ctx, s.Program, "-F", os.DevNull, "-G", "--", "localhost")
	known.Env = s.Env
	if options, _ := known.Output(); strings.Contains(string(options), "\nsessiontype ") {
		config += newerOverrides
	}
	if !prompts {
		config += "BatchMode yes\n"
	}
	if dir, err = os.MkdirTemp("", "lacode-ssh-"); err == nil {
		err = os.WriteFile(filepath.Join(dir, "config"), []byte(config+usersConfig), 0o600)
	}
	if err != nil {
		_ = os.RemoveAll(dir)
		return "", fmt.Errorf("cannot write a temporary ssh config (%w); free some space, or set TMPDIR", err)
	}
	return dir, nil
}

func (s SSH) command(ctx context.Context, dir, remote string, options ...string) *exec.Cmd {
	args := append([]string{"-F", filepath.Join(dir, "config")}, options...)
	if s.shared != "" {
		args = append(args, "-S", filepath.Join(s.shared, "socket"))
	}
	if s.Key != "" {
		args = append(args, "-i", s.Key, "-o", "IdentitiesOnly=yes", "-o", "IdentityAgent=none")
	}
	cmd := exec.CommandContext(ctx, s.Program, append(args, "--", s.Host, remote)...)
	cmd.Env, cmd.WaitDelay = slices.Clone(s.Env), time.Second
	cmd.Cancel = func() error { return kill(cmd) }
	return cmd
}

// quietly runs use with an ssh that can neither prompt nor hang on a prompt.
func (s SSH) quietly(ctx, life context.Context, remote string, use func(*exec.Cmd) error) error {
	if err := CheckHost(s.Host); err != nil {
		return err
	}
	dir, err := s.writeConfig(ctx, false)
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	cmd := s.command(life, dir, remote)
	cmd.Env = append(cmd.Env, "SSH_ASKPASS_REQUIRE=never")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return use(cmd)
}

// Run returns the end of a remote command's output. The login shell reads
// command, so it must be fixed text that bash, fish and tcsh agree on.
func (s SSH) Run(ctx context.Context, command string, stdin io.Reader) (string, error) {
	var stdout, stderr tail
	err := s.quietly(ctx, ctx, command, func(cmd *exec.Cmd) error {
		cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, &stdout, &stderr
		exit := cmd.Run()
		return s.outcome(ctx, exit, stderr.String())
	})
	return stdout.String(), err
}

func (s SSH) outcome(ctx context.Context, exit error, stderr string) error {
	switch {
	case exit == nil || errors.Is(exit, exec.ErrWaitDelay):
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return s.explain(exit, stderr)
}

// Call is Dial with command on the host as the far end.
func (s SSH) Call(ctx context.Context, command string, request, response any) (line *Line, err error) {
	err = s.quietly(ctx, context.WithoutCancel(ctx), command, func(cmd *exec.Cmd) error {
		line, err = Dial(ctx, cmd, s.explain, request, response)
		return err
	})
	return line, err
}

// Login connects once and lets ssh ask for a passphrase, a password or a touch.
// The SSH that it returns uses that connection until logout.
func (s SSH) Login(ctx context.Context) (in SSH, logout func(), err error) {
	if err := CheckHost(s.Host); err != nil {
		return s, nil, err
	}
	if s.shared, err = s.writeConfig(ctx, true); err != nil {
		return s, nil, err
	}
	logout = func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		_ = s.command(ctx, s.shared, "exit", "-O", "exit").Run()
		_ = os.RemoveAll(s.shared)
	}
	var stderr tail
	cmd := s.command(ctx, s.shared, "exit 0", "-o", "ControlMaster=yes", "-o", "ControlPersist=300")
	cmd.Stderr = &stderr
	exit := cmd.Run()
	if err := s.outcome(ctx, exit, stderr.String()); err != nil {
		logout()
		return s, nil, err
	}
	return s, logout, nil
}

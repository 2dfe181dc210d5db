package tunnel

import (
	"context"
	"errors"
	"fmt"
	"io"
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
	// Masters, if set, lets a host that refuses a login without a prompt be
	// reached through the ControlMaster that the user has open.
	Masters *Masters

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

// command makes an ssh that reads the config in dir.
func (s SSH) command(ctx context.Context, dir configDir, remote string, options ...string) *exec.Cmd {
	// At this log level ssh says when the login is over, which distinguishes a banner's URL from a
	// login URL.
	args := append([]string{"-F", dir.file(), "-o", "LogLevel=VERBOSE"}, options...)
	if s.shared != "" {
		args = append(args, "-S", filepath.Join(s.shared, "socket"))
	} else if s.Key != "" {
		args = append(args, "-S", "none") // the user's own master would lift the key's restrictions
	}
	if s.Key != "" {
		// These are not in the config, where they would also apply to a jump host.
		args = append(args, "-i", s.Key, "-o", "IdentitiesOnly=yes", "-o", "PubkeyAuthentication=yes",
			"-o", "PreferredAuthentications=publickey,gssapi-with-mic")
		if dir.knowsIdentityAgent {
			args = append(args, "-o", "IdentityAgent=none")
		}
	}
	return s.program(ctx, append(args, "--", s.Host, remote)...)
}

func (s SSH) program(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, s.Program, args...)
	cmd.Env, cmd.WaitDelay = slices.Clone(s.Env), time.Second
	cmd.Cancel = func() error { return kill(cmd) }
	return cmd
}

// detach keeps an ssh from prompting, on the terminal or on the desktop.
func detach(cmd *exec.Cmd) *exec.Cmd {
	cmd.Env = append(cmd.Env, "SSH_ASKPASS_REQUIRE=never")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

// quietly calls use with an ssh that can neither prompt nor hang on a prompt, and that is killed
// when life ends. If the login is refused, it may call use once more, with an ssh that goes through
// the user's master.
func (s SSH) quietly(ctx, life context.Context, remote string, use func(*attempt) error) error {
	config, err := s.readConfig(ctx)
	if err != nil {
		return err
	}
	try := func(m loginMode) error {
		dir, err := s.writeConfig(ctx, config, m)
		if err != nil {
			return err
		}
		defer dir.remove()
		a := &attempt{cmd: detach(s.command(life, dir, remote))}
		return s.watch(ctx, a, m, use)
	}
	if s.Masters == nil || s.shared != "" {
		return try(direct)
	}
	return s.Masters.connect(s, func() []socket { return s.masterSockets(ctx, config) }, try)
}

// Run runs a command on the host, and returns the end of its output. The login shell reads command,
// so it must be fixed text that all shells agree on.
func (s SSH) Run(ctx context.Context, command string, stdin io.Reader) (output string, err error) {
	// A refused ssh may have read some of the input, so a second one needs it rewound.
	rewind := func() {}
	if seeker, canSeek := stdin.(io.Seeker); canSeek {
		start, _ := seeker.Seek(0, io.SeekCurrent)
		rewind = func() { _, _ = seeker.Seek(start, io.SeekStart) }
	} else if stdin != nil {
		s.Masters = nil
	}
	err = s.quietly(ctx, ctx, command, func(a *attempt) error {
		rewind()
		var stdout tail
		a.cmd.Stdin, a.cmd.Stdout, a.cmd.Stderr = stdin, io.MultiWriter(&stdout, &a.answered), &a.stderr
		exit := a.cmd.Run()
		output = stdout.String()
		return s.outcome(ctx, exit, a.stderr.String())
	})
	return output, err
}

// outcome returns the error for an ssh that has exited, or nil if it succeeded.
func (s SSH) outcome(ctx context.Context, exit error, stderr string) error {
	switch {
	case exit == nil || errors.Is(exit, exec.ErrWaitDelay):
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return s.explain(exit, stderr)
}

// Call is like Dial, with command on the host as the far end.
func (s SSH) Call(ctx context.Context, command string, request, response any) (line *Line, err error) {
	err = s.quietly(ctx, context.WithoutCancel(ctx), command, func(a *attempt) error {
		line, err = dial(ctx, a, s.explain, request, response)
		return err
	})
	return line, err
}

// Login connects once and lets ssh ask for a passphrase, a password or a touch.
// The SSH that it returns uses that connection until logout.
func (s SSH) Login(ctx context.Context) (in SSH, logout func(), err error) {
	config, err := s.readConfig(ctx)
	if err != nil {
		return s, nil, err
	}
	dir, err := s.writeConfig(ctx, config, prompting)
	if err != nil {
		return s, nil, err
	}
	s.shared = dir.path
	logout = func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		_ = s.command(ctx, dir, "exit", "-O", "exit").Run()
		dir.remove()
	}
	login := &attempt{cmd: s.command(ctx, dir, "exit 0", "-o", "ControlMaster=yes", "-o", "ControlPersist=300")}
	err = s.watch(ctx, login, prompting, func(a *attempt) error {
		a.cmd.Stderr = &a.stderr
		exit := a.cmd.Run()
		return s.outcome(ctx, exit, a.stderr.String())
	})
	if err != nil {
		logout()
		return s, nil, err
	}
	return s, logout, nil
}

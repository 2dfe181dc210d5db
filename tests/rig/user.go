package rig

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// A User runs programs and keeps files on one of the machines.
type User struct {
	Name, Home string
	UID        int
	// Env is the whole environment of the user's commands.
	Env []string

	rig *Rig
}

// User finds one of the rig's users.
func (r *Rig) User(name string) *User {
	r.T.Helper()
	account, err := user.Lookup(name)
	r.Must(err)
	uid, _ := strconv.Atoi(account.Uid)
	return &User{Name: name, Home: account.HomeDir, UID: uid, rig: r, Env: append([]string{
		"HOME=" + account.HomeDir, "USER=" + name, "LOGNAME=" + name, "LANG=C.UTF-8",
		"PATH=" + account.HomeDir + "/.local/bin:/usr/local/bin:/usr/bin:/bin",
	}, r.env...)}
}

// With is the same user with more environment.
func (u *User) With(env ...string) *User {
	other := *u
	other.Env = slices.Concat(u.Env, env)
	return &other
}

// Path resolves a path from the home directory.
func (u *User) Path(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(u.Home, path)
}

// Command runs in the home directory, with no terminal. "lacode" is the user's installed one.
func (u *User) Command(args ...string) *exec.Cmd {
	program := args[0]
	if program == "lacode" {
		program = u.Path(".local/bin/lacode")
	}
	cmd := exec.Command(program, args[1:]...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = u.Home, u.Env, time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Credential: &syscall.Credential{Uid: uint32(u.UID), Gid: uint32(u.UID)}}
	return cmd
}

// A Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Status         int
}

// A Process is a command that runs in the background.
type Process struct {
	*os.Process
	rig    *Rig
	done   chan struct{}
	result Result
}

// Start runs a command in the background. It ends with the rig at the latest.
func (u *User) Start(args ...string) *Process {
	u.rig.T.Helper()
	return u.StartCommand(u.Command(args...))
}

// StartCommand is Start for a Command that needed a change.
func (u *User) StartCommand(cmd *exec.Cmd) *Process {
	u.rig.T.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	u.rig.Must(cmd.Start())
	p := &Process{Process: cmd.Process, rig: u.rig, done: make(chan struct{})}
	go func() {
		_ = cmd.Wait()
		p.result = Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
		close(p.done)
	}()
	return p
}

// Ended does not wait.
func (p *Process) Ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Result waits for the process to end.
func (p *Process) Result() Result {
	p.rig.T.Helper()
	select {
	case <-p.done:
	case <-time.After(3 * Patience):
		_ = p.Kill()
		<-p.done
		p.rig.T.Fatalf("the command did not end: %+v", p.result)
	}
	return p.result
}

// Try runs a command that may fail.
func (u *User) Try(args ...string) Result {
	u.rig.T.Helper()
	return u.Start(args...).Result()
}

// Run returns the stdout of a command that must succeed.
func (u *User) Run(args ...string) string {
	u.rig.T.Helper()
	result := u.Try(args...)
	if result.Status != 0 {
		u.rig.T.Fatalf("%s: %.200q exited %d\n%s%s", u.Name, args, result.Status, result.Stdout, result.Stderr)
	}
	return result.Stdout
}

// Sh runs a script that must succeed.
func (u *User) Sh(script string, args ...string) string {
	u.rig.T.Helper()
	return u.Run(append([]string{"sh", "-ec", script, "sh"}, args...)...)
}

// Write makes a file, and its folders, as the user.
func (u *User) Write(path, content string) {
	u.rig.T.Helper()
	u.Sh(`umask 022; mkdir -p "$(dirname "$1")"; printf %s "$2" >"$1"`, path, content)
}

// Read returns a file's content, or nothing if there is none.
func (u *User) Read(path string) string {
	content, _ := os.ReadFile(u.Path(path))
	return string(content)
}

// Find returns the one path that matches a pattern.
func (u *User) Find(pattern string) string {
	u.rig.T.Helper()
	matches, _ := filepath.Glob(u.Path(pattern))
	if len(matches) != 1 {
		u.rig.T.Fatalf("%s matches %q, not one path", pattern, matches)
	}
	return matches[0]
}

// Snapshot describes every file of the home by mode and content, but for those below the skipped paths.
func (u *User) Snapshot(skipped ...string) map[string]string {
	u.rig.T.Helper()
	files := map[string]string{}
	u.rig.Must(filepath.WalkDir(u.Home, func(path string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(path, u.Home+"/")
		if slices.ContainsFunc(skipped, func(skip string) bool { return strings.HasPrefix(name+"/", skip+"/") }) {
			return nil
		}
		info, _ := os.Lstat(path)
		if err != nil || info == nil {
			return err
		}
		target, _ := os.Readlink(path)
		if files[name] = info.Mode().String() + " " + target; entry.Type().IsRegular() {
			files[name] += fmt.Sprintf("%.6x", sha256.Sum256([]byte(u.Read(path))))
		}
		return nil
	}))
	return files
}

// PIDs lists the user's processes whose command line holds text. The rig's
// process namespace holds nothing but what it started.
func (u *User) PIDs(text string) (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		args, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
		if strings.Contains(string(status), fmt.Sprintf("\nUid:\t%d\t", u.UID)) && strings.Contains(strings.ReplaceAll(string(args), "\x00", " "), text) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// Signal waits for such a process, and signals all that there are.
func (u *User) Signal(text string, signal syscall.Signal) {
	u.rig.T.Helper()
	var pids []int
	u.rig.Await("a process with "+text, func() bool {
		pids = u.PIDs(text)
		return len(pids) > 0
	})
	for _, pid := range pids {
		_ = syscall.Kill(pid, signal)
	}
}

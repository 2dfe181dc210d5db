// Package phone runs the real ntfy server on loopback, and plays the phone that is subscribed to it.
package phone

import (
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/tests/rig"
)

// Token is the account's on a server that was started with Private.
const Token = "tk_0123456789abcdefghijklmnopqrs"

// Private are the flags of a server that takes only Token, and presses from anybody.
// The hash is of a password that nothing uses.
func Private() []string {
	return []string{
		"--auth-file=auth.db", "--auth-default-access=deny-all", "--auth-access=ada:*:rw", "--auth-access=*:*:write-only",
		"--auth-users=ada:$2a$10$YLiO8U21sX1uhZamTLJXHuxgVC0Z/GKISibrKCLohPgtG7yIxSk4C:user", "--auth-tokens=ada:" + Token,
	}
}

// settings name a cache file, since ntfy's cache in memory fails a request whenever a read meets a write.
const settings = `
cache-file: cache.db
cache-startup-queries: "pragma journal_mode = WAL; pragma synchronous = off; pragma busy_timeout = 60000;"
visitor-request-limit-burst: 100000
visitor-subscription-limit: 1000
`

// A Server is ntfy behind a port that stays the same when it restarts.
type Server struct {
	// URL is what `lacode phone setup` takes.
	URL string

	t testing.TB
	*process
}

type process struct {
	dir         string
	cmd         *exec.Cmd
	connections atomic.Int64
}

// For returns the same server for a subtest, which is then the one to fail.
func (s *Server) For(t testing.TB) *Server { return &Server{URL: s.URL, t: t, process: s.process} }

func program() string { return filepath.Join(rig.Repository(), ".cache/ntfy/bin/ntfy") }

// Need skips a test where ntfy is not installed, or fails it when CI=true.
func Need(t testing.TB) {
	t.Helper()
	if _, err := os.Stat(program()); err != nil && os.Getenv("CI") == "true" {
		t.Fatal("ntfy is missing; run `make deps`")
	} else if err != nil {
		t.Skip("left out: ntfy is missing; run `make deps`")
	}
}

// Start runs ntfy until the test ends, also inside a rig. It has no limit on the rate unless flags set one.
func Start(t testing.TB, flags ...string) *Server {
	t.Helper()
	Need(t)
	dir, err := os.MkdirTemp("", "ntfy") // t.TempDir can be too long for a socket
	if err != nil {
		t.Fatal(err)
	}
	port, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := &Server{URL: "http://" + port.Addr().String(), t: t, process: &process{dir: dir}}
	t.Cleanup(func() {
		_ = port.Close()
		s.Stop()
		if said, _ := os.ReadFile(filepath.Join(dir, "log")); t.Failed() {
			// Every request on a socket leaves a line about its address.
			t.Logf("ntfy's log:\n%s", regexp.MustCompile(`.*unable to parse IP.*\n`).ReplaceAll(said, nil))
		}
		_ = os.RemoveAll(dir)
	})
	go s.accept(port)
	s.Restart(flags...)
	return s
}

func (s *Server) socket() string { return filepath.Join(s.dir, "socket") }

// Stop kills ntfy, which loses its messages.
func (s *Server) Stop() {
	if s.cmd != nil {
		_ = s.cmd.Process.Kill()
		_ = s.cmd.Wait()
		s.cmd = nil
	}
	for _, suffix := range []string{"", "-wal", "-shm"} {
		_ = os.Remove(filepath.Join(s.dir, "cache.db"+suffix))
	}
}

// Restart is Stop, and then a new ntfy with these flags.
func (s *Server) Restart(flags ...string) {
	s.t.Helper()
	s.Stop()
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err == nil {
		defer func() { _ = log.Close() }()
		err = os.WriteFile(filepath.Join(s.dir, "server.yml"), []byte(settings), 0o600)
	}
	cmd := exec.Command(program(), append([]string{"serve", "--config=server.yml", "--listen-http=", "--listen-unix=" + s.socket()}, flags...)...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.dir, []string{"HOME=" + s.dir}, log, log
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		s.t.Fatal(err)
	}
	s.cmd = cmd
	for start := time.Now(); !s.listens(); wait.Sleep(s.t.Context(), 10*time.Millisecond) {
		if time.Since(start) > rig.Patience {
			said, _ := os.ReadFile(log.Name())
			s.t.Fatalf("ntfy did not start:\n%s", said)
		}
	}
}

func (s *Server) listens() bool {
	conn, err := net.Dial("unix", s.socket())
	return err == nil && conn.Close() == nil
}

// Connections counts those that are open to URL. The methods that play the phone make none.
func (s *Server) Connections() int { return int(s.connections.Load()) }

func (s *Server) accept(port net.Listener) {
	for {
		client, err := port.Accept()
		if err != nil {
			return
		}
		s.connections.Add(1)
		go func() {
			defer s.connections.Add(-1)
			defer func() { _ = client.Close() }()
			if server, err := net.Dial("unix", s.socket()); err == nil {
				join(client, server)
			}
		}()
	}
}

// join copies both ways until either side closes.
func join(a, b net.Conn) {
	var copying sync.WaitGroup
	for _, way := range [][2]net.Conn{{a, b}, {b, a}} {
		copying.Go(func() {
			_, _ = io.Copy(way[0], way[1])
			_ = way[0].Close()
		})
	}
	copying.Wait()
}

package opencode

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

const password = "test"

// A Server is a running `opencode serve`.
type Server struct {
	*Home
	URL string
	// Process is opencode itself.
	Process *os.Process
	// Stop ends it with SIGTERM, and waits. The test's clean-up does the same.
	Stop func()
}

// Start is NewHome and Serve.
func Start(t testing.TB, g Generation, o Options) *Server {
	t.Helper()
	return NewHome(t, g, o).Serve(t)
}

// Serve starts opencode and waits until it listens.
func (h *Home) Serve(t testing.TB) *Server {
	t.Helper()
	return h.serve(t, exec.Command(h.Binary(t)))
}

func (h *Home) serve(t testing.TB, cmd *exec.Cmd) *Server {
	t.Helper()
	output, err := os.Create(filepath.Join(h.Dir, "serve.log"))
	must(t, err)
	cmd.Args = append(cmd.Args, "serve", "--hostname", "127.0.0.1", "--port", freePort(t), "--print-logs")
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = h.Dir, h.Env, output, output
	must(t, cmd.Start())
	must(t, output.Close())
	s := &Server{Home: h, Process: cmd.Process, Stop: sync.OnceFunc(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		defer time.AfterFunc(10*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
		_ = cmd.Wait()
	})}
	t.Cleanup(func() {
		s.Stop()
		if t.Failed() {
			log := s.Output(t)
			t.Logf("opencode's warnings from lacode: %q\nthe end of its output:\n%s", s.Warnings(t), log[max(0, len(log)-1500):])
		}
	})
	listening := regexp.MustCompile(`listening on (http://127\.0\.0\.1:\d+)`)
	Eventually(t, "opencode listens", func() bool {
		match := listening.FindStringSubmatch(s.Output(t))
		if match != nil {
			s.URL = match[1]
		}
		return match != nil
	})
	return s
}

// Output is opencode's stdout and log so far.
func (s *Server) Output(t testing.TB) string {
	t.Helper()
	output, err := os.ReadFile(filepath.Join(s.Dir, "serve.log"))
	must(t, err)
	return string(output)
}

// Warnings are the lines of Output that come from the plugin.
func (s *Server) Warnings(t testing.TB) []string {
	t.Helper()
	return regexp.MustCompile(`lacode: .*`).FindAllString(s.Output(t), -1)
}

// Request calls opencode's HTTP API for a directory, and decodes the answer
// into out unless that is nil. It takes off opencode 2's {"data": …}.
func (s *Server) Request(dir, method, path string, in, out any) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var body io.Reader
	if in != nil {
		text, err := json.Marshal(in)
		if err != nil {
			return err
		}
		body = strings.NewReader(string(text))
	}
	request, err := http.NewRequestWithContext(ctx, method, s.URL+path, body)
	if err != nil {
		return err
	}
	request.SetBasicAuth("opencode", password)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-Opencode-Directory", dir)
	request.Close = true // opencode drops idle connections at moments of its own
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode >= 300 {
		return fmt.Errorf("%s %s: %s %s (%v)", method, path, response.Status, answer, err)
	}
	if out == nil {
		return nil
	}
	if s.Generation == 2 {
		out = &struct{ Data any }{out}
	}
	return json.Unmarshal(answer, out)
}

// freePort is needed because opencode takes port 0 to mean its usual one. A closed connection is left
// on the port, so that for a minute the system gives it only to a program that asks for it by number.
func freePort(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { _ = listener.Close() }()
	client, err := net.Dial("tcp", listener.Addr().String())
	must(t, err)
	accepted, err := listener.Accept()
	must(t, err)
	must(t, errors.Join(accepted.Close(), client.Close()))
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

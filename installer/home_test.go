package installer

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/lacode-dev/lacode/internal/adapter"
	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/edits"
	"github.com/lacode-dev/lacode/internal/userenv"
)

// Paths below a home.
const (
	settingsFile = ".config/lacode/config.json"
	pluginFile   = ".config/opencode/" + foundShim
	recordFile   = ".local/state/lacode/" + edits.RecordFile
)

// A scratchHome runs the steps of an install that concern one machine's files.
type scratchHome struct {
	t   *testing.T
	dir string
	// adapters, if set, stand in for the real ones.
	adapters []adapter.Adapter
}

func newScratchHome(t *testing.T) scratchHome { return scratchHome{t: t, dir: t.TempDir()} }

func (s scratchHome) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s scratchHome) path(name string) string { return filepath.Join(s.dir, name) }

func (s scratchHome) write(name, text string) {
	s.t.Helper()
	s.must(os.MkdirAll(filepath.Dir(s.path(name)), 0o700))
	s.must(disk.Write(s.path(name), []byte(text), 0o600))
}

// read returns nothing for a file that is missing.
func (s scratchHome) read(name string) string {
	content, _ := os.ReadFile(s.path(name))
	return string(content)
}

func (s scratchHome) getenv(name string) string {
	return map[string]string{"HOME": s.dir, "SHELL": "/bin/sh"}[name]
}

func (s scratchHome) home() *home {
	s.t.Helper()
	h, err := Installer{Getenv: s.getenv}.withOutputs().readHome()
	s.must(err)
	if s.adapters != nil {
		h.adapters, h.sites = s.adapters, userenv.Inherited(s.dir, s.getenv, s.adapters).Sites(s.adapters, h.paths.Binary())
	}
	return h
}

// run does work under the home's lock, as each install and uninstall does.
func (s scratchHome) run(work func(h *home)) {
	s.t.Helper()
	h := s.home()
	s.must(h.begin(s.t.Context()))
	s.must(h.reclaim(nil))
	work(h)
	s.must(h.end())
}

func (s scratchHome) converge(h *home, request machineRequest) (steps []edits.Step, warnings []string) {
	s.t.Helper()
	request.binary = edits.File(h.paths.Binary(), []byte("a program"), 0o755)
	c, warnings, err := h.planMachine(request)
	s.must(err)
	steps, err = h.converge(s.t.Context(), c)
	s.must(err)
	return steps, warnings
}

func (s scratchHome) install(request machineRequest) (warnings []string) {
	s.t.Helper()
	s.run(func(h *home) { _, warnings = s.converge(h, request) })
	return warnings
}

func (s scratchHome) uninstall() (err error) {
	s.t.Helper()
	s.run(func(h *home) { err = h.removeLacode(s.t.Context()) })
	return err
}

// withAgents asks for these agents, whether they are there or not.
func withAgents(names ...string) machineRequest {
	return machineRequest{agents: names, evenIfAbsent: true}
}

package running

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/paths"
)

func find(t *testing.T, pid int) Process {
	t.Helper()
	process, err := Find(pid)
	if err != nil {
		t.Fatal(err)
	}
	return process
}

func register(t *testing.T, p paths.Paths, process Process) {
	t.Helper()
	if err := Register(p, Agent{Name: "opencode", Process: process, File: "/plugins/lacode.js"}); err != nil {
		t.Fatal(err)
	}
}

// startChild runs a program whose name looks like further fields of /proc/PID/stat.
func startChild(t *testing.T) (process Process, end func()) {
	t.Helper()
	program := filepath.Join(t.TempDir(), "a) Z 1 (b")
	if err := os.Symlink("/bin/sh", program); err != nil {
		t.Fatal(err)
	}
	child := exec.Command(program, "-c", "read line")
	child.Args[0] = "sh"
	if _, err := child.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	end = func() {
		_ = child.Process.Kill()
		_ = child.Wait()
	}
	t.Cleanup(end)
	return find(t, child.Process.Pid), end
}

func TestAnAgentIsListedUntilItEndsAndItsLoadIsRemembered(t *testing.T) {
	p := paths.Paths{Home: t.TempDir()}
	if _, found, err := LastLoad(p, "opencode"); found || err != nil {
		t.Fatalf("an empty home has a load: %v, %v", found, err)
	}
	child, end := startChild(t)
	before := time.Now()
	register(t, p, child)
	if agents, err := Agents(p); len(agents) != 1 || agents[0].Process != child || err != nil {
		t.Fatalf("got %+v, %v", agents, err)
	}
	end()
	if agents, err := Agents(p); len(agents) != 0 || err != nil {
		t.Fatalf("after its end: %+v, %v", agents, err)
	}
	if last, _, err := LastLoad(p, "opencode"); last.File != "/plugins/lacode.js" || last.Loaded.Before(before) {
		t.Errorf("got %+v, %v", last, err)
	}
	register(t, p, find(t, os.Getpid()))
	if files, _ := os.ReadDir(processDir(p)); len(files) != 1 {
		t.Errorf("the ended agent's file stays: %v", files)
	}
}

func TestAProcessIsKnownByMoreThanItsID(t *testing.T) {
	for name, c := range map[string]struct {
		change       func(*Process)
		alive, ended bool
	}{
		"the same":          {func(*Process) {}, true, false},
		"a renamed machine": {func(p *Process) { p.Machine = "other" }, true, false},
		"a reused id":       {func(p *Process) { p.Start++ }, false, true},
		"an earlier boot":   {func(p *Process) { p.Boot = "other" }, false, true},
		"another machine":   {func(p *Process) { p.Machine, p.Boot = "other", "other" }, false, false},
		"another container": {func(p *Process) { p.Namespace = "other" }, false, false},
	} {
		process := find(t, os.Getpid())
		c.change(&process)
		if process.Alive() != c.alive || process.Ended() != c.ended {
			t.Errorf("%s: alive is %v and ended %v", name, process.Alive(), process.Ended())
		}
	}
}

func TestOnlyAnAgentAboveThisProcessIsItsAncestor(t *testing.T) {
	p := paths.Paths{Home: t.TempDir()}
	child, _ := startChild(t)
	register(t, p, child)
	formerOwnerOfTheID := find(t, os.Getppid())
	formerOwnerOfTheID.Start--
	register(t, p, formerOwnerOfTheID)
	if err := disk.Write(filepath.Join(processDir(p), "damaged.json"), []byte("{"), 0o600); err != nil {
		t.Fatal(err)
	}
	if a, found, err := Ancestor(p); found || err != nil {
		t.Fatalf("got %+v, %v", a, err)
	}
	parent, err := inspect(os.Getppid())
	if err != nil || parent.parent == 0 {
		t.Skip("this process has no grandparent")
	}
	register(t, p, find(t, parent.parent))
	if a, _, err := Ancestor(p); a.PID != parent.parent {
		t.Errorf("got %+v, %v", a, err)
	}
}

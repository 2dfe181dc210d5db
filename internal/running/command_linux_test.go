package running

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

func TestACommandIsFoundByItsProgramsName(t *testing.T) {
	dir := t.TempDir()
	program := filepath.Join(dir, "lacode-sample")
	if err := os.Symlink("/bin/sh", program); err != nil {
		t.Fatal(err)
	}
	child := exec.CommandContext(t.Context(), program, "-c", "echo; read line", "two words")
	child.Dir, child.Env = dir, []string{"COLOUR=dark blue"}
	stdin, _ := child.StdinPipe()
	stdout, _ := child.StdoutPipe()
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = stdin.Close(), child.Wait() }()
	if _, err := stdout.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	found := slices.DeleteFunc(Commands("lacode-sam"), func(c Command) bool { return c.Parent != os.Getpid() })
	if len(found) != 1 {
		t.Fatalf("want one command, got %+v", found)
	}
	c := found[0]
	if c.PID != child.Process.Pid || !slices.Equal(c.Args, child.Args) || c.Directory != dir || c.Getenv("COLOUR") != "dark blue" || c.Getenv("COL") != "" || c.RunsAt(os.DevNull) {
		t.Errorf("got %+v for %v", c, child.Args)
	}
}

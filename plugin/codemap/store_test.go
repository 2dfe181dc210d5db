package codemap

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/paths"
)

const interval = 10 * time.Minute

func noon() time.Time { return time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC) }

type fixture struct {
	store
	t     *testing.T
	paths paths.Paths
}

func newFixture(t *testing.T) fixture {
	home := RealPath(t.TempDir())
	f := fixture{t: t, paths: paths.Paths{Home: home, ConfigHome: filepath.Join(home, ".config")}}
	f.store = storeOf(f.paths, Project{Root: filepath.Join(home, "my project"), Automatic: true})
	f.write(".gitignore", "*.log\n")
	f.write("internal/build/build.go", "")
	f.write("old/gone.go", "")
	f.shell("git init -q && git add . && git -c user.name=dev -c user.email=dev@example.test commit -qm init")
	return f
}

func (f fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f fixture) write(path, text string) {
	f.must(disk.Write(filepath.Join(f.Root, path), []byte(text), 0o600))
}

func (f fixture) shell(script string) {
	cmd := exec.Command("sh", "-c", script)
	cmd.Dir, cmd.Env = f.Root, []string{"HOME=" + f.paths.Home, "PATH=" + os.Getenv("PATH")}
	f.must(cmd.Run())
}

func (f fixture) edit(names ...string) {
	var files []string
	for _, name := range names {
		files = append(files, filepath.Join(f.Root, name))
	}
	f.must(f.record(f.t.Context(), files))
}

func (f fixture) expectWaiting(want ...string) {
	f.t.Helper()
	if status, err := f.load(); err != nil || !slices.Equal(status.Waiting(), want) {
		f.t.Fatalf("waiting: %q, %v; want %q", status.Waiting(), err, want)
	}
}

// run tries a run some time after noon. The prompt is empty if there was none.
func (f fixture) run(after time.Duration, work func() error) (prompt string, report Report, wait time.Duration) {
	report, wait, err := f.runIfDue(f.t.Context(), noon().Add(after), interval, func(text string) error {
		prompt = text
		return work()
	})
	f.must(err)
	return prompt, report, wait
}

func (f fixture) writesMap(text string) func() error {
	return func() error {
		f.write(Folder+"/contexts.md", text)
		return nil
	}
}

func TestLocate(t *testing.T) {
	f := newFixture(t)
	home := f.paths.Home
	f.shell("git init -q .. && mkdir ../loose && ln -s 'my project' ../link")
	for dir, want := range map[string]Project{
		"my project": f.Project, "my project/internal": f.Project, "link/internal": f.Project,
		".": {Root: home}, "loose": {Root: filepath.Join(home, "loose")},
	} {
		if got := Locate(filepath.Join(home, dir), home); got != want {
			t.Errorf("%s is in %+v", dir, got)
		}
	}
}

func TestUS20_OnlySourcesCount(t *testing.T) {
	f := newFixture(t)
	f.edit("a.log", ".opencode/context/contexts.md", "dist/a.js", "web/dist/a.js", "web/node_modules/a/b.js", ".git/config", "../outside.go")
	if prompt, _, wait := f.run(0, nil); prompt != "" || wait != 0 {
		t.Errorf("there was a run: %q", prompt)
	}
	if _, err := os.Stat(f.paths.State()); err == nil {
		t.Error("state was written for nothing")
	}
	f.edit("internal/build/new.go", "build", ":(odd\nname é.go", ":odd.log", "-x", "-x")
	f.expectWaiting("-x", ":(odd\nname é.go", "build", "internal/build/new.go")
}

func TestUS20_ShellEditsAreFoundByGit(t *testing.T) {
	f := newFixture(t)
	f.shell("touch -t 200001010000 earlier.go && rm -r old && mkdir new && touch 'new/a b.go' x.log")
	got, err := f.changedSince(t.Context(), time.Now().Add(-time.Hour))
	if want := []string{f.Root + "/old/gone.go", f.Root + "/new/a b.go"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestUS20_RunsTakeTurnsAndAreJudgedByTheFiles(t *testing.T) {
	f := newFixture(t)
	f.edit("a.go")
	prompt, report, _ := f.run(0, func() error { return nil })
	if !strings.Contains(prompt, "bootstrap") || !strings.HasSuffix(prompt, "\n- a.go") || report.Outcome != Failed {
		t.Fatalf("a bootstrap that wrote nothing: %q, %+v", prompt, report)
	}
	f.edit("b.go")
	if prompt, _, wait := f.run(4*time.Minute, nil); prompt != "" || wait != 6*time.Minute {
		t.Fatalf("too soon: %q, %v", prompt, wait)
	}
	prompt, report, _ = f.run(interval, func() error {
		f.edit("b.go")
		return f.writesMap("one")()
	})
	if !strings.HasSuffix(prompt, "\n- a.go\n- b.go") || report.String() != "the last update ran to its end; it changed contexts.md" {
		t.Fatalf("the bootstrap: %q, %v", prompt, report)
	}
	f.expectWaiting("b.go") // it was edited again during the run

	_, report, _ = f.run(2*interval, func() error { return errors.Join(f.writesMap("two")(), errors.New("no model")) })
	if !reflect.DeepEqual(report, Report{Outcome: Failed, Files: []string{"contexts.md"}, Error: "no model"}) {
		t.Fatalf("a failure halfway: %+v", report)
	}
	prompt, report, _ = f.run(3*interval, f.writesMap("two"))
	if !strings.Contains(prompt, "incremental update") || report.Outcome != Unchanged || !strings.Contains(report.String(), "not changed") {
		t.Fatalf("writing the same text: %q, %v", prompt, report)
	}
	f.expectWaiting()

	f.edit("c.go")
	if _, _, wait := f.run(-24*time.Hour, nil); wait != interval {
		t.Errorf("with the clock set back, the wait is %v", wait)
	}
}

func TestUS20_ACrashStrandsNothing(t *testing.T) {
	f := newFixture(t)
	f.edit("a.go")
	var midRun []byte
	f.run(0, func() (err error) {
		midRun, err = os.ReadFile(f.stem + ".json")
		return errors.Join(err, f.writesMap("one")())
	})
	f.must(os.WriteFile(f.stem+".json", midRun, 0o600))
	if prompt, _, _ := f.run(interval, f.writesMap("two")); !strings.HasSuffix(prompt, "- a.go") {
		t.Errorf("after the crash: %q", prompt)
	}
}

// Each caller opens the locks for itself, as another process would.
func TestUS21_OneCartographerAtATime(t *testing.T) {
	f := newFixture(t)
	var runs atomic.Int32
	var callers sync.WaitGroup
	var edited []string
	for i := range 8 {
		edited = append(edited, fmt.Sprint(i, ".go"))
		callers.Go(func() {
			f.edit(fmt.Sprint(i, ".go"))
			f.run(0, func() error { return fmt.Errorf("run %d fails", runs.Add(1)) })
		})
	}
	if callers.Wait(); runs.Load() != 1 {
		t.Errorf("%d runs in one interval", runs.Load())
	}
	f.expectWaiting(edited...)
	f.run(interval, func() error {
		if prompt, _, wait := f.run(3*interval, nil); prompt != "" || wait == 0 {
			t.Errorf("beside a long run: %q, %v", prompt, wait)
		}
		return nil
	})
}

func TestAVastChangeIsNamedByItsFolders(t *testing.T) {
	var deep, flat []string
	for i := range 5000 {
		deep, flat = append(deep, fmt.Sprintf("gen/p%d/f%d.go", i%2, i)), append(flat, fmt.Sprint(i))
	}
	if got := union(deep, []string{"main.go"}); !slices.Equal(got, []string{"gen/p0/", "gen/p1/", "main.go"}) {
		t.Errorf("got %q", got)
	}
	if got := union(flat, deep); !slices.Equal(got, []string{"./"}) {
		t.Errorf("got %q", got)
	}
}

func TestDamagedStateIsReplacedAndNewerStateKept(t *testing.T) {
	f := newFixture(t)
	f.must(disk.Write(f.stem+".json", []byte(`{"format":1,"pend`), 0o600))
	f.edit("a.go")
	f.expectWaiting("a.go")
	f.must(disk.Write(f.stem+".json", []byte(`{"format":2}`), 0o600))
	if err := f.record(t.Context(), []string{f.Root + "/b.go"}); !errors.Is(err, disk.ErrFormat) {
		t.Errorf("got %v", err)
	}
}

func TestFormat1Opens(t *testing.T) {
	p := paths.Paths{Home: t.TempDir()}
	if err := os.CopyFS(p.State("map"), os.DirFS("testdata/format1")); err != nil {
		t.Fatal(err)
	}
	want := []Status{{
		Project: "/home/dev/shop", Pending: []string{"cart/total.go"}, Taken: []string{"cart/cart.go", "docs/"},
		Started: time.Date(2026, 3, 1, 9, 30, 0, 0, time.UTC), Report: Report{Outcome: Failed, Files: []string{"contexts.md"}, Error: "Rate limit exceeded"},
	}}
	if got, err := Statuses(p); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

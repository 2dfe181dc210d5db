package edits

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

type home struct {
	t   *testing.T
	dir string
}

// newHome is in memory where it can be: the crash tests sync many thousands of times.
func newHome(t *testing.T) *home {
	dir, err := os.MkdirTemp("/dev/shm", "edits-")
	if err != nil {
		return &home{t, t.TempDir()}
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return &home{t, dir}
}

func (h *home) path(name string) string { return filepath.Join(h.dir, name) }
func (h *home) state() string           { return h.path(".local/state/app") }

func (h *home) write(name, content string) {
	must(h.t, os.MkdirAll(filepath.Dir(h.path(name)), 0o755))
	must(h.t, os.WriteFile(h.path(name), []byte(content), 0o644))
}

func (h *home) read(name string) string {
	content, _ := os.ReadFile(h.path(name))
	return string(content)
}

// snapshot has the mode and content of every path, but for those below the skipped ones.
func (h *home) snapshot(skipped ...string) map[string]string {
	files := map[string]string{}
	must(h.t, filepath.Walk(h.dir, func(path string, info fs.FileInfo, err error) error {
		name := strings.TrimPrefix(path, h.dir+"/")
		if err == nil && path != h.dir {
			files[name] = info.Mode().String() + " " + h.read(name)
		}
		return err
	}))
	return without(files, skipped)
}

func without(files map[string]string, skipped []string) map[string]string {
	maps.DeleteFunc(files, func(name, _ string) bool { return slices.Contains(skipped, strings.Split(name, "/")[0]) })
	return files
}

// converge wants every step to be taken.
func (h *home) converge(r *Record, goals ...Goal) Change {
	h.t.Helper()
	change, err := r.Converge(h.t.Context(), goals...)
	must(h.t, err)
	for _, step := range change.Steps {
		must(h.t, step.Blocked)
	}
	return change
}

// set is one whole run for one owner.
func (h *home) set(owner string, wants ...Want) []Step {
	h.t.Helper()
	r, err := Open(h.t.Context(), h.state(), Options{})
	must(h.t, err)
	change, err := r.Converge(h.t.Context(), Goal{owner, wants})
	must(h.t, errors.Join(err, r.Close()))
	return change.Steps
}

func actions(steps []Step) (actions []Action) {
	for _, step := range steps {
		actions = append(actions, step.Action)
	}
	return actions
}

func TestASharedFileStaysUntilItsLastOwnerGoes(t *testing.T) {
	h := newHome(t)
	h.write("skill.md", "theirs")
	original := h.snapshot()
	skill := func(text string) Want { return File(h.path("skill.md"), []byte(text), 0o600) }
	h.set("first", skill("ours"))
	same(t, "the second owner's steps", h.set("second", skill("ours")), nil)

	steps := h.set("third", skill("other"), File(h.path("more"), nil, 0o600))
	same(t, "a conflict blocks one step", []bool{errors.Is(steps[0].Blocked, ErrConflict), steps[1].Blocked == nil}, []bool{true, true})
	steps = h.set("third", Line(h.path("skill.md"), "a line", ""))
	same(t, "a line in another's file conflicts", errors.Is(steps[1].Blocked, ErrConflict), true)

	h.set("first")
	same(t, "the file with one owner left", h.read("skill.md"), "ours")
	same(t, "the last owner's steps", actions(h.set("second")), []Action{Restore})
	same(t, "the home", h.snapshot(), original)
}

func TestWhatTheUserChangedOrHadAlreadyStays(t *testing.T) {
	h := newHome(t)
	h.write("had.txt", "line\n")
	h.write("script", "")
	wants := func(version string) (wants []Want) {
		for _, w := range []Want{
			File(h.path("file"), []byte(version), 0o600),
			Block(h.path("rules"), "# begin", "# end", version),
			Setting(h.path("json"), "key", json.RawMessage(version)),
			Line(h.path("had.txt"), "line", ""),
		} {
			w.Manner = ReplaceOwn
			wants = append(wants, w)
		}
		return append(wants, Mode(h.path("script"), 0o700))
	}
	h.set("kit", wants("1")...)
	same(t, "the block", h.read("rules"), "# begin\n1\n# end\n")
	same(t, "an update", actions(h.set("kit", wants("2")...)), []Action{Write, Write, Write})
	for _, name := range []string{"file", "rules", "json"} {
		h.write(name, strings.Replace(h.read(name), "2", "7", 1))
	}
	same(t, "an update of what was changed", actions(h.set("kit", wants("3")...)), []Action{Skip, Skip, Skip})
	must(t, os.Chmod(h.path("script"), 0o750))
	changed := h.snapshot(".local")
	same(t, "the removal", actions(h.set("kit")), []Action{Leave, Leave, Leave, Leave})
	same(t, "the home", h.snapshot(), changed)
}

func TestAdoptedThingsGoWithTheirOwner(t *testing.T) {
	h := newHome(t)
	h.write("file", "old")
	h.write("keys", "mine\nfrom=here KEY\n")
	wants := []Want{File(h.path("file"), []byte("new"), 0o600), Line(h.path("keys"), "KEY comment", "KEY")}
	wants[0].Manner, wants[1].Manner = Adopt, Adopt
	h.set("app", wants...)
	h.set("app")
	same(t, "the home", h.snapshot(), map[string]string{"keys": "-rw-r--r-- mine\n"})
}

func TestAnUndoKeepsWhatAnotherOwnerAddedMeanwhile(t *testing.T) {
	h := newHome(t)
	h.write("keys", "mine")
	line := func(owner, text string) Goal { return Goal{owner, []Want{Line(h.path("keys"), text, "")}} }
	r, err := Open(t.Context(), h.state(), Options{})
	must(t, err)
	h.converge(r, line("a", "old"))
	change := h.converge(r, line("a", "new"))
	h.converge(r, line("b", "other"))
	must(t, r.Undo(t.Context(), change))
	same(t, "the keys", h.read("keys"), "mine\nother\nold\n")
	h.converge(r, Goal{Owner: "a"}, Goal{Owner: "b"})
	must(t, r.Close())
	same(t, "the keys at the end", h.read("keys"), "mine")
}

func TestAFileThatCannotBeEditedBlocksItsOwnStepAlone(t *testing.T) {
	h := newHome(t)
	for name, content := range map[string]string{"huge": "", "read-only": "", "broken": "{", "open": "# begin\n", "utf16": "a\x00", "folder/x": ""} {
		h.write(name, content)
	}
	must(t, errors.Join(os.Truncate(h.path("huge"), 3<<30), os.Chmod(h.path("read-only"), 0o444), syscall.Mkfifo(h.path("pipe"), 0o600)))
	block := func(name, text string) Want { return Block(h.path(name), "# begin", "# end", text) }
	for cause, w := range map[string]Want{
		"limit is 1 MiB":     Setting(h.path("huge"), "key", json.RawMessage("1")),
		"limit is 16 MiB":    block("huge", ""),
		"limit is 256 MiB":   File(h.path("huge"), nil, 0o600),
		"not a regular file": block("pipe", ""),
		"read-only":          block("read-only", ""),
		"line 1":             Entry(h.path("broken"), "key", json.RawMessage("1")),
		`no "# end"`:         block("open", ""),
		"UTF-16":             block("utf16", ""),
		"may hold neither":   block("new", "a\n# end\nb"),
		"not one line":       Line(h.path("new"), "a\nb", ""),
		"is a folder":        File(h.path("folder"), nil, 0o600),
	} {
		steps := h.set("app", w, File(h.path("fine"), []byte(cause), 0o600))
		if steps[0].Blocked == nil || !strings.Contains(steps[0].Blocked.Error(), cause) || h.read("fine") != cause {
			t.Errorf("want %q and the other file written, got %+v", cause, steps)
		}
	}
}

func TestADamagedRecordIsOnlySetAsideOnRequest(t *testing.T) {
	for _, content := range []string{"", "\x00\x00", `{"format":1,"edits":[`, `{"format":1,"edits":[{"owner":"a","kind":"file","path":"x"}]}`} {
		h := newHome(t)
		h.write(".local/state/app/"+RecordFile, content)
		_, err := Open(t.Context(), h.state(), Options{})
		same(t, "the error is ErrDamaged", errors.Is(err, ErrDamaged), true)
		r, err := Open(t.Context(), h.state(), Options{Rebuild: true})
		must(t, err)
		must(t, r.Close())
		same(t, "what was set aside", h.snapshot()[".local/state/app/"+DamagedFile], "-rw-r--r-- "+content)
	}
}

// comesBack gives each want an owner, and takes them away in the given order.
func comesBack(t *testing.T, original []byte, order []int, wants func(path string) []Want) {
	h := newHome(t)
	h.write("file", string(original))
	for i, w := range wants(h.path("file")) {
		if steps := h.set(string(rune('a'+i)), w); len(steps) > 0 && steps[0].Blocked != nil {
			t.Skip("the file is refused")
		}
		same(t, "a second run's steps", h.set(string(rune('a'+i)), w), nil)
	}
	for _, i := range order {
		h.set(string(rune('a' + i)))
	}
	same(t, "the file", h.read("file"), string(original))
}

func FuzzTextComesOutAsItWentIn(f *testing.F) {
	for _, seed := range []string{"", "\n", "key", "key\n", "# a\r\nkey", "a\r\n\r\n", "\ufeffkey\r", "\ufeff"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, original []byte) {
		if bytes.Contains(original, []byte("KEY")) {
			t.Skip("the keys are new, so the user has no line with one")
		}
		for _, order := range [][]int{{0, 1, 2}, {2, 1, 0}, {1, 0, 2}} {
			comesBack(t, original, order, func(path string) []Want {
				return []Want{Line(path, "first KEY1", "KEY1"), Block(path, "# KEY", "# /KEY", "a\nb"), Line(path, "second KEY2", "KEY2")}
			})
		}
	})
}

func FuzzSettingsComeOutAsTheyWentIn(f *testing.F) {
	for _, seed := range []string{"", "{}", "// only\n", "\ufeff{\r\n\t\"Pool\": \"on\", // c\r\n}", `{"plugin": [/* c */ "a",], "pool": false}`, `{"plugin": [["/dir", {"a": 1}]]}`, "{"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, original []byte) {
		comesBack(t, original, []int{2, 1, 0}, func(path string) []Want {
			return []Want{Setting(path, "pool", json.RawMessage("false")), Setting(path, "map", json.RawMessage("true")), Entry(path, "plugin", json.RawMessage(`["/dir", {}]`))}
		})
	})
}

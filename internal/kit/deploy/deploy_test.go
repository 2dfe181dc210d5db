package deploy

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lacode-dev/lacode/internal/adapter"
	"github.com/lacode-dev/lacode/internal/kit"
	"github.com/lacode-dev/lacode/internal/paths"
	"github.com/lacode-dev/lacode/internal/session"
)

// testMachine has two made-up agents. The first has a folder for rules, and the second only its instruction file.
func testMachine(t *testing.T, home string) Machine {
	t.Helper()
	m := Machine{Paths: paths.Paths{Home: home}, Getenv: func(name string) string { return map[string]string{"SHELL": "/bin/sh"}[name] }}
	for name, kinds := range map[string][]kit.Kind{"one": kit.Kinds(), "two": {kit.Skill}} {
		must(t, os.MkdirAll(filepath.Join(home, name), 0o700))
		layout := func(p kit.Place) kit.Layout {
			l := kit.Layout{Folders: map[kit.Kind][]string{}, Instructions: filepath.Join(p.Dir(name), "notes.md")}
			for _, kind := range kinds {
				l.Folders[kind] = []string{filepath.Join(p.Dir(name), kind.Folder())}
			}
			return l
		}
		m.Adapters = append(m.Adapters, adapter.Adapter{Name: name, Title: name, ConfigDir: name, Kit: kit.Dialect{Layout: layout, Adapt: func(*kit.Draft) error { return nil }}})
	}
	return m
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func filesIn(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			content, _ := os.ReadFile(path)
			files[path] = string(content)
		}
		return err
	}))
	return files
}

func statesIn(report Report) map[State]int {
	counts := map[State]int{}
	for _, k := range report.Kits {
		for _, agent := range k.Agents {
			for _, item := range agent.Items {
				counts[item.State]++
			}
		}
	}
	return counts
}

// The walk turns changing kits on and off while the user writes files of their own, also over the kits'.
func TestNothingOfTheUsersIsEverLost(t *testing.T) {
	itemFiles := []string{"skills/s/SKILL.md", "skills/s/extra", "commands/c.md", "rules/r.md", "rules/q.md"}
	for seed := range uint64(6) {
		random, home := rand.New(rand.NewPCG(seed, 0)), t.TempDir()
		m, instructions := testMachine(t, home), filepath.Join(home, "two/notes.md")
		// users has what the user last wrote to each file, without the kits' blocks.
		users := map[string]string{}
		for step := range 25 {
			name := fmt.Sprint("kit", random.IntN(2))
			switch random.IntN(5) {
			case 0:
				path := filepath.Join(home, "one", itemFiles[random.IntN(len(itemFiles))])
				users[path] = fmt.Sprintln("the user's", step)
				must(t, os.MkdirAll(filepath.Dir(path), 0o700))
				must(t, os.WriteFile(path, []byte(users[path]), 0o600))
			case 1:
				line := fmt.Sprintln("the user's", step)
				users[instructions] += line
				must(t, os.WriteFile(instructions, []byte(filesIn(t, home)[instructions]+line), 0o600))
			case 2:
				_, err := m.Do(t.Context(), Request{Verb: Off, Names: []string{name}})
				must(t, err)
			default:
				var files []kit.File
				for i, path := range itemFiles {
					if i == 0 || random.IntN(3) > 0 {
						files = append(files, kit.File{Path: path, Content: fmt.Appendln(nil, "version", random.IntN(8)/7)})
					}
				}
				turnOnOrBeRefused(t, m, name, files)
			}
			now := filesIn(t, home)
			for path, want := range users {
				if kit.WithoutBlocks([]byte(now[path])) != strings.TrimSpace(want) {
					t.Fatalf("seed %d, step %d: %s has %q, and the user wrote %q", seed, step, path, now[path], want)
				}
			}
		}
		_, err := m.TurnAllOff(t.Context())
		must(t, err)
		if diff := cmp.Diff(users, filesIn(t, home)); diff != "" {
			t.Errorf("seed %d: with every kit off, the files differ from the user's: %s", seed, diff)
		}
	}
}

// turnOnOrBeRefused checks that a dry run and a refusal write nothing, and that nothing is outdated after a real run.
func turnOnOrBeRefused(t *testing.T, m Machine, name string, files []kit.File) {
	t.Helper()
	k, err := kit.Assemble(name, files)
	must(t, err)
	before := filesIn(t, m.Paths.Home)
	q := Request{Verb: On, Names: []string{name}, Kits: []kit.Kit{k}, DryRun: true}
	foreseen, refusal := m.Do(t.Context(), q)
	q.DryRun = false
	var done Report
	if refusal != nil {
		_, err = m.Do(t.Context(), q)
		if err == nil || !strings.Contains(err.Error(), "differently") {
			t.Fatalf("the dry run was refused (%v), and the real one gave %v", refusal, err)
		}
	}
	if diff := cmp.Diff(before, filesIn(t, m.Paths.Home)); diff != "" {
		t.Fatalf("a dry run or a refusal has written: %s", diff)
	}
	if refusal != nil {
		return
	}
	done, err = m.Do(t.Context(), q)
	must(t, err)
	if diff := cmp.Diff(foreseen.Kits, done.Kits); diff != "" {
		t.Fatalf("the dry run said otherwise: %s", diff)
	}
	status, err := m.Do(t.Context(), Request{Verb: Status, Names: q.Names})
	must(t, err)
	status.Kits[0].Compare(k)
	if states := statesIn(status); states[Outdated]+states[Missing] > 0 {
		t.Fatalf("just after on, the status is %+v", status)
	}
}

func TestAnUninstallIsNotHeldUpByADamagedRecord(t *testing.T) {
	m := testMachine(t, t.TempDir())
	must(t, os.MkdirAll(m.recordDir(), 0o700))
	must(t, os.WriteFile(filepath.Join(m.recordDir(), "install.json"), []byte("{"), 0o600))
	if _, err := m.Do(t.Context(), Request{Verb: Status}); err == nil || !strings.Contains(err.Error(), "remove ~/.local/state/lacode/kits") {
		t.Errorf("want the next step, got %v", err)
	}
	if warnings, err := m.TurnAllOff(t.Context()); err != nil || len(warnings) != 1 {
		t.Errorf("want one warning, got %q and %v", warnings, err)
	}
}

// Never change the samples: a release that cannot open them needs a migration.
func TestKitsOfFormat1AreReadAndTurnedOff(t *testing.T) {
	home := t.TempDir()
	must(t, os.CopyFS(home, os.DirFS("testdata/format1")))
	m := testMachine(t, home)
	record := filepath.Join(m.recordDir(), "install.json")
	must(t, os.WriteFile(record, []byte(strings.ReplaceAll(filesIn(t, home)[record], "/home/dev", home)), 0o600))
	status, err := m.Do(t.Context(), Request{Verb: Status})
	must(t, err)
	if diff := cmp.Diff(map[State]int{Current: 8}, statesIn(status)); diff != "" || status.Kits[1].Project != "~/shop" {
		t.Errorf("got %+v: %s", status, diff)
	}
	if text := session.StoreOf(m.Paths).KitText("k3xq7w2m"); text != "Be brief." {
		t.Errorf("the session has %q", text)
	}
	_, err = m.TurnAllOff(t.Context())
	must(t, err)
	must(t, os.RemoveAll(m.Paths.State("sessions")))
	if diff := cmp.Diff(map[string]string{home + "/two/notes.md": "Mine."}, filesIn(t, home)); diff != "" {
		t.Error(diff)
	}
}

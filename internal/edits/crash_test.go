package edits

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
)

// A story is some runs of a program that edits one home, drawn from a seed.
type story struct {
	h      *home
	random *rand.Rand
	// changesLeft counts down to the crash. It is negative once that has happened.
	changesLeft int
	// version is the one that all owners want in the present run, so that none conflict.
	version int
}

type crash struct{}

func (s *story) owners() []string { return []string{"a", "b", "c"} }

func newStory(t *testing.T, seed uint64) *story {
	s := &story{h: newHome(t), random: rand.New(rand.NewPCG(seed, 11))}
	for _, file := range [][]string{
		{"bin/tool", "the user's tool", ""},
		{"dotfiles/keys", "one\n", "\ufeffone\r\ntwo", ""},
		{"rules.md", "# Mine\n\ntext", "a\r\n", "<!-- x -->\ntheirs\n<!-- /x -->\nafter\n"},
		{"conf/settings.json", "{}", "// mine\n{\n  \"on\": \"theirs\", // why\n}\n", "\ufeff{\r\n\t\"hooks\": {\"stop\": [\"theirs\"]}\r\n}", ""},
	} {
		if pick := s.random.IntN(len(file)); pick > 0 {
			s.h.write(file[0], file[pick])
		}
	}
	s.h.write("script", "theirs")
	s.h.write("dotfiles/other", "theirs")
	must(t, os.Symlink("dotfiles/keys", s.h.path("keys")))
	if s.random.IntN(2) == 0 {
		must(t, os.Mkdir(s.h.path(".local"), 0o755))
	}
	return s
}

func (s *story) goals() (goals []Goal) {
	s.version++
	path, number := s.h.path, json.RawMessage(fmt.Sprint(s.version))
	text := fmt.Sprint("version ", s.version)
	for _, owner := range s.owners() {
		goal := Goal{Owner: owner}
		for _, w := range []Want{
			File(path("bin/tool"), []byte(text), 0o755),
			File(path("deep/er/"+owner), []byte(text), 0o600),
			Folder(path("empty/folder"), 0o750),
			Mode(path("script"), 0o700),
			Line(path("keys"), "key "+owner, ""),
			Line(path("dotfiles/keys"), "shared key", ""),
			Block(path("rules.md"), "<!-- x -->", "<!-- /x -->", text),
			Block(path("rules.md"), "<!-- "+owner+" -->", "<!-- /"+owner+" -->", text),
			Setting(path("conf/settings.json"), "on", number),
			Entry(path("conf/settings.json"), "stop", json.RawMessage(`{"run":"`+owner+`"}`), "hooks"),
		} {
			if s.random.IntN(3) == 0 {
				goal.Wants = append(goal.Wants, w)
			}
		}
		goals = append(goals, goal)
	}
	return goals
}

// run opens the record, uses it and closes it, and reports whether it got that far.
func (s *story) run(use func(*Record)) (survived bool) {
	r := &Record{dir: s.h.state(), beforeChange: func() {
		if s.changesLeft--; s.changesLeft == -1 {
			panic(crash{})
		}
	}}
	defer func() {
		if cause := recover(); cause != nil && cause != (crash{}) {
			panic(cause)
		}
		if !survived && r.unlock != nil {
			r.unlock()
		}
	}()
	must(s.h.t, r.open(s.h.t.Context(), Options{}))
	use(r)
	must(s.h.t, r.Close())
	return true
}

// tell runs an install, an upgrade that is undone, another upgrade and the removal of each owner.
func (s *story) tell() (survived bool) {
	h := s.h
	if !s.run(func(r *Record) { h.converge(r, s.goals()...) }) {
		return false
	}
	before := h.snapshot(".local")
	if !s.run(func(r *Record) { must(h.t, r.Undo(h.t.Context(), h.converge(r, s.goals()...))) }) {
		return false
	}
	same(h.t, "the home after an undo", h.snapshot(".local"), before)
	return s.run(func(r *Record) { h.converge(r, s.goals()...) }) && s.run(s.dropAll)
}

func (s *story) dropAll(r *Record) {
	for _, i := range s.random.Perm(len(s.owners())) {
		s.h.converge(r, Goal{Owner: s.owners()[i]})
	}
}

func TestTheHomeComesBackAfterACrashAtAnyPoint(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			for point := 0; !t.Failed(); point++ {
				s := newStory(t, seed)
				original := s.h.snapshot()
				s.changesLeft = point
				if s.tell() {
					same(t, "the home with no crash", s.h.snapshot(), original)
					same(t, "there were points to crash at", point > 50, true)
					return
				}
				// Whatever the user writes before the next run must survive it.
				luck := rand.New(rand.NewPCG(seed, uint64(point)))
				usersFile := []string{"", "", "deep/er/a", "bin/tool"}[luck.IntN(4)]
				if usersFile != "" {
					s.h.write(usersFile, "written in between")
				}
				// The next run crashes too, and the one after it may upgrade before it removes.
				s.changesLeft = luck.IntN(8)
				s.run(func(*Record) {})
				s.changesLeft = -1
				s.run(func(r *Record) {
					for name := range s.h.snapshot() {
						same(t, "litter in "+name, strings.Contains(name, ".lacode-"), false)
					}
					if usersFile == "" && luck.IntN(2) == 0 {
						goals := s.goals()
						s.h.converge(r, goals...)
						same(t, "the steps that are left", r.Plan(goals...), nil)
					}
					s.dropAll(r)
				})
				var skipped []string
				if usersFile != "" {
					same(t, fmt.Sprintf("%s after a crash at %d", usersFile, point), s.h.read(usersFile), "written in between")
					// The file that it had replaced stays among the backups.
					skipped = []string{strings.Split(usersFile, "/")[0], ".local"}
				}
				same(t, fmt.Sprint("the home after a crash at ", point), s.h.snapshot(skipped...), without(original, skipped))
			}
		})
	}
}

func TestOwnersComeAndGoInAnyOrder(t *testing.T) {
	for seed := range uint64(100) {
		s := newStory(t, 100+seed)
		original := s.h.snapshot()
		s.changesLeft = -1
		s.tell()
		same(t, fmt.Sprint("the home of seed ", 100+seed), s.h.snapshot(), original)
	}
}

package mute

import (
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/lacode-dev/lacode/internal/disk"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAMuteCoversWhatLiesInItsScope(t *testing.T) {
	for scope, want := range map[Scope][]bool{
		{}:             {true, true, true, true, true},
		{"box", ""}:    {true, true, true, false, false},
		{"box", "one"}: {true, false, false, false, false},
	} {
		l := List{{Scope: scope}}
		got := []bool{l.Covers("box", "one"), l.Covers("box", "two"), l.Covers("box", ""), l.Covers("other", "one"), l.Covers("", "")}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", scope, diff)
		}
	}
}

func TestTheNarrowestMuteIsFoundInAnyOrder(t *testing.T) {
	all, host, session := Mute{}, Mute{Scope: Scope{Host: "box"}}, Mute{Scope: Scope{"box", "one"}}
	for _, l := range []List{{all, host, session}, {session, host, all}, {host, session, all}} {
		if got, _ := l.Find(session.Scope); got != session {
			t.Errorf("found %v in %v", got, l)
		}
	}
}

func TestMutesAreReplacedRunOutAndAreRemovedByScope(t *testing.T) {
	s := Store{t.TempDir()}
	box, session, other := Scope{Host: "box"}, Scope{"box", "one"}, Scope{Host: "other"}
	for _, scope := range []Scope{box, session, other, {}} {
		must(t, s.Add(t.Context(), scope, 0))
	}
	must(t, s.Add(t.Context(), Scope{}, time.Nanosecond))
	if diff := cmp.Diff(List{{Scope: box}, {Scope: session}, {Scope: other}}, s.List()); diff != "" {
		t.Error(diff)
	}
	must(t, s.Remove(t.Context(), box))
	if diff := cmp.Diff(List{{Scope: other}}, s.List()); diff != "" {
		t.Error(diff)
	}
}

func TestAFileThatCannotBeReadMutesNothing(t *testing.T) {
	s := Store{t.TempDir()}
	for content, want := range map[string]error{`{"format":1,"mutes":[{}`: nil, `{"format":2,"mutes":[{}]}`: disk.ErrFormat} {
		must(t, os.WriteFile(s.file(), []byte(content), 0o600))
		if got := s.List(); len(got) > 0 {
			t.Errorf("%s mutes %v", content, got)
		}
		if err := s.Add(t.Context(), Scope{}, 0); !errors.Is(err, want) {
			t.Errorf("adding to %s: %v", content, err)
		}
	}
}

func TestTheNumberOfMutesIsLimited(t *testing.T) {
	s := Store{t.TempDir()}
	var full List
	for i := range maxMutes {
		full = append(full, Mute{Scope: Scope{Host: fmt.Sprint(i)}})
	}
	must(t, disk.Save(s.file(), stored{full}))
	must(t, s.Add(t.Context(), full[0].Scope, time.Hour))
	if s.Add(t.Context(), Scope{}, 0) == nil {
		t.Error("one more was taken")
	}
}

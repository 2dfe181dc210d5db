package codemap

import (
	"reflect"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/internal/paths"
)

// The sample is a project's status as 0.2.0 wrote it. Every later release must read it, so it never changes.
func TestTheStatusOf020IsRead(t *testing.T) {
	s := storeOf(paths.Paths{Home: "testdata/format1-0.2.0"}, Project{Root: "/home/dev/shop"})
	want := Status{
		Project: s.Root, Pending: []string{"cart.go"}, Taken: []string{"pay.go"}, Started: time.Date(2026, 12, 1, 9, 30, 0, 0, time.UTC),
		Report: Report{Outcome: Failed, Files: []string{"overview.md"}, Error: "Rate limit reached", ByCommand: true},
	}
	if got, err := s.load(); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("the status is %+v (%v), want %+v", got, err, want)
	}
}

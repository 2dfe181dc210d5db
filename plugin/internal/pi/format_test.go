package pi

import (
	"slices"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/adapter"
	"github.com/lacode-dev/lacode/internal/paths"
)

// The sample is what pi lacked, as 0.2.0 wrote it. Every later release must read it, so it never changes.
func TestTheLacksOf020AreRead(t *testing.T) {
	p := paths.Paths{Home: "testdata/format1-0.2.0"}
	got := checker("pi").checkInterfaces(adapter.Env{Paths: p})
	want := []string{"lacode send", "lacode stop", "dialogs", "event"}
	if !slices.EqualFunc(got, want, func(problem adapter.Problem, word string) bool { return strings.Contains(problem.Detail, word) }) {
		t.Errorf("the problems are %+v, want one for each of %q", got, want)
	}
}

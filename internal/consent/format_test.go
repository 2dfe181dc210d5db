package consent

import (
	"reflect"
	"testing"

	"github.com/lacode-dev/lacode/internal/paths"
)

// The sample is consent.json as 0.2.0 wrote it. Every later release must read it, so it never changes.
func TestTheAnswerOf020IsRead(t *testing.T) {
	p := paths.Paths{Home: "testdata/format1-0.2.0"}
	want := Record{Pool: true, ContextMap: true, Providers: []string{"opencode", "openrouter"}, ConfigHome: "/home/dev/.config"}
	if got, found, err := Load(p); err != nil || !found || !reflect.DeepEqual(got, want) {
		t.Errorf("the answer is %+v (%v), want %+v", got, err, want)
	}
}

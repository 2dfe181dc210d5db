package ntfy

import (
	"errors"
	"io"
	"strings"
	"testing"
)

// FuzzNoLineOfAStreamHidesTheNextPress holds because anybody may write to the topic of answers.
func FuzzNoLineOfAStreamHidesTheNextPress(f *testing.F) {
	for _, seed := range []string{"", "null", `{"event":"open"}`, `{"event":"message","message":7}`, `{"event":"mess`, strings.Repeat("x", 3*maxEvent)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, before string) {
		var last event
		err := readEvents(strings.NewReader(before+"\n"+`{"event":"message","message":"SECRET"}`+"\n"), func(e event) { last = e })
		if !errors.Is(err, io.EOF) || last != (event{"message", "SECRET"}) {
			t.Errorf("the last event is %+v, and the error %v", last, err)
		}
	})
}

package push

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/lacode-dev/lacode/internal/wire"
)

func FuzzAPushFitsAndGrantsOnlyWhatItHoldsWhole(f *testing.F) {
	long := strings.Repeat("&", 5000)
	f.Add("Permission", "ls", "shop", true)
	f.Add("Deploy?", "to\nstaging", "", false)
	f.Add(long, long[:maxWhole], long, true)
	f.Add(long[:maxWhole], "", long, false)
	f.Add("\xff", strings.Repeat("😀\"", 3000), "\x00", false)
	f.Fuzz(func(t *testing.T, title, body, place string, heading bool) {
		payload, err := wire.Encode(wire.Notice{
			ID: "k3xq7w2m", Title: title, Body: body, Place: place, Setback: place, Heading: heading,
			Choices: []wire.Choice{{Key: "yes"}, {Key: "no", Refuses: true}},
		})
		if err != nil {
			return
		}
		n, _ := wire.Decode(payload)
		words := wording{host: "devbox", text: true, buttons: true}
		asked := words.prompt(n)
		for _, m := range []message{asked, words.notices([]wire.Notice{n}, 1), words.notices(slices.Repeat([]wire.Notice{n}, 20), 30)} {
			if m.Body == "" || jsonSize(m.Body) > maxText || len(m.Title) > maxTitle || !utf8.ValidString(m.Title+m.Body) {
				t.Errorf("this does not fit: %+v", m)
			}
		}
		whole := strings.Contains(asked.Body, n.Body) && (heading || strings.HasPrefix(asked.Body, n.Title))
		if len(asked.choices) > 1 && !whole {
			t.Errorf("%+v grants %+v", asked, n)
		}
	})
}

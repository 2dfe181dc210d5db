package wire

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func TestANoticeSurvivesTheRoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 18))
	pieces := []string{"a", " ", "\t", `"`, `\`, `\n`, "'", "<b>", "&amp;", "$(id)", "`", "é", "你", "🎉", "--", "lacode/1 {}", Probe}
	text := func(more ...string) (s string) {
		all := append(more, pieces...)
		for range random.IntN(8) {
			s += all[random.IntN(len(all))]
		}
		return s
	}
	for range 3000 {
		n := Notice{
			Title: text(), Body: text("\n", "\n"), Urgency: Urgencies()[random.IntN(3)], Icon: Icons()[random.IntN(7)],
			ID: NewID(8), Kind: KindDone, Age: random.Int64N(99), Place: text(), Group: text(), Detail: text("\n"), Silent: random.IntN(2) == 0,
		}
		for range random.IntN(3) {
			n.Choices = append(n.Choices, Choice{Key: text(), Label: text(), Hidden: random.IntN(2) == 0})
		}
		payload, err := Encode(n)
		if err != nil || strings.Count(payload, "\n") != 4 {
			t.Fatalf("%+v gives %q, %v", n, payload, err)
		}
		member, whole := DecodeMember(strings.TrimSuffix(EncodeMember(payload), "\n"))
		got, replaced := Decode(member)
		if diff := cmp.Diff(n, got, cmpopts.EquateEmpty()); diff != "" || replaced != nil || !whole {
			t.Fatalf("%q replaced %q: %s", payload, replaced, diff)
		}
	}
}

func TestUS14_OnlyListedValuesPass(t *testing.T) {
	plain := Notice{Title: "t", Body: "b", Urgency: Normal, Icon: IconTerminal, Kind: KindNotice}
	with := func(change func(*Notice)) Notice {
		n := plain
		change(&n)
		return n
	}
	for payload, want := range map[string]struct {
		Notice   Notice
		Replaced []string
	}{
		"t\nb":                                 {plain, nil},
		"t\r\nb\r\n LOW \r\nSystem-Run\r\n":    {with(func(n *Notice) { n.Urgency, n.Icon = Low, IconRun }), nil},
		"t\nb\n--help\n/etc/passwd":            {plain, []string{"unknown urgency: --help", "unknown icon: /etc/passwd"}},
		"t\nb\n\n\nextra\nlacode/1 {\"id\":1}": {plain, nil},
		"t\nb\n\n\nlacode/2 {\"id\":\"x\"}":    {plain, nil},
		"t\nb\n\n\nlacode/1 {\"id\":":          {plain, []string{"unreadable fifth line"}},
		"t\nb\n\n\nlacode/1 {\"id\":\"a;id\"}": {plain, []string{"unusable id"}},
		"t\nb\n\n\nlacode/1 {\"id\":\"x\",\"new\":1,\"body\":\"1\\n2\\u001b\"}": {with(func(n *Notice) { n.ID, n.Body = "x", "1\n2␛" }), nil},
	} {
		got := want
		got.Notice, got.Replaced = Decode(payload)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%q: %s", payload, diff)
		}
	}
}

func TestThePayloadHasALimit(t *testing.T) {
	empty, _ := Encode(Notice{})
	if payload, err := Encode(Notice{Body: strings.Repeat("x", MaxPayload-len(empty))}); len(payload) != MaxPayload || err != nil {
		t.Errorf("at the limit: %d bytes, %v", len(payload), err)
	}
	if _, err := Encode(Notice{Body: strings.Repeat("x", MaxPayload-len(empty)+1)}); !errors.Is(err, ErrTooLarge) {
		t.Errorf("past the limit: %v", err)
	}
}

func TestCutKeepsWholeCharacters(t *testing.T) {
	for limit, want := range map[int]string{9: "你好吗", 8: "你…", 6: "你…", 5: "…"} {
		if got := Cut("你好吗", limit); got != want {
			t.Errorf("at %d: %q, want %q", limit, got, want)
		}
	}
}

func FuzzPayload(f *testing.F) {
	f.Add("title\nbody\nlow\ndialog-error")
	f.Add("\xe9\x00\x1b[2J\u202e\r\r\n\n\n\nlacode/1 {\"id\":\"a\",\"body\":\"\\r\\n\",\"choices\":[{\"key\":\"\\n\"}],\"age\":-1}")
	f.Fuzz(func(t *testing.T, payload string) {
		n, replaced := Decode(payload)
		texts := append([]string{n.Title, n.Body, n.Detail, n.Place, n.Group, n.ID, n.Kind}, replaced...)
		for _, c := range n.Choices {
			texts = append(texts, c.Key, c.Label)
		}
		for _, text := range texts {
			unsafe := func(r rune) bool { return r != '\n' && r != '\t' && unicode.IsControl(r) || r == '\u202e' }
			if !utf8.ValidString(text) || strings.ContainsFunc(text, unsafe) {
				t.Fatalf("%q is not clean", text)
			}
		}
		again, err := Encode(n)
		if err != nil {
			return
		}
		second, _ := Decode(again)
		if diff := cmp.Diff(n, second, cmpopts.EquateEmpty()); diff != "" {
			t.Fatal(diff)
		}
	})
}

func replies(chunks ...string) (found []Reply) {
	w := ReplyWriter{Found: func(r Reply) { found = append(found, r) }}
	for _, chunk := range chunks {
		_, _ = w.Write([]byte(chunk))
	}
	return found
}

func TestRepliesAreFoundAmongOtherOutput(t *testing.T) {
	got := replies("Welcome\nlacode/1 is nice\n", strings.Repeat("x", 1<<20), `prompt> lacode/1 {"id":"a","sta`, `te":"shown","new":1}`+"\r\n",
		`lacode/2 {"id":"b"}`+"\n", `lacode/1 {"id":"unfinished"}`)
	if diff := cmp.Diff([]Reply{{ID: "a", State: Shown}, {State: Foreign}}, got); diff != "" {
		t.Error(diff)
	}
}

func FuzzReplies(f *testing.F) {
	f.Add("motd lacode/1 {", "lacode/1 {}\n", uint8(3))
	f.Fuzz(func(t *testing.T, noise, choice string, cut uint8) {
		want := Reply{ID: "id", State: Answered, Choice: Cut(Clean(choice), MaxAnswer)}
		var line strings.Builder
		_ = want.Write(&line)
		output := noise + line.String()
		split := int(cut) % len(output)
		if got := replies(output[:split], output[split:]); len(got) == 0 || got[len(got)-1] != want {
			t.Fatalf("%q gives %+v", output, got)
		}
	})
}

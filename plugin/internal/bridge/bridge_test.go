package bridge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/paths"
	"github.com/lacode-dev/lacode/internal/session/sessiontest"
)

const hello = `{"type":"hello","format":1,"generation":1}` + "\n"

func serve(t *testing.T, input string, feature func(*Bridge)) (string, error) {
	var out bytes.Buffer
	env := Env{Paths: paths.Paths{Home: "/nonexistent", ConfigHome: "/nonexistent"}, Sender: &sessiontest.Desktop{}, Log: slog.New(slog.DiscardHandler)}
	err := Serve(t.Context(), strings.NewReader(input), &out, env, feature)
	return out.String(), err
}

func event(name, data string) string {
	return fmt.Sprintf(`{"type":"event","name":%q,"data":%s}`+"\n", name, data)
}

func TestAnotherFormatSaysToInstallAgain(t *testing.T) {
	out, err := serve(t, `{"type":"hello","format":2,"generation":1}`, func(*Bridge) { t.Error("a feature was attached") })
	if err == nil || !strings.Contains(out, `"type":"fatal"`) || !strings.Contains(out, "lacode install") {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestBadLinesAreSkipped(t *testing.T) {
	var seen []string
	input := hello + "not json\n" + event("note", `{"session":"`+strings.Repeat("x", maxLine)+`"}`) + event("note", `{"session":7}`) +
		event("unknown", "{}") + `{"type":"result","id":9}` + "\n" + event("note", `{"session":"kept","new":true}`)
	_, err := serve(t, input, func(b *Bridge) { On(b, "note", func(e Ref) { seen = append(seen, e.Session) }) })
	if err != nil || !slices.Equal(seen, []string{"kept"}) {
		t.Errorf("got %.50q, %v", seen, err)
	}
}

func TestEveryRequestGetsAResult(t *testing.T) {
	input := hello + `{"type":"request","id":1,"name":"half","data":8}
{"type":"request","id":2,"name":"half","data":7}
{"type":"request","id":3,"name":"other"}
{"type":"ping","id":4}`
	out, _ := serve(t, input, func(b *Bridge) {
		Handle(b, "half", func(_ context.Context, n int) (int, error) { return n / 2, map[int]error{1: errors.New("odd")}[n%2] })
	})
	got := slices.Sorted(strings.Lines(strings.ReplaceAll(out, `"type":"result",`, "")))
	want := `{"id":1,"data":4}
{"id":2,"error":"odd"}
{"id":3,"error":"unknown request"}
{"id":4}
`
	if strings.Join(got, "") != want {
		t.Errorf("got %q", got)
	}
}

// FuzzServe holds that no input but a goodbye keeps the child from reading on.
func FuzzServe(f *testing.F) {
	f.Add(event("session", `{"session":"a","parent":"a"}`) + event("busy", `{"session":"a"}`) + event("deleted", `{"session":"a"}`))
	f.Add(event("instance", `{"directory":"/p","options":[1]}`) + `{"type":"request","id":1,"name":"open","data":{"directory":"/p"}}`)
	f.Fuzz(func(t *testing.T, input string) {
		for line := range strings.Lines(input) {
			var sent struct{ Type string }
			if json.Unmarshal([]byte(line), &sent) == nil && sent.Type == "bye" {
				return
			}
		}
		const ping, pong = `{"type":"ping","id":987654321}`, `{"type":"result","id":987654321}`
		out, err := serve(t, hello+input+"\n"+ping, func(b *Bridge) { b.OnTurnEnd(func(turn Turn) { b.Root(turn.Session.ID) }) })
		if err != nil || !slices.Contains(strings.Split(out, "\n"), pong) {
			t.Errorf("the last ping got no answer: wrote %q, and ended with %v", out, err)
		}
	})
}

package session

import (
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/internal/running"
	"github.com/lacode-dev/lacode/internal/tmux"
)

// The samples are a session's files as 0.2.0 wrote them. Every later release must read them, so they never change.
func TestTheSessionFilesOf020AreRead(t *testing.T) {
	const id = "k3xq7w2m"
	store, at := Store{"testdata/format1-0.2.0"}, time.Date(2026, 12, 1, 9, 30, 0, 0, time.UTC)
	process := func(pid int) running.Process {
		return running.Process{PID: pid, Start: 5200, Machine: "devbox", Boot: "boot-1", Namespace: "pid:[4026531836]"}
	}
	// Every field is set, although no real session has all of them at once.
	want := Record{
		Facts: Facts{
			Agent: "opencode", Key: "ses_1", Title: "Fix the cart", Directory: "/home/dev/shop/web", Root: "/home/dev/shop",
			Process: process(410), Headless: true,
			Pane: tmux.Pane{Socket: "/tmp/tmux-1000/default", ID: "%3", Name: "shop:1", TTY: "/dev/pts/4", PID: 400, Start: 5100, Server: process(300)},
		},
		Project: "shop", Branch: "cart", Verbs: []string{"send", "stop"}, Began: at, Background: true, Limit: "Rate limit reached",
		Waits:   []Wait{{Key: "per_1", Text: "bash: make test", Asker: process(411)}},
		Outcome: Done, Summary: "The cart is fixed.", Result: 2, Unseen: true, Ended: true, Since: at.Add(time.Minute),
		Messages: []message{{ID: "m1", Queued: at.Add(time.Second), Handed: at.Add(2 * time.Second)}},
		Receipts: []receipt{{ID: "m1"}, {ID: "s1", Stop: 2, Done: true, Error: "that turn had ended"}},
	}
	const reply, text = "The cart is fixed.\n\nAll tests pass.", "Now add a test."
	if got := store.Records(); !reflect.DeepEqual(got, []Record{want}) {
		t.Errorf("the records are %+v, want %+v", got, want)
	}
	if got := store.Reply(id); got != reply {
		t.Errorf("the reply is %q", got)
	}

	// A message is looked for under the id that this machine gives its session, and is removed once read.
	own := Store{t.TempDir()}
	if err := os.CopyFS(own.box(want.ID()).Path(), os.DirFS(store.box(id).Path())); err != nil {
		t.Fatal(err)
	}
	if got := own.dropMessages(&want, 1, ""); len(got) != 1 || got[0].text != text {
		t.Errorf("the messages are %+v", got)
	}
}

package feed

import (
	"bufio"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/mailbox"
	"github.com/lacode-dev/lacode/internal/session"
)

// No line from a laptop hides the next request, queues a message twice, or leaves a file that is not a queued message's.
func FuzzRequestsOfALaptop(f *testing.F) {
	const send = `{"id":"r1","verb":"send","session":"SESSION","text":"go on"}` + "\n"
	f.Add(send + send)
	f.Add(`{"id":"/../../r1","verb":"send","session":"SESSION","text":"x"}` + "\n" + `{"id":"r2","verb":"see","session":"../x"}`)
	f.Add(`{"id":"r1","verb":"send","session":"SESSION","text":"\u0000"}` + "\nnull\n{\"id\":")
	f.Fuzz(func(t *testing.T, said string) {
		// The session is in a turn and takes no stop, so that no request waits for an agent.
		store := session.Store{Dir: t.TempDir()}
		r := session.Record{Facts: session.Facts{Agent: "pi", Key: "k"}, Verbs: []string{session.Send}, Began: time.Now()}
		box := mailbox.Box(filepath.Join(store.Dir, r.ID()))
		leave, err := box.Open(t.Context(), make(chan struct{}, 1))
		if err != nil {
			t.Fatal(err)
		}
		defer leave()
		if err := disk.Replace(box.Path("state.json"), r); err != nil {
			t.Fatal(err)
		}
		said = strings.ReplaceAll(said, "SESSION", r.ID()) + "\n" + `{"id":"the last","verb":"new"}` + "\n"
		count := 0
		for in := bufio.NewReader(strings.NewReader(said)); ; count++ {
			if _, err := readLine[session.Request](in); err != nil {
				break
			}
		}
		outcomes := make(chan *outcome, count)
		Publisher{Store: store, Do: store.Do}.takeRequests(t.Context(), bufio.NewReader(strings.NewReader(said)), outcomes)
		lastRefused := false
		for range count {
			ended := <-outcomes
			lastRefused = lastRefused || ended.ID == "the last" && ended.Error != ""
		}
		if !lastRefused {
			t.Error("the last request, which no host knows, was not refused")
		}
		r, err = store.Record(r.ID())
		messages, _ := filepath.Glob(box.Path("message-*.json"))
		if err != nil || len(messages) != len(r.Messages) || len(messages) > session.MaxQueued {
			t.Errorf("the queue is %+v (%v), and its files are %q", r.Messages, err, messages)
		}
		for _, file := range messages {
			var stored storedReply
			if err := errors.Join(disk.Load(file, &stored), session.CheckMessage(stored.Text)); err != nil {
				t.Errorf("%q was queued: %v", stored.Text, err)
			}
		}
	})
}

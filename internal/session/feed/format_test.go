package feed

import (
	"bufio"
	"bytes"
	"encoding/json"
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/internal/session"
)

// The samples are a mirror as 0.2.0 wrote it. Every later release must read them, so they never change.
func TestTheMirrorOf020IsRead(t *testing.T) {
	const samples, id, reply, problem = "testdata/format1-0.2.0", "k3xq7w2m", "The cart is fixed.", "the disk is full"
	list := List{Omitted: 3, Sessions: []session.Session{{
		ID: id, Agent: "opencode", Title: "Fix the cart", Project: "shop", Branch: "cart", Pane: "shop:1", State: session.Done,
		Since: time.Date(2026, 12, 1, 9, 30, 0, 0, time.UTC), Unseen: true, Text: reply, Queued: 1, Can: []string{"send", "stop", "jump"}, Result: 2,
	}}}
	request := session.Request{
		ID: "r1", Verb: session.Send, Session: id, Text: "Now add a test.", Result: 2,
		Logins: []session.Login{{Port: 50122, Age: 61.5, Columns: 120, Rows: 40}},
	}
	ended := outcome{ID: "r2", Response: session.Response{Position: 1, AtRest: true, Repeated: true, Login: 1}, Error: "that turn had ended"}
	m := Mirror{Dir: t.TempDir()}
	if err := os.CopyFS(m.Dir, os.DirFS(samples)); err != nil {
		t.Fatal(err)
	}
	if got, err := m.List(); err != nil || !reflect.DeepEqual(got, list) {
		t.Errorf("the list is %+v (%v), want %+v", got, err, list)
	}
	if m.Reply(id) != reply || m.Problem() != problem {
		t.Errorf("the reply is %q, and the problem %q", m.Reply(id), m.Problem())
	}
	if got, _ := m.takeOutcome("r2"); got != ended {
		t.Errorf("the outcome is %+v, want %+v", got, ended)
	}

	// The sample's request expires only in 2126, so it is still passed on.
	var sent bytes.Buffer
	if err := (&forwarder{Mirror: m, open: map[string]time.Time{}}).forward(json.NewEncoder(&sent)); err != nil {
		t.Fatal(err)
	}
	if got, err := readLine[session.Request](bufio.NewReader(&sent)); err != nil || !reflect.DeepEqual(got, request) {
		t.Errorf("the request is %+v (%v), want %+v", got, err, request)
	}

	// The sample holds an unconfirmed message whose outcome came late, so a retry sends nothing.
	leave, err := m.box().Attend(t.Context(), make(chan struct{}, 1))
	if err != nil {
		t.Fatal(err)
	}
	defer leave()
	if got, err := m.Do(t.Context(), session.Request{Verb: session.Send, Session: id, Text: "Commit it."}); err != nil || !got.Repeated {
		t.Errorf("the retry gave %+v (%v)", got, err)
	}
}

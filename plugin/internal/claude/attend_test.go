package claude

import (
	"bufio"
	"encoding/json"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/session"
)

// attendWith runs the mod's child beside a mod that gives this report for every order.
func (w *world) attendWith(outcome object) {
	orders, childOut := io.Pipe()
	childIn, reports := io.Pipe()
	ended := make(chan error)
	go func() { ended <- hook(w.t.Context(), w.env, []string{"attend"}, childIn, childOut) }()
	go func() {
		var o order
		for decoder := json.NewDecoder(orders); decoder.Decode(&o) == nil; {
			outcome["id"] = o.ID
			_, _ = reports.Write(append(encode(outcome), '\n'))
		}
	}()
	w.t.Cleanup(func() {
		_, _ = reports.Close(), childOut.Close()
		must(w.t, <-ended)
	})
	w.fire(object{"hook_event_name": sessionStart})
	w.awaitVerbs(session.Send, session.Stop)
}

func (w *world) awaitVerbs(verbs ...string) {
	w.t.Helper()
	w.await("the verbs "+strings.Join(verbs, " "), func() bool {
		r, _ := w.env.Tracker.Store.Record(session.ID(name, w.key))
		return slices.Equal(r.Verbs, verbs)
	})
}

func (w *world) send(text string) error {
	_, err := w.env.Tracker.Store.Do(w.t.Context(), session.Request{ID: "request", Verb: session.Send, Session: session.ID(name, w.key), Text: text})
	return err
}

func TestAVerbWhoseCallIsMissingLeavesCan(t *testing.T) {
	w := newWorld(t)
	w.attendWith(object{"error": "TypeError: submit is not a function", "missing": true})
	if err := w.send("Go on"); err == nil || !strings.Contains(err.Error(), "lacode doctor") {
		t.Errorf("got %v", err)
	}
	w.awaitVerbs(session.Stop)
	if problems := check(t.Context(), w.env, w.site); !strings.Contains(problems[0].Detail, "takes no send:") {
		t.Errorf("doctor says %+v", problems)
	}
}

func TestAfterEscAMessageTakesTheSocketOnlyInAKnownProtocol(t *testing.T) {
	folder, err := os.MkdirTemp("", "peer") // short enough for a socket
	must(t, err)
	defer func() { must(t, os.RemoveAll(folder)) }()
	socket, err := net.Listen("unix", folder+"/s")
	must(t, err)
	defer func() { must(t, socket.Close()) }()
	send := func(protocol int) error {
		w := newWorld(t)
		w.setStatus(object{"status": idle, "messagingSocketPath": folder + "/s", "peerProtocol": protocol})
		w.attendWith(object{"error": "the session was stopped", "afterEsc": true})
		return w.send("Go on")
	}
	if err := send(peerProtocol + 1); err == nil || !strings.Contains(err.Error(), "typed in its terminal") {
		t.Errorf("got %v", err)
	}
	must(t, send(peerProtocol))
	peer, err := socket.Accept()
	must(t, err)
	defer func() { must(t, peer.Close()) }()
	if line, _ := bufio.NewReader(peer).ReadString('\n'); line != `{"message":{"content":"Go on","role":"user"},"type":"user"}`+"\n" {
		t.Errorf("the socket got %q", line)
	}
}

package codex

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/lacode-dev/lacode/plugin/internal/codex/daemon"
)

// A fakeDaemon stands in for Codex's where a test needs a fault, or recorded events. It listens on a real socket.
type fakeDaemon struct {
	t    *testing.T
	home daemon.Home

	mu      sync.Mutex // guards the rest
	client  *websocket.Conn
	visits  int
	got     []daemon.Message
	probes  int
	probed  string
	threads map[string]params
	// replies overrides, by method, the usual reply: it gives the members of a response.
	replies map[string]func(params) params
}

func startDaemon(t *testing.T) *fakeDaemon {
	d := &fakeDaemon{t: t, home: daemon.Home(t.TempDir()), threads: map[string]params{}, replies: map[string]func(params) params{}}
	short, err := os.MkdirTemp("", "codex") // a socket's path has to be short
	must(t, err)
	listener, err := net.Listen("unix", filepath.Join(short, "s"))
	must(t, err)
	server := &http.Server{Handler: d, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() {
		_ = server.Close()
		_ = os.RemoveAll(short)
	})
	must(t, os.MkdirAll(filepath.Dir(d.home.Socket()), 0o700))
	must(t, os.Symlink(listener.Addr().String(), d.home.Socket()))
	d.lockedAt(time.Now().Add(time.Second))
	return d
}

// lockedAt sets when a thread was last loaded.
func (d *fakeDaemon) lockedAt(at time.Time) {
	locks := d.home.Path("thread-writer-locks")
	must(d.t, os.MkdirAll(locks, 0o700))
	must(d.t, os.Chtimes(locks, at, at))
}

func (d *fakeDaemon) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	client, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer func() { _ = client.CloseNow() }()
	d.locked(func() { d.client, d.visits = client, d.visits+1 })
	for {
		var m daemon.Message
		_, data, err := client.Read(context.Background())
		if err != nil || json.Unmarshal(data, &m) != nil {
			return
		}
		d.locked(func() { d.serve(client, m) })
	}
}

func (d *fakeDaemon) locked(work func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	work()
}

func (d *fakeDaemon) serve(client *websocket.Conn, m daemon.Message) {
	var p params
	_ = json.Unmarshal(m.Params, &p)
	id, _ := p["threadId"].(string)
	response := params{"result": params{}}
	if strings.HasPrefix(id, "probe") {
		d.probed, response = id, params{"result": params{"thread": params{"id": id, "ephemeral": true}}}
	} else {
		d.got = append(d.got, m)
		switch reply := d.replies[m.Method]; {
		case reply != nil:
			response = reply(p)
		case m.Method == readThread, m.Method == subscribe:
			response = params{"result": params{"thread": d.thread(id)}}
		case m.Method == listLoaded:
			response = params{"result": params{"data": append([]string{}, slices.Sorted(maps.Keys(d.threads))...)}}
		}
	}
	if m.Method != "" && m.ID != nil {
		response["id"] = m.ID
		_ = client.Write(context.Background(), websocket.MessageText, encode(response))
	}
}

// thread is an idle one of the user's, until a test changes it.
func (d *fakeDaemon) thread(id string) params {
	if d.threads[id] == nil {
		d.threads[id] = params{"id": id, "name": "Fix it", "cwd": "/home/dev/project", "source": "vscode", "status": params{"type": "idle"}}
	}
	return d.threads[id]
}

func (d *fakeDaemon) reply(method string, response params) {
	d.locked(func() { d.replies[method] = func(params) params { return maps.Clone(response) } })
}

// drop makes a method unknown, in the real daemon's words.
func (d *fakeDaemon) drop(method string) {
	d.reply(method, params{"error": params{"code": -32600, "message": "Invalid request: unknown variant `" + method + "`, expected one of `initialize`"}})
}

// received lists what the client has sent with this method. Its responses have none.
func (d *fakeDaemon) received(method string) (got []daemon.Message) {
	d.locked(func() {
		got = slices.DeleteFunc(slices.Clone(d.got), func(m daemon.Message) bool { return m.Method != method })
	})
	return got
}

// send gives the client one message, and waits until it has dealt with that.
func (d *fakeDaemon) send(message []byte) {
	d.t.Helper()
	var m struct {
		Params struct{ ThreadID, Status any }
	}
	_ = json.Unmarshal(message, &m)
	d.locked(func() {
		if id, named := m.Params.ThreadID.(string); named && m.Params.Status != nil {
			d.thread(id)["status"] = m.Params.Status
		}
	})
	d.write(message)
	d.settle()
}

func (d *fakeDaemon) write(message []byte) {
	d.t.Helper()
	var client *websocket.Conn
	d.locked(func() { client = d.client })
	must(d.t, client.Write(d.t.Context(), websocket.MessageText, message))
}

// settle waits until the client has no call under way. The client takes messages
// in order, so its question about a new thread shows that it has got that far.
func (d *fakeDaemon) settle() {
	d.t.Helper()
	for before, after := 0, 1; before != after; {
		var probe string
		d.locked(func() {
			d.probes++
			before, probe = len(d.got), fmt.Sprint("probe", d.probes)
		})
		d.write(encode(params{"method": "thread/status/changed", "params": params{"threadId": probe, "status": params{"type": "idle"}}}))
		await(d.t, "the client to read on", func() (done bool) {
			d.locked(func() { done, after = d.probed == probe, len(d.got) })
			return done
		})
	}
}

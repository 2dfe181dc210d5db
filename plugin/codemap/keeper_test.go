package codemap

import (
	"encoding/json"
	"io"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/plugin/internal/bridge"
	"github.com/lacode-dev/lacode/plugin/internal/bridgetest"
)

// A shim plays opencode's side of the protocol, on a fake clock.
type shim struct {
	fixture
	in    *json.Encoder
	calls chan call
}

type call struct {
	Type, Name string
	ID         int
	Data       map[string]string
}

type object = map[string]any

func withShim(t *testing.T, test func(s shim)) {
	synctest.Test(t, func(t *testing.T) {
		fromShim, in := io.Pipe()
		out, toShim := io.Pipe()
		s := shim{newFixture(t), json.NewEncoder(in), make(chan call, 100)}
		bridgetest.Agree(t, s.paths)
		go func() {
			env := bridge.Env{Paths: s.paths, Log: slog.New(slog.DiscardHandler)}
			_ = toShim.CloseWithError(bridge.Serve(t.Context(), fromShim, toShim, env, Attach))
		}()
		go func() {
			for lines := json.NewDecoder(out); lines.More(); {
				var c call
				if _ = lines.Decode(&c); c.Type == "call" { // a result has other data
					s.calls <- c
				}
			}
		}()
		s.must(s.in.Encode(object{"type": "hello", "format": bridge.Format, "generation": 1}))
		s.emit("map.watch", "", object{"on": true})
		s.emit("session", "root", object{})
		test(s)
		s.must(in.Close())
		synctest.Wait()
	})
}

func (s shim) emit(name, session string, data object) {
	data["session"], data["directory"] = session, s.Root
	s.must(s.in.Encode(object{"type": "event", "name": name, "data": data}))
	synctest.Wait()
}

func (s shim) begin(session string, edited ...string) {
	s.emit("busy", session, object{"since": time.Now().UnixMilli()})
	if edited != nil {
		s.emit("edited", session, object{"files": edited})
	}
}

func (s shim) end(session string) { s.emit("idle", session, object{}) }

func (s shim) turn(session string, edited ...string) {
	s.begin(session, edited...)
	s.end(session)
}

func (s shim) quietFor(d time.Duration) {
	s.t.Helper()
	select {
	case c := <-s.calls:
		s.t.Fatalf("unexpected %+v", c)
	case <-time.After(d):
	}
}

func (s shim) expect(name string) call {
	s.t.Helper()
	select {
	case c := <-s.calls:
		if c.Name != name {
			s.t.Fatalf("got %+v, want %s", c, name)
		}
		return c
	case <-time.After(time.Minute):
		s.t.Fatalf("no %s", name)
		return call{}
	}
}

func (s shim) answer(c call, data object) {
	s.must(s.in.Encode(object{"type": "result", "id": c.ID, "data": data}))
	synctest.Wait()
}

// started takes a run up to its prompt, which must end with this path.
func (s shim) started(path string) call {
	s.t.Helper()
	create := s.expect("map.create")
	s.emit("session", "mapper", object{"parent": create.Data["parent"], "agent": Writer, "own": true})
	s.answer(create, object{"session": "mapper"})
	prompt := s.expect("map.prompt")
	if !strings.HasSuffix(prompt.Data["text"], ":\n- "+path) {
		s.t.Fatalf("the prompt is %q", prompt.Data["text"])
	}
	return prompt
}

func (s shim) completes(path string) {
	s.t.Helper()
	prompt := s.started(path)
	s.write(Folder+"/contexts.md", path)
	s.turn("mapper", "edited-by-the-user-meanwhile.go")
	s.answer(prompt, object{})
	s.answer(s.expect("map.log"), nil)
}

func TestUS20_LaterEditsWaitTheirTurnAndARunStartsNoOther(t *testing.T) {
	withShim(t, func(s shim) {
		s.turn("root")
		s.quietFor(time.Hour)
		s.turn("root", "a.go")
		s.completes("a.go")
		s.turn("root", "b.go")
		s.quietFor(interval - time.Second)
		s.completes("b.go")
		s.quietFor(time.Hour)
	})
}

func TestUS20_NoRunUntilTheRootThatEditedIsIdle(t *testing.T) {
	withShim(t, func(s shim) {
		s.emit("session", "child", object{"parent": "root"})
		s.emit("session", "other", object{})
		s.begin("root")
		s.turn("child", "a.go")
		s.turn("other")
		s.quietFor(time.Hour)
		s.end("root")
		s.completes("a.go")
	})
}

func TestUS21_NoRunBesideTheUsersOwnCartographer(t *testing.T) {
	withShim(t, func(s shim) {
		s.emit("session", "manual", object{"parent": "root", "agent": Writer})
		s.begin("manual")
		s.turn("root", "a.go")
		s.quietFor(time.Hour)
		s.end("manual")
		s.completes("a.go")
	})
}

func TestUS20_ARunThatNeverEndsIsStoppedAndKeepsItsPaths(t *testing.T) {
	withShim(t, func(s shim) {
		s.turn("root", "a.go")
		s.started("a.go")
		s.quietFor(runPatience - time.Second)
		s.answer(s.expect("abort"), nil)
		if warning := s.expect("warn").Data["message"]; !strings.Contains(warning, "failed (it took more than 20m") {
			t.Errorf("the warning is %q", warning)
		}
		s.expectWaiting("a.go")
	})
}

func TestUS20_AWaitingRunIsCalledOff(t *testing.T) {
	for name, happen := range map[string]func(s shim){
		"opencode closes": func(s shim) {
			s.must(s.in.Encode(object{"type": "request", "id": 1, "name": "close", "data": object{"directory": s.Root}}))
		},
		"the session is deleted": func(s shim) { s.emit("deleted", "root", object{}) },
		"the map is switched off": func(s shim) {
			s.must(disk.Write(s.paths.Config("config.json"), []byte(`{"context_map": false}`), 0o600))
		},
	} {
		t.Run(name, func(t *testing.T) {
			withShim(t, func(s shim) {
				s.turn("root", "a.go")
				happen(s)
				s.quietFor(time.Hour)
				s.expectWaiting("a.go")
			})
		})
	}
}

package codex

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/session/approval"
	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/plugin/internal/codex/daemon"
	pinned "github.com/lacode-dev/lacode/tests/codex"
	"github.com/lacode-dev/lacode/tests/rig"
)

// The pinned Codex writes the schema of its own protocol. After a new pin, this test names what has changed.
func TestThePinnedCodexHasAllThatLacodeReliesOn(t *testing.T) {
	var o rig.Options
	if !rig.Inside() {
		o = rig.Options{Share: map[string]string{"codex": pinned.Package(t)}}
	}
	rig.Run(t, o, func(r *rig.Rig) {
		r.Devbox.Run("/run/rig/share/codex/bin/codex", "app-server", "generate-json-schema", "--experimental", "--out", "schema")
		load := func(name string) pinned.Schema {
			s, err := pinned.ReadSchema(r.Devbox.Path("schema/" + name + ".json"))
			r.Must(err)
			return s
		}
		t.Run("what it reads", func(t *testing.T) { checkReading(t, load) })
		t.Run("what it is asked", func(t *testing.T) { checkRequests(t, load) })
		t.Run("what it calls", func(t *testing.T) { checkCalls(t, load("ClientRequest")) })
	})
}

// checkFields looks each field of a Go type up in a schema.
func checkFields(t *testing.T, path string, typ reflect.Type, s pinned.Schema) {
	t.Helper()
	kinds := map[reflect.Kind]string{reflect.String: "string", reflect.Bool: "boolean", reflect.Int64: "integer", reflect.Slice: "array", reflect.Struct: "object"}
	switch {
	case len(s) == 0:
		t.Errorf("Codex has no %s", path)
	case typ == reflect.TypeFor[json.RawMessage]():
	case !s.Has(kinds[typ.Kind()]):
		t.Errorf("%s is no %s", path, kinds[typ.Kind()])
	case typ.Kind() == reflect.Slice:
		checkFields(t, path, typ.Elem(), s.Items())
	case typ.Kind() == reflect.Struct:
		for f := range typ.Fields() {
			name := cmp.Or(f.Tag.Get("json"), f.Name)
			i := slices.IndexFunc(s.Fields(), func(field string) bool { return strings.EqualFold(field, name) })
			if i >= 0 {
				name = s.Fields()[i]
			}
			checkFields(t, path+"."+name, f.Type, s.At(name))
		}
	}
}

func checkReading(t *testing.T, load func(string) pinned.Schema) {
	notifications := load("ServerNotification")
	var read pinned.Schema
	for _, method := range notifications.At("method").Words() {
		if method == "thread/started" || new(client).handler(daemon.Message{Method: method}) != nil {
			read = append(read, notifications.Where("method", method).At("params")...)
			if slices.Contains(unwanted(), method) {
				t.Errorf("%s is both read and unwanted", method)
			}
		}
	}
	equal(t, len(read), 12)
	checkFields(t, "notification", reflect.TypeFor[event](), read)
	checkFields(t, "changes", reflect.TypeFor[[]fileChange](), read.At("item").Where("type", "fileChange").At("changes"))
	checkFields(t, "content", reflect.TypeFor[[]input](), read.At("item").Where("type", "userMessage").At("content"))
	checkFields(t, "plan", reflect.TypeFor[string](), read.At("item").Where("type", "plan").At("text"))
	checkFields(t, "status", reflect.TypeFor[int64](), read.At("error", "codexErrorInfo", "responseStreamDisconnected", "httpStatusCode"))
	checkFields(t, "source", reflect.TypeFor[struct{ SubAgent json.RawMessage }](), read.At("thread", "source"))
	checkFields(t, "loaded", reflect.TypeFor[[]string](), load("v2/ThreadLoadedListResponse").At("data"))
	checkFields(t, "thread", reflect.TypeFor[threadInfo](), load("v2/ThreadReadResponse").At("thread"))
	checkFields(t, "turns", reflect.TypeFor[page](), load("v2/ThreadTurnsListResponse"))
	checkFields(t, "subscription", reflect.TypeFor[page](), load("v2/ThreadResumeResponse").At("initialTurnsPage"))
	// A new word in any of these would be misread.
	equal(t, read.At("status", "type").Words(), []string{"active", "idle", "notLoaded", "systemError"})
	equal(t, read.At("status", "activeFlags").Items().Words(), []string{"waitingOnApproval", "waitingOnUserInput"})
	equal(t, read.At("turn", "status").Words(), []string{completed, failed, inProgress, interrupted})
	for _, method := range unwanted() {
		if len(notifications.Where("method", method)) == 0 {
			t.Errorf("Codex has no notification %s", method)
		}
	}
}

func checkRequests(t *testing.T, load func(string) pinned.Schema) {
	requests := load("ServerRequest")
	equal(t, requests.At("method").Words(), slices.Sorted(maps.Keys(kinds())))
	for method, k := range kinds() {
		for _, field := range k.quiet {
			if len(requests.Where("method", method).At("params", field)) == 0 {
				t.Errorf("%s has no field %s", method, field)
			}
		}
	}
	checkFields(t, "questions", reflect.TypeFor[[]question](), requests.Where("method", questionsCall).At("params", "questions"))
	checkFields(t, "command", reflect.TypeFor[struct {
		Command, Cwd, Kind, EnvironmentID string
		NetworkApprovalContext            json.RawMessage
	}](), requests.Where("method", commandApproval).At("params"))
	responses := map[string]string{
		commandApproval: "CommandExecutionRequestApproval", editApproval: "FileChangeRequestApproval", questionsCall: "ToolRequestUserInput",
		"item/permissions/requestApproval": "PermissionsRequestApproval", elicitation: "McpServerElicitationRequest",
	}
	for _, s := range samples() {
		d, _ := s.dialog()
		for _, key := range offered(d) {
			response, _ := d.respond(wire.Answer{Choice: key})
			if !load(responses[s.method] + "Response").Takes(encode(response)) {
				t.Errorf("%s: Codex would not take %s", s.name, encode(response))
			}
		}
	}
}

// checkCalls has the watcher make each call that it knows.
func checkCalls(t *testing.T, calls pinned.Schema) {
	w := newWorld(t).watch()
	w.status("idle")
	w.awaitVerbs(session.Send, session.Stop)
	must(t, w.do(session.Send, "Go on."))
	w.begin()
	w.request(commandApproval, params{"command": "make"})
	must(t, w.popup(1).Answer(wire.Answer{Choice: approval.Reject, Reason: "Not yet."}))
	must(t, w.do(session.Stop, ""))
	w.finish("Stopped.")
	for _, method := range []string{"initialize", listLoaded, readThread, listTurns, subscribe, unsubscribe, startTurn, steerTurn, stopTurn} {
		// The last call is the real one, and not the probe.
		await(t, method, func() bool { return len(w.received(method)) > 0 })
		sent := w.received(method)
		if last := sent[len(sent)-1]; !calls.Takes(encode(last)) {
			t.Errorf("Codex would not take %s", encode(last))
		}
	}
	if calls.Takes([]byte(`{"id":1,"method":"thread/read","params":{"threadId":"a","all":true}}`)) {
		t.Error("an unknown field passes")
	}
}

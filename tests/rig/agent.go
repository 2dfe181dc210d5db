package rig

import (
	"cmp"
	"encoding/json"
	"io"
	"os/exec"
	"slices"
	"sync"
	"time"
)

// A ScriptedAgent plays opencode's shim to a real `lacode plugin`. It is for tests of
// the link, the board and the desktop, which need many sessions and no model.
//
// A session's title is also its id in the agent. A message begins a turn, a stop
// interrupts one, and an answer settles its permission.
type ScriptedAgent struct {
	// process stands for the agent's own, and child is `lacode plugin`.
	process, child *exec.Cmd
	directory      string

	mu    sync.Mutex // guards in and calls
	in    io.WriteCloser
	calls []Call
}

// A Call is one that lacode made to a ScriptedAgent: "send", "abort" or "permit".
type Call struct {
	Name string
	Time time.Time
	Data struct{ Session, Text, ID, Decision string }
}

type object = map[string]any

// StartAgent starts one in the git repository ~/shop. Give the user TMUX and TMUX_PANE to put it in a pane.
func (u *User) StartAgent() *ScriptedAgent {
	u.rig.T.Helper()
	return u.StartAgentAs(0)
}

// StartAgentAs starts one that lacode takes for a process of the test's own, such as one in a terminal. Kill leaves that alone.
func (u *User) StartAgentAs(pid int) *ScriptedAgent {
	u.rig.T.Helper()
	u.Run("git", "init", "-q", "-b", "main", "shop")
	a := &ScriptedAgent{process: u.Command("sleep", "infinity"), child: u.Command("lacode", "plugin"), directory: u.Path("shop")}
	out, err := a.child.StdoutPipe()
	u.rig.Must(err)
	a.in, err = a.child.StdinPipe()
	u.rig.Must(err)
	u.rig.Must(a.process.Start())
	u.rig.Must(a.child.Start())
	go a.serve(json.NewDecoder(out))
	a.write(object{"type": "hello", "format": 1, "generation": 1, "pid": cmp.Or(pid, a.process.Process.Pid), "can": []string{"send", "stop"}})
	a.Emit("instance", "", object{"project": a.directory})
	return a
}

func (a *ScriptedAgent) write(frame object) {
	a.mu.Lock()
	defer a.mu.Unlock()
	_ = json.NewEncoder(a.in).Encode(frame) // it fails only after Kill
}

func (a *ScriptedAgent) serve(frames *json.Decoder) {
	for {
		var frame struct {
			ID int
			Call
		}
		if frames.Decode(&frame) != nil {
			return
		}
		call := frame.Call
		call.Time = time.Now()
		a.mu.Lock()
		a.calls = append(a.calls, call)
		a.mu.Unlock()
		a.write(object{"type": "result", "id": frame.ID})
		switch call.Name {
		case "send":
			a.Begin(call.Data.Session)
		case "abort":
			a.Emit("interrupted", call.Data.Session, nil)
			a.Emit("idle", call.Data.Session, nil)
		case "permit":
			a.Settle(call.Data.ID)
		}
	}
}

// Calls lists those of one name so far.
func (a *ScriptedAgent) Calls(name string) []Call {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(a.calls), func(c Call) bool { return c.Name != name })
}

// Emit sends any event of the shim's.
func (a *ScriptedAgent) Emit(name, session string, fields map[string]any) {
	data := object{"session": session, "directory": a.directory, "since": time.Now().UnixMilli()}
	for key, value := range fields {
		data[key] = value
	}
	a.write(object{"type": "event", "name": name, "data": data})
}

// Begin starts a turn, in a new session if the title is new.
func (a *ScriptedAgent) Begin(title string) {
	a.Emit("session", title, object{"title": title})
	a.Emit("busy", title, nil)
}

// Finish ends a turn with a reply.
func (a *ScriptedAgent) Finish(title, reply string) {
	a.Emit("reply", title, object{"text": reply})
	a.Emit("step", title, object{"final": true})
	a.Emit("idle", title, nil)
}

// Fail ends a turn with an error.
func (a *ScriptedAgent) Fail(title, message string) {
	a.Emit("failed", title, object{"message": message})
	a.Emit("idle", title, nil)
}

// Ask asks for the permission to run a command, which is also the request's id.
func (a *ScriptedAgent) Ask(title, command string) {
	calls := []object{{"tool": "bash", "input": object{"command": command}}}
	a.Emit("asked", title, object{"id": command, "permission": object{"type": "bash", "patterns": []string{command}, "calls": calls}})
}

// Settle says that a permission has been answered.
func (a *ScriptedAgent) Settle(command string) { a.Emit("settled", "", object{"id": command}) }

// Kill ends the agent without a goodbye. With its child too, only `lacode watch` is left to notice.
func (a *ScriptedAgent) Kill(childToo bool) {
	if childToo {
		_ = a.child.Process.Kill()
	}
	_ = a.process.Process.Kill()
	_ = a.process.Wait()
	_ = a.in.Close()
	_ = a.child.Wait()
}

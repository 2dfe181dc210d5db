package jump_test

import (
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/tests/rig"
)

// A server is a user's tmux, with the sessions "work" and "other". An agent runs in the right half of work:1.
type server struct {
	*rig.Rig
	user *rig.User
	// pane is tmux's id of the agent's.
	pane  string
	agent *rig.ScriptedAgent
	// title and id are those of the agent's session.
	title, id string
}

func startServer(r *rig.Rig, user *rig.User, title string) *server {
	s := &server{Rig: r, user: user, title: title}
	s.tmux("new-session", "-d", "-s", "work", "sh")
	s.tmux("new-window", "-d", "-t", "work:1", "sh")
	s.pane = s.tmux("split-window", "-dhP", "-F", "#{pane_id}", "-t", "work:1", "sh")
	s.tmux("new-session", "-d", "-s", "other", "sh")
	variable := s.tmux("display-message", "-p", "#{socket_path},#{pid},0")
	s.agent = user.With("TMUX="+variable, "TMUX_PANE="+s.pane).StartAgent()
	s.finish()
	return s
}

// finish gives the session a result that has not been seen.
func (s *server) finish() {
	s.agent.Begin(s.title)
	s.Laptop.AwaitState(s.title, "working")
	s.agent.Finish(s.title, "All done.")
	s.id = s.Laptop.AwaitSession("a result in a pane", func(found rig.Session) bool { return found.Title == s.title && found.Unseen && found.Pane != "" }).ID
}

func (s *server) unseen() bool { return s.Laptop.AwaitState(s.title, "done").Unseen }

func (s *server) tmux(args ...string) string {
	s.T.Helper()
	return strings.TrimSpace(s.user.Run(append([]string{"tmux"}, args...)...))
}

func (s *server) clients() []string {
	return strings.Fields(s.tmux("list-clients", "-F", "#{client_tty}"))
}

// await runs something that attaches a client, and returns that client.
func (s *server) await(attach func()) (client string) {
	s.T.Helper()
	before := s.clients()
	attach()
	s.Await("a new tmux client", func() bool {
		fresh := slices.DeleteFunc(s.clients(), func(c string) bool { return slices.Contains(before, c) })
		client = strings.Join(fresh, " ")
		return len(fresh) > 0
	})
	return client
}

// shows says where a client is, as "session:window.pane".
func (s *server) shows(client string) string {
	for line := range strings.Lines(s.tmux("list-clients", "-F", "#{client_tty} #{session_name}:#{window_index}.#{pane_index}")) {
		if place, found := strings.CutPrefix(strings.TrimSpace(line), client+" "); found {
			return place
		}
	}
	return "nothing"
}

func (s *server) expect(client, place string) {
	s.T.Helper()
	if got := s.shows(client); got != place {
		s.T.Fatalf("the client %s shows %s, not %s", client, got, place)
	}
}

// lookAway leaves the agent's pane neither in the current window nor the active one of its own.
func (s *server) lookAway() {
	s.tmux("select-pane", "-t", "work:1.0", ";", "select-window", "-t", "work:0")
}

// reset detaches every client.
func (s *server) reset() {
	for _, client := range s.clients() {
		s.user.Try("tmux", "detach-client", "-t", client) // it may be leaving by itself
	}
	s.Await("no tmux client", func() bool { return len(s.clients()) == 0 })
	s.lookAway()
}

// awaitName waits until the laptop knows the agent's pane by this name.
func (s *server) awaitName(name string) {
	s.T.Helper()
	s.Laptop.AwaitSession("the pane "+name, func(found rig.Session) bool { return found.ID == s.id && found.Pane == name })
}

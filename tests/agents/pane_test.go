package agents

import (
	"slices"
	"strings"
)

// tmuxSession holds every pane of a stage, on a server of the stage's own.
const tmuxSession = "work"

// A pane is a terminal on the host, with its user's hands and eyes.
type pane struct {
	stage *stage
	// id is tmux's own name for it, such as "%3".
	id string
}

// tmux runs a command of the stage's tmux server.
func (s *stage) tmux(args ...string) string {
	s.T.Helper()
	return strings.TrimSuffix(s.Devbox.Run(slices.Concat([]string{"tmux", "-u", "-S", s.Devbox.Path("tmux")}, args)...), "\n")
}

// openPane runs a program in a new window, with env laid over the user's environment.
// The pane stays when the program ends, so that its last screen can be read.
func (s *stage) openPane(directory string, env []string, argv ...string) *pane {
	s.T.Helper()
	create := []string{"new-window", "-t", tmuxSession + ":"}
	if len(s.panes) == 0 {
		create = []string{"start-server", ";", "set", "-g", "remain-on-exit", "on", ";", "new-session", "-s", tmuxSession, "-x", "160", "-y", "50"}
	}
	p := &pane{stage: s, id: s.tmux(slices.Concat(create, []string{"-dP", "-F", "#{pane_id}", "-c", directory, "env"}, env, argv)...)}
	s.panes = append(s.panes, p)
	return p
}

// format expands one of tmux's formats, such as "#{pane_pid}".
func (p *pane) format(format string) string {
	p.stage.T.Helper()
	return p.stage.tmux("display-message", "-p", "-t", p.id, format)
}

// screen is the text that the pane shows.
func (p *pane) screen() string {
	p.stage.T.Helper()
	return p.stage.tmux("capture-pane", "-pJ", "-t", p.id)
}

func (p *pane) shows(text string) bool {
	p.stage.T.Helper()
	return strings.Contains(p.screen(), text)
}

// await waits until the pane shows the text, and awaitGone until it does not.
func (p *pane) await(text string) {
	p.stage.T.Helper()
	p.stage.Await("the pane to show "+text, func() bool { return p.shows(text) })
}

func (p *pane) awaitGone(text string) {
	p.stage.T.Helper()
	p.stage.Await("the pane to lose "+text, func() bool { return !p.shows(text) })
}

// press presses keys by tmux's names for them, such as "Enter", "Escape" and "C-c".
func (p *pane) press(keys ...string) {
	p.stage.T.Helper()
	p.stage.tmux(append([]string{"send-keys", "-t", p.id}, keys...)...)
}

// write types a text, key by key.
func (p *pane) write(text string) {
	p.stage.T.Helper()
	p.stage.tmux("send-keys", "-t", p.id, "-l", "--", text)
}

// paste is a bracketed paste.
func (p *pane) paste(text string) {
	p.stage.T.Helper()
	p.stage.tmux("set-buffer", "--", text, ";", "paste-buffer", "-dp", "-t", p.id)
}

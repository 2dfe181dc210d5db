package agents

import (
	"strings"

	"github.com/lacode-dev/lacode/tests/rig"
)

// aJump attaches from a terminal of the laptop's, whose size leaves the pane's as it is, and jumps to a prompt and to a result.
func aJump(s *stage) {
	shown := func() string { return s.tmux("list-clients", "-F", "#{pane_id}") }
	flagged := func() bool { return s.pane.format("#{window_bell_flag}") == "1" }
	jump := func() {
		said := s.lacode("jump", s.id)
		s.check(shown() == s.pane.id && strings.Contains(said, "tmux "+tmuxSession+":0 on devbox"), "the agent's pane", shown(), said)
	}
	terminal := s.Laptop.Start("xterm", "-geometry", "160x51", "-e", "ssh", "-t", "devbox", "tmux", "-S", "tmux", "attach")
	defer func() { _ = terminal.Kill() }()
	s.Await("the laptop's tmux client", func() bool { return shown() != "" })
	// A look at a window clears the flag of the earlier prompts.
	s.tmux("select-window", "-t", s.pane.id)
	elsewhere := s.tmux("new-window", "-P", "-F", "#{pane_id}", "-t", tmuxSession+":", "cat")
	s.check(!flagged() && shown() == elsewhere, "no bell flag yet, and another window", shown())

	file := s.name("jumped")
	c := s.play(cue{act: touch, files: []string{file}})
	prompt := s.awaitPrompts(1)[0]
	s.Await("the bell flag", flagged)
	jump()
	s.check(!flagged() && !s.exists(file), "the jump to clear the flag, and to answer nothing")

	s.tmux("select-window", "-t", elsewhere)
	s.grant(prompt)
	done, _ := s.awaitDone(c.reply)
	s.check(done.Unseen, "an unseen result", done)
	jump()
	s.await("the result to be seen", func(got rig.Session) bool { return got.State == "done" && !got.Unseen })

	s.tmux("kill-window", "-t", elsewhere, ";", "detach-client", "-s", tmuxSession)
	s.Await("the client to leave", func() bool { return shown() == "" })
}

package board

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
)

// jump goes to the selected session's pane. If no tmux client is attached, it
// starts one in the board's own terminal.
func (m *model) jump() tea.Cmd {
	ctx, src, r := m.ctx, m.src, m.row
	if r.key.kind != sessionRow {
		m.tell(attention, "This row is no session, so it has no pane.")
		return nil
	}
	m.tell(faint, "Jumping to "+r.name()+"…")
	asked := m.keys.last
	return func() tea.Msg {
		jumped, err := src.Jump(ctx, r.Session)
		return event(func(m *model) tea.Cmd {
			switch {
			case err != nil:
				m.tell(bad, r.name()+": "+err.Error())
			case jumped.Attach == nil:
				m.tell(good, jumped.Words)
			// Keys that are meant for the board must never reach an agent's open dialog.
			case m.keys.last != asked:
				m.tell(attention, "The board did not attach to "+r.name()+", since you have gone on here.")
			default:
				return attach(jumped.Attach, r.name())
			}
			return nil
		})
	}
}

// attach runs tmux in the board's terminal, until the user detaches.
func attach(cmd *exec.Cmd, name string) tea.Cmd {
	// The board covers the terminal again at once, so it has to repeat what went wrong.
	var complaint bytes.Buffer
	cmd.Stderr = io.MultiWriter(os.Stderr, &complaint)
	// An ssh master that stays behind keeps that pipe open.
	cmd.WaitDelay = 100 * time.Millisecond
	return tea.ExecProcess(cmd, func(err error) tea.Msg {
		return event(func(m *model) tea.Cmd {
			m.hold("The board has just come back.")
			m.tell(plain, "")
			if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
				said := strings.TrimSpace(complaint.String())
				m.tell(bad, "Not attached to "+name+": "+cmp.Or(strings.TrimSpace(said[strings.LastIndexByte(said, '\n')+1:]), err.Error()))
			}
			return nil
		})
	})
}

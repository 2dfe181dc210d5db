package board

import (
	"fmt"
	"io"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/wire"
)

// An outbox has the messages for one session that its host has not taken.
type outbox struct {
	to *row
	// queue has those on their way. Only the first is being sent, which keeps their order.
	queue []string
	// drafts has those that were put aside or failed, the oldest first. They are
	// never joined, since only the very same text is safe to send again.
	drafts []string
	// failure is the cause of the last send that failed.
	failure string
}

func (m *model) outboxOf(r *row) *outbox {
	if m.outboxes[r.key] == nil {
		m.outboxes[r.key] = &outbox{to: r}
	}
	return m.outboxes[r.key]
}

func (m *model) dropIfEmpty(box *outbox) {
	if len(box.queue) == 0 && len(box.drafts) == 0 {
		delete(m.outboxes, box.to.key)
	}
}

// openMessage opens the editor on the selected session's oldest draft, if it has one.
func (m *model) openMessage() {
	r, draft := m.row, ""
	if box := m.outboxes[r.key]; box != nil && len(box.drafts) > 0 {
		draft, box.drafts = box.drafts[0], box.drafts[1:]
		m.dropIfEmpty(box)
	} else {
		canSend := m.checkCan(session.Send, "takes no message")
		if !canSend {
			return
		}
	}
	m.openEditor(&editor{
		title: "Message to " + r.name(), verb: "send", before: draft, limit: session.MaxMessage, multiline: true, boundTo: toSession,
		submit: func(text string) (tea.Cmd, error) { return m.send(r, text) },
		cancel: func(text string) {
			if strings.TrimSpace(text) != "" {
				box := m.outboxOf(r)
				box.drafts = slices.Insert(box.drafts, 0, text)
			}
		},
	})
}

func (m *model) send(r *row, text string) (tea.Cmd, error) {
	if err := session.CheckMessage(text); err != nil {
		return nil, err
	}
	box := m.outboxOf(r)
	box.queue = append(box.queue, text)
	if len(box.queue) > 1 {
		return nil, nil
	}
	return m.sendFirst(box), nil
}

func (m *model) sendFirst(box *outbox) tea.Cmd {
	ctx, src, to, text := m.ctx, m.src, box.to, box.queue[0]
	return func() tea.Msg {
		response, err := src.Send(ctx, to.Session, text)
		return event(func(m *model) tea.Cmd {
			m.refresh()
			if err != nil {
				// Those behind it stay too, or they would overtake it.
				box.drafts, box.queue, box.failure = append(box.queue, box.drafts...), nil, err.Error()
				m.tell(bad, "Your message to "+to.name()+" is kept as a draft: "+box.failure)
				return nil
			}
			box.queue, box.failure = box.queue[1:], ""
			m.tell(good, to.name()+": "+response.Words(session.Send))
			if len(box.queue) > 0 {
				return m.sendFirst(box)
			}
			m.dropIfEmpty(box)
			return nil
		})
	}
}

// printUnsent prints the messages that the user wrote and no session has taken,
// so that they are not lost.
func (m *model) printUnsent(out io.Writer) {
	if m.editor != nil && m.editor.boundTo == toSession {
		m.editor.cancel(m.editor.text())
	}
	for _, box := range m.outboxes {
		for i, text := range slices.Concat(box.queue, box.drafts) {
			heading := "Not sent to "
			if i == 0 && len(box.queue) > 0 {
				heading = "Perhaps not sent to "
			}
			fmt.Fprintf(out, "%s:\n%s\n", wire.CleanLine(heading+box.to.name()), wire.Clean(text))
		}
	}
}

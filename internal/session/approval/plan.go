package approval

import (
	"strings"

	"github.com/lacode-dev/lacode/internal/wire"
)

// A Plan asks for the permission to stop planning and begin the work.
type Plan struct {
	// Text is the plan, in Markdown.
	Text string
	// Facts are the other fields that an approval would put into effect.
	Facts []Field
}

// Notice builds the prompt for p, with the choices Once and Reject.
// The popup only has the plan's first line, so it is approved on the board or with `lacode answer`.
func (p Plan) Notice(title string) wire.Notice {
	text := strings.TrimSpace(p.Text)
	heading, _, _ := strings.Cut(text, "\n")
	s := show(phrase("plan", fieldNotes(p.Facts), "")+":\n"+text, 0)
	s.body = show(phrase("plan", nil, strings.Trim(heading, "# \r")), maxOnPopup).body
	choices := s.grant(Once, "Approve")
	if text == "" {
		choices = nil
		s.detail = []string{"lacode cannot see this plan, so it can be approved only in the agent itself."}
	}
	return s.notice(title, append(choices, wire.Choice{Key: Reject, Label: "Keep planning", Refuses: true, TakesReason: true}))
}

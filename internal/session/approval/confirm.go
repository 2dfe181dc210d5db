package approval

import "github.com/lacode-dev/lacode/internal/wire"

// The keys of a confirmation's choices.
const Yes, No = "yes", "no"

// A Confirmation asks for a yes or a no. Its yes may grant anything, so it counts as a permission.
type Confirmation struct {
	// Text is all that the agent's own dialog says.
	Text string
}

// Notice builds the prompt for c.
func (c Confirmation) Notice(title string) wire.Notice {
	s := show(c.Text, maxOnPopup)
	return s.notice(title, append(s.grant(Yes, "Yes"), wire.Choice{Key: No, Label: "No", Refuses: true}))
}

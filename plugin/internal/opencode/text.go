package opencode

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/plugin/internal/bridge"
)

const maxTitle, maxLine, maxCause = 120, 300, 1000

func headline(state string, root bridge.Session) string {
	title := strings.TrimSpace(root.Title)
	// opencode 1 names a session after its time until a model has given it a title.
	if title == "" || strings.HasPrefix(title, "New session - ") {
		title = "new session"
	}
	return state + ": " + wire.Cut(wire.CleanLine(title), maxTitle)
}

func cause(f bridge.Failure) string {
	message, _, _ := strings.Cut(f.Message, "\n    at ") // a stack trace
	text := wire.Cut(cmp.Or(strings.TrimSpace(message), f.Kind, "opencode gave no cause"), maxCause)
	if f.Status != 0 {
		text += fmt.Sprintf(" (HTTP %d)", f.Status)
	}
	return text
}

// span writes a time in its two largest units.
func span(d time.Duration) string {
	seconds := int(d.Round(time.Second).Seconds())
	minutes := int(d.Round(time.Minute).Minutes())
	switch {
	case seconds < 1:
		return "under 1s"
	case seconds < 60:
		return fmt.Sprintf("%ds", seconds)
	case seconds < 3600:
		return strings.TrimSuffix(fmt.Sprintf("%dm %ds", seconds/60, seconds%60), " 0s")
	}
	return strings.TrimSuffix(fmt.Sprintf("%dh %dm", minutes/60, minutes%60), " 0m")
}

package session

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/wire"
)

const maxCause = 1000

// Cause returns the text to show for a provider's or an agent's error. status is the HTTP status,
// or 0.
func Cause(message string, status int) string {
	message, _, _ = strings.Cut(message, "\n    at ") // a stack trace
	text := wire.Cut(cmp.Or(strings.TrimSpace(message), "the agent gave no cause"), maxCause)
	if status != 0 {
		text += fmt.Sprintf(" (HTTP %d)", status)
	}
	return text
}

// Span formats a duration in its two largest units.
func Span(d time.Duration) string {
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

// Age is a span in its largest unit, for a narrow column: "45s", "12m", "3h", "2d".
func Age(d time.Duration) string {
	const day = 24 * time.Hour
	d = max(d, 0)
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%ds", d/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 2*day:
		return fmt.Sprintf("%dh", d/time.Hour)
	}
	return fmt.Sprintf("%dd", d/day)
}

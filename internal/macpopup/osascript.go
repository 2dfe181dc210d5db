package macpopup

import (
	"context"

	"github.com/lacode-dev/lacode/internal/platform"
)

// CheckBanner says why Banner could not run.
func CheckBanner() error {
	_, err := platform.Find("osascript")
	return err
}

// Banner shows a popup through osascript, which every Mac has. It takes no button or click, and cannot be withdrawn.
func Banner(ctx context.Context, p Popup) error {
	display := "display notification (item 3 of argv) with title (item 1 of argv) subtitle (item 2 of argv)"
	if p.Sound {
		display += ` sound name "Glass"`
	}
	_, err := platform.Output(ctx, "osascript", "-e", "on run argv", "-e", display, "-e", "end run", "--", p.Title, p.Subtitle, p.Body)
	return err
}

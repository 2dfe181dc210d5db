package doctor

import (
	"context"

	"github.com/lacode-dev/lacode/internal/macpopup"
	"github.com/lacode-dev/lacode/internal/platform"
)

// buttonFindings says whether a Mac's popups can have buttons.
func (d Doctor) buttonFindings(ctx context.Context) []Finding {
	const hop = "buttons"
	if settings, _ := d.Settings(); !platform.IsMac() || len(settings.Desktop.Command) > 0 {
		return nil
	}
	if err := new(macpopup.Alerter).Check(ctx); err != nil {
		return []Finding{{
			Hop: hop, Health: Warning, Detail: "popups have none, and a click does not jump, since " + err.Error(),
			Fix: "run `brew install vjeantet/tap/alerter`, or answer with `lacode answer`",
		}}
	}
	return []Finding{verdict(hop, "alerter is installed", nil)}
}

package codemap

import (
	"context"
	"time"

	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/plugin/internal/bridge"
)

// checkCommand records the outcome of a cartographer that the user started, as
// with /context-init. If the project still has no map, it tells the desktop and
// `lacode doctor`, since the parent's own reply may well claim success.
func (k *keeper) checkCommand(ctx context.Context, cartographer bridge.Session) {
	if !k.switchedOn(cartographer.Directory) {
		return
	}
	// The outcome is stored even if opencode has just ended.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordPatience)
	defer cancel()
	s := storeOf(k.Paths, Locate(cartographer.Directory, k.Paths.Home))
	var report Report
	if len(s.contents()) == 0 {
		report = Report{Outcome: Failed, Error: Writer + " wrote no file", ByCommand: true}
	} else if status, err := s.load(); err != nil || !status.Report.ByCommand {
		return // there is no earlier failure to take back
	}
	if report.Outcome == Failed && k.Config(cartographer.Directory).Notify.Error {
		k.Notify(cartographer.ID, wire.Notice{
			Kind: wire.KindError, Icon: wire.IconWarning, Group: "map", Title: "No context map was written",
			Body: Writer + " ended without writing a file. Run /context-init again; `lacode pool check` shows which models work.",
		})
	}
	err := s.update(ctx, func(status *Status) {
		status.Project, status.Report = s.Root, report
		if status.Started.IsZero() {
			status.Started = time.Now()
		}
	})
	if err != nil {
		k.Warn(cartographer.Directory, "cannot note the result for the context map: "+err.Error())
	}
}

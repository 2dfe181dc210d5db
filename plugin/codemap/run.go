package codemap

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/presets"
)

// writerPoll is how soon to look again while another cartographer works.
const writerPoll = 15 * time.Second

// runIfDue gives the waiting paths to a cartographer if interval has passed
// since the project's last run, and returns the report. Otherwise it returns
// how long to wait, which is 0 if there is nothing to do.
func (s store) runIfDue(ctx context.Context, now time.Time, interval time.Duration, cartographer func(prompt string) error) (report Report, wait time.Duration, err error) {
	// Most turns edit nothing, and they must not even leave a lock file.
	if status, err := s.load(); err != nil || len(status.Waiting()) == 0 {
		return Report{}, 0, err
	}
	unlock, err := s.lockWriter()
	if errors.Is(err, disk.ErrLocked) {
		return Report{}, writerPoll, nil
	} else if err != nil {
		return Report{}, 0, err
	}
	defer unlock()

	var edited []string
	err = s.update(ctx, func(status *Status) {
		// A clock that was set back costs one interval at most.
		if status.Started.After(now) {
			status.Started = now
		}
		wait = max(0, status.Started.Add(interval).Sub(now))
		if wait == 0 && len(status.Waiting()) > 0 {
			edited = status.Waiting()
			*status = Status{Project: s.Root, Taken: edited, Started: now}
		}
	})
	if err != nil || len(edited) == 0 {
		return Report{}, wait, err
	}

	before := s.contents()
	failure := cartographer(runPrompt(len(before) == 0, s.Dir(), edited))
	if errors.Is(failure, session.ErrUninstalled) {
		return Report{}, 0, nil // a report would bring the state folder back
	}
	report = judge(before, s.contents(), failure)
	return report, 0, s.update(context.WithoutCancel(ctx), func(status *Status) {
		status.Report = report
		if report.Outcome != Failed {
			status.Taken = nil
		}
	})
}

func runPrompt(bootstrap bool, mapDir string, edited []string) string {
	lines := []string{presets.MapRun(bootstrap, mapDir)}
	for _, path := range edited {
		lines = append(lines, "- "+wire.CleanLine(path))
	}
	return strings.Join(lines, "\n")
}

// judge builds a run's report by comparing the map's files before and after it.
func judge(before, after contents, failure error) Report {
	report := Report{Outcome: Unchanged}
	for _, name := range Files() {
		if before[name] != after[name] {
			report.Outcome, report.Files = Changed, append(report.Files, name)
		}
	}
	if failure == nil && len(after) == 0 {
		failure = errors.New(Writer + " wrote no file")
	}
	if failure != nil {
		report.Outcome, report.Error = Failed, wire.Cut(wire.CleanLine(failure.Error()), 500)
	}
	return report
}

func (r Report) String() string {
	result := "the map was not changed"
	if len(r.Files) > 0 {
		result = "it changed " + strings.Join(r.Files, ", ")
	}
	if r.Outcome == Failed && r.ByCommand {
		return fmt.Sprintf("the last command failed (%s), so there is no map", r.Error)
	}
	if r.Outcome == Failed {
		return fmt.Sprintf("the last update failed (%s); %s, and the edits wait for the next one", r.Error, result)
	}
	return "the last update ran to its end; " + result
}

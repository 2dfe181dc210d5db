package deploy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/edits"
	"github.com/lacode-dev/lacode/internal/kit"
)

const problemNotOn = "it was not on there; `lacode kit status` shows where it is"

func (m Machine) turnOn(ctx context.Context, q Request) (report Report, err error) {
	configDirs, warnings := m.findAgents(ctx)
	if len(configDirs) == 0 {
		var names []string
		for _, agent := range m.known() {
			names = append(names, agent.Name)
		}
		return Report{Warnings: append(warnings, "nothing was written, since none of these agents is here: "+strings.Join(names, ", "))}, nil
	}
	err = m.withRecord(ctx, q.DryRun, func(r record) error {
		if err := r.checkClashes(q); err != nil {
			return err
		}
		p := m.newPlan(r, q.Project, m.renderers(configDirs, q.Project))
		var copies []edits.Goal
		for _, k := range q.Kits {
			p.addKit(k)
			copies = append(copies, m.copyGoal(k, q.Project))
		}
		p.settle()
		report, err = p.carryOut(ctx, q.DryRun, copies)
		return err
	})
	for _, k := range q.Kits {
		report.include(KitReport{Name: k.Name, Project: m.short(q.Project)})
	}
	report.Warnings = warnings
	return report, err
}

// checkClashes refuses a kit that defines a name otherwise than one that is on in the same place.
func (r record) checkClashes(q Request) error {
	for _, o := range r.owners(func(o owner) bool { return o.isCopy() && o.project == q.Project && !slices.Contains(q.Names, o.kit) }) {
		other, err := r.loadCopy(o)
		if err != nil {
			continue // its files still keep those of the new kits out, as conflicts
		}
		if _, err := kit.Union(append([]kit.Kit{other}, q.Kits...)...); err != nil {
			return clashWithKitOn(err, o.kit)
		}
	}
	return nil
}

func clashWithKitOn(clash error, on string) error {
	return fmt.Errorf("%w, and %s is on here; turn %[2]s off or, if the two agree now, name both in one `lacode kit on`", clash, on)
}

func (m Machine) turnOff(ctx context.Context, q Request) (Report, error) {
	report, err := m.remove(ctx, q.DryRun, func(o owner) bool { return o.project == q.Project && slices.Contains(q.Names, o.kit) })
	for _, name := range q.Names {
		report.include(KitReport{Name: name, Project: m.short(q.Project), Problem: problemNotOn})
	}
	return report, err
}

// TurnAllOff is for an uninstall. It takes back every kit, in every project too, and returns a warning for each file that stays.
func (m Machine) TurnAllOff(ctx context.Context) (warnings []string, err error) {
	report, err := m.remove(ctx, false, func(owner) bool { return true })
	if errors.Is(err, edits.ErrDamaged) {
		return []string{"the record of the kits was damaged, so the files that they wrote stay"}, nil
	}
	for _, k := range report.Kits {
		for _, agent := range k.Agents {
			for _, item := range agent.Items {
				if item.State == Conflict && err == nil {
					err = fmt.Errorf("the kit %s cannot be turned off: %s; mend that and try again", k.Name, item.Detail)
				} else if item.State == Changed {
					warnings = append(warnings, item.Detail)
				}
			}
		}
	}
	return warnings, err
}

// remove takes back the edits of the owners that match.
func (m Machine) remove(ctx context.Context, dryRun bool, match func(owner) bool) (report Report, err error) {
	if r, err := m.readRecord(); err != nil || !r.Exists() {
		return Report{}, err
	}
	err = m.withRecord(ctx, dryRun, func(r record) error {
		p := m.newPlan(r, "", nil)
		p.dropRest(match)
		p.settle()
		// A kit stays on record for as long as one of its files cannot be taken out, so that a status shows that.
		stuck := map[owner]bool{}
		for _, each := range p.pieces {
			if each.held {
				stuck[owner{kit: each.owner.kit, project: each.owner.project}] = true
			}
		}
		going := r.owners(func(o owner) bool { return o.isCopy() && match(o) && !stuck[o] })
		var copies []edits.Goal
		for _, o := range going {
			copies = append(copies, edits.Goal{Owner: o.String()})
		}
		report, err = p.carryOut(ctx, dryRun, copies)
		for _, o := range going {
			report.include(KitReport{Name: o.kit, Project: m.short(o.project)})
		}
		return err
	})
	return report, err
}

// carryOut makes the change, together with that of the kits' copies. A dry run makes a diff instead.
func (p *plan) carryOut(ctx context.Context, dryRun bool, copies []edits.Goal) (Report, error) {
	var report Report
	if dryRun {
		report.Diff = diffOf(p.record.Preview(p.goals()...), p.machine.short)
	} else {
		change, err := p.record.Converge(ctx, append(p.goals(), copies...)...)
		if err != nil {
			return Report{}, err
		}
		// Another program may have written a file since it was looked at.
		p.holdObstructed(change.Steps)
		report.Reload = p.reloads()
	}
	report.Kits = p.reports(func(item ItemReport) ItemReport {
		if item.State == Missing {
			item.State = Added
		}
		if item.State == Added || item.State == Updated {
			item.Detail = ""
		}
		return item
	})
	return report, nil
}

// reloads says how each agent whose files have changed comes to see them.
func (p *plan) reloads() (advice []string) {
	for _, agent := range p.machine.known() {
		if slices.ContainsFunc(p.pieces, func(each *piece) bool {
			return each.owner.agent == agent.Name && slices.Contains([]State{Added, Updated, Missing, Removed}, each.report.State)
		}) {
			advice = append(advice, agent.Reload)
		}
	}
	return advice
}

package deploy

import (
	"context"
	"fmt"
	"slices"
)

// status says how each kit that is on stands against this machine's copy of it.
func (m Machine) status(ctx context.Context, q Request) (report Report, err error) {
	r, err := m.readRecord()
	if err != nil {
		return Report{}, err
	}
	asked := func(name string) bool { return len(q.Names) == 0 || slices.Contains(q.Names, name) }
	copies := r.owners(func(o owner) bool { return o.isCopy() && asked(o.kit) && (q.Project == "" || o.project == q.Project) })
	var configDirs map[string]string
	if len(copies) > 0 {
		configDirs, report.Warnings = m.findAgents(ctx)
	}
	for _, o := range copies {
		report.Kits = append(report.Kits, m.kitStatus(r, o, configDirs))
	}
	if q.Project == "" {
		report.Kits = append(report.Kits, m.sessionStatus(asked)...)
	}
	sortKits(report.Kits)
	return report, nil
}

func (m Machine) kitStatus(r record, o owner, configDirs map[string]string) KitReport {
	report := KitReport{Name: o.kit, Project: m.short(o.project), Digests: map[string]string{}}
	k, err := r.loadCopy(o)
	if err != nil {
		report.Problem = fmt.Sprintf("this machine's copy of it cannot be read (%v); turn it on again", err)
		return report
	}
	for _, item := range k.Items {
		report.Digests[item.Path()] = item.Digest
	}
	p := m.newPlan(r, o.project, m.renderers(configDirs, o.project))
	p.addKit(k)
	p.settle()
	for _, planned := range p.reports(asStatus) {
		report.Agents = planned.Agents
	}
	return report
}

// asStatus turns what an On would do to an item into how the item stands.
func asStatus(item ItemReport) ItemReport {
	switch item.State {
	case Added, Updated:
		item.State = Outdated
	case Removed:
		item.State, item.Detail = Outdated, detailDropped
	}
	return item
}

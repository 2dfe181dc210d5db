package doctor

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/cmd/lacode/internal/agentconfig"
	"github.com/lacode-dev/lacode/internal/config"
	"github.com/lacode-dev/lacode/internal/consent"
	"github.com/lacode-dev/lacode/plugin/codemap"
	"github.com/lacode-dev/lacode/plugin/merge"
	"github.com/lacode-dev/lacode/pool"
)

const mapHop = "context map"

// mapFindings reports on the two features that send code away.
func (d Doctor) mapFindings(ctx context.Context, hasOpencode bool) []Finding {
	if !hasOpencode {
		return []Finding{d.poolFinding(ctx)} // the map is for opencode alone
	}
	return append([]Finding{d.poolFinding(ctx)}, d.checkMap()...)
}

// checkMap checks the map's writers under opencode's global config, in the
// current project and in each one that has had an edit.
func (d Doctor) checkMap() []Finding {
	settings, _ := config.Load(d.Paths) // the check of the plugin gives its warnings
	options := merge.OptionsOf(consent.Limit(d.Paths, settings))
	if !options.Map {
		return []Finding{{Hop: mapHop, Health: Note, Detail: "it is switched off"}}
	}
	var findings, runs []Finding
	statuses, err := codemap.Statuses(d.Paths)
	if err != nil {
		findings = append(findings, Finding{Hop: mapHop, Health: Warning, Detail: err.Error(), Fix: "delete that file; it only lists edited paths"})
	}
	projects, here := []string{""}, ""
	if dir, err := os.Getwd(); err == nil {
		here = codemap.Locate(dir, d.Paths.Home).Root
		projects = append(projects, here)
	}
	for _, s := range statuses {
		if _, err := os.Stat(s.Project); err != nil {
			continue
		}
		projects = append(projects, s.Project)
		if s.Project == here || s.Report.Outcome == codemap.Failed {
			runs = append(runs, runFinding(s))
		}
	}
	for _, project := range projects {
		for _, finding := range d.writerFindings(project, options) {
			if !slices.Contains(findings, finding) {
				findings = append(findings, finding)
			}
		}
	}
	if len(findings) == 0 {
		findings = append(findings, Finding{Hop: mapHop, Health: Healthy, Detail: "it is on, and only " + codemap.Writer + " may write it"})
	}
	if project := codemap.Locate(here, d.Paths.Home); len(runs) == 0 && here != "" && project.Automatic && !hasMap(project) {
		runs = append(runs, Finding{Hop: mapHop, Health: Note, Detail: here + " has no map yet", Fix: "run /context-init in opencode, or wait for your first edit there"})
	}
	return append(findings, runs...)
}

func (d Doctor) writerFindings(project string, options merge.Options) (findings []Finding) {
	warn := func(detail, fix string) {
		findings = append(findings, Finding{Hop: mapHop, Health: Warning, Detail: detail, Fix: fix})
	}
	spellings := func(effect string) string {
		return fmt.Sprintf(`"%[1]s/*": %[2]q and "*/%[1]s/*": %[2]q`, codemap.Folder, effect)
	}
	theirs, err := agentconfig.Read(d.Paths.Opencode(), project)
	if err != nil {
		for cause := range strings.SplitSeq(err.Error(), "\n") {
			warn("its writers were checked without "+cause, "mend that file")
		}
	}
	writers := theirs.Writers(options)
	if theirs.Agents[codemap.Writer].Disabled {
		warn("nobody can write it: opencode's config disables "+codemap.Writer, `enable that agent, or set "context_map": false in lacode's config.json`)
		return findings
	}
	if !writers.Writable {
		var seen []string
		for _, rule := range writers.Rules {
			seen = append(seen, rule.String())
		}
		cause := "it is not writable by " + codemap.Writer
		if len(seen) > 0 {
			cause += ", whose edit rules are, in order: " + strings.Join(seen, "; ")
		}
		warn(cause, "end that agent's edit rules with "+spellings("allow")+"; both forms are required")
	}
	for _, name := range slices.Sorted(maps.Keys(writers.Others)) {
		warn(fmt.Sprintf("agent %q is a second writer by the rule %s; only lacode's hook stops it", name, writers.Others[name]),
			"end that agent's edit rules with "+spellings("deny"))
	}
	return findings
}

func hasMap(project codemap.Project) bool {
	return slices.ContainsFunc(codemap.Files(), func(name string) bool {
		_, err := os.Stat(filepath.Join(project.Dir(), name))
		return err == nil
	})
}

// runFinding reports on a project's last update of its map.
func runFinding(s codemap.Status) Finding {
	f := Finding{Hop: mapHop, Health: Healthy, Detail: fmt.Sprintf("%s: edited paths waiting: %d", s.Project, len(s.Waiting()))}
	if !hasMap(codemap.Project{Root: s.Project}) {
		f.Health, f.Detail = Note, f.Detail+"; it has no map yet"
	}
	if s.Report.Outcome != "" {
		f.Detail += fmt.Sprintf("; at %s %s", s.Started.Local().Format(time.DateTime), s.Report)
	}
	if s.Report.Outcome == codemap.Failed {
		f.Health, f.Fix = Warning, "it is tried again after the next turn in that project; `lacode pool status` shows whether a model is free"
	}
	if s.Report.Outcome == codemap.Failed && s.Report.ByCommand {
		f.Fix = "run /context-init there again; `lacode pool check` shows which models work"
	}
	return f
}

// poolFinding is doctor's line on the pool: who gets code, or why nobody does.
func (d Doctor) poolFinding(ctx context.Context) Finding {
	const hop = "pool"
	dir, _ := os.Getwd() // without one there is no project
	p, off, warnings := consent.PoolAt(d.Paths, dir)
	switch {
	case off != "" && len(p.Models()) > 0:
		return Finding{Hop: hop, Health: Note, Detail: "it is off: " + off}
	case off != "":
		return Finding{Hop: hop, Health: Warning, Detail: "it is off: " + strings.Join(append([]string{off}, warnings...), "; ")}
	case len(warnings) > 0:
		return Finding{Hop: hop, Health: Warning, Detail: strings.Join(warnings, "; ")}
	}
	if refusing := d.refusingModels(ctx, p); len(refusing) > 0 {
		return Finding{
			Hop: hop, Health: Warning, Detail: "these models have refused, and are not in use: " + strings.Join(refusing, ", "),
			Fix: "run `lacode pool check` on that machine to see why, and to try them again",
		}
	}
	return Finding{Hop: hop, Health: Healthy, Detail: "it sends code to " + strings.Join(p.Providers(), ", ")}
}

// refusingModels lists the pool's models that have refused an agent for good.
func (d Doctor) refusingModels(ctx context.Context, p pool.Pool) (models []string) {
	var every pool.Pool
	for _, model := range p.Models() {
		every.Slots = append(every.Slots, pool.Slot{Model: model})
	}
	// Reading the ledger would create its folder on a machine that has never used the pool.
	if _, err := os.Stat(d.Paths.Ledger()); err != nil {
		return nil
	}
	status, _ := pool.Open(d.Paths.Ledger(), time.Now).Status(ctx, every) // `pool status` reports the error
	for _, slot := range status.Slots {
		if slot.Refused {
			models = append(models, string(slot.Model))
		}
	}
	return models
}

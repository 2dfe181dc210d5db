package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/cmd/lacode/internal/app"
	"github.com/lacode-dev/lacode/internal/kit"
	"github.com/lacode-dev/lacode/internal/kit/deploy"
	"github.com/lacode-dev/lacode/internal/wire"
)

// maxNamed is how many items one line names. `kit status --json` has them all.
const maxNamed = 6

func machineWords(result app.KitResult) string {
	if result.Here {
		return "this machine"
	}
	return result.Machine
}

func placeWords(result app.KitResult, k deploy.KitReport) string {
	switch {
	case k.Session != "":
		return machineWords(result) + " in the session " + k.Session
	case k.Project != "":
		return machineWords(result) + " in " + k.Project
	}
	return machineWords(result)
}

func printIgnored(out io.Writer, k kit.Kit) {
	for _, path := range k.Ignored {
		printer(out)("! " + path + " is not used, since a kit holds only skills/NAME/, commands/NAME.md, agents/NAME.md and rules/NAME.md")
	}
}

func printKitWarnings(out io.Writer, result app.KitResult, warnings []string) {
	for _, warning := range warnings {
		printer(out)("! " + machineWords(result) + ": " + warning)
	}
}

// printKitChange says what an on or an off has done on one machine.
func printKitChange(out io.Writer, result app.KitResult, q deploy.Request) {
	if result.Err != nil {
		return
	}
	say := printer(out)
	fmt.Fprint(out, wire.Clean(result.Diff))
	printKitWarnings(out, result, result.Warnings)
	for _, k := range result.Kits {
		printKitReport(out, result, k)
	}
	if hasState(result, deploy.Changed, deploy.Conflict) && q.Verb == deploy.On {
		say("What is changed or in conflict was skipped. If a file of yours is in the way, move it away and run this again.")
	}
	if len(result.Reload) > 0 {
		say("To use the change on " + machineWords(result) + ": " + strings.Join(result.Reload, "; ") + ".")
	}
	if q.Session != "" && !q.DryRun && hasState(result, deploy.Added, deploy.Updated, deploy.Removed) {
		say("This holds from the session's next turn.")
	}
}

func hasState(result app.KitResult, states ...deploy.State) bool {
	for _, k := range result.Kits {
		for _, agent := range k.Agents {
			if slices.ContainsFunc(agent.Items, func(item deploy.ItemReport) bool { return slices.Contains(states, item.State) }) {
				return true
			}
		}
	}
	return false
}

func printKitStatus(out io.Writer, results []app.KitResult) {
	say := printer(out)
	for _, result := range results {
		printKitWarnings(out, result, result.Warnings)
		if len(result.Kits) == 0 && result.Err == nil {
			say(machineWords(result) + ": no kit is on")
		}
		for _, k := range result.Kits {
			printKitReport(out, result, k)
		}
	}
	anywhere := func(states ...deploy.State) bool {
		return slices.ContainsFunc(results, func(result app.KitResult) bool { return hasState(result, states...) })
	}
	if anywhere(deploy.Outdated, deploy.Missing) {
		say("To write what is outdated or missing, run `lacode kit on` for that kit and place again.")
	}
	if anywhere(deploy.Changed, deploy.Conflict) {
		say("lacode leaves alone what is changed or in conflict. If a file of yours is in the way, move it away and turn the kit on again.")
	}
}

// printKitReport gives each agent a line of counts, and below it a line for each thing that the user should know.
func printKitReport(out io.Writer, result app.KitResult, k deploy.KitReport) {
	say, heading := printer(out), k.Name+" on "+placeWords(result, k)
	if k.Problem != "" || len(k.Agents) == 0 {
		say(heading + ": " + cmp.Or(k.Problem, "no agent there has an item of it"))
		return
	}
	say(heading)
	for _, agent := range k.Agents {
		say(fmt.Sprintf("  %-9s %s", agent.Agent, countStates(agent.Items)))
		for _, remark := range remarksOn(agent.Items) {
			say(fmt.Sprintf("    %s: %s (%s)", remark.label, nameItems(remark.items), remark.text))
		}
	}
}

func stateWord(state deploy.State) string { return strings.ReplaceAll(string(state), "-", " ") }

func countStates(items []deploy.ItemReport) string {
	counts := map[deploy.State]int{}
	for _, item := range items {
		counts[item.State]++
	}
	var parts []string
	for _, state := range deploy.States() {
		word := stateWord(state)
		if state == deploy.Conflict {
			word = "in conflict"
		}
		if counts[state] > 0 {
			parts = append(parts, fmt.Sprint(counts[state], " ", word))
		}
	}
	return strings.Join(parts, ", ")
}

// A remark is one cause or note, with the items that it holds for.
type remark struct {
	label, text string
	items       []kit.ID
}

func remarksOn(items []deploy.ItemReport) (remarks []remark) {
	positions := map[[2]string]int{}
	add := func(label, text string, item kit.ID) {
		at, known := positions[[2]string{label, text}]
		if !known {
			at, remarks = len(remarks), append(remarks, remark{label: label, text: text})
			positions[[2]string{label, text}] = at
		}
		remarks[at].items = append(remarks[at].items, item)
	}
	for _, state := range deploy.States() {
		for _, item := range items {
			if item.State == state && item.Detail != "" {
				add(stateWord(state), item.Detail, item.ID)
			}
		}
	}
	for _, item := range items {
		for _, note := range item.Notes {
			add("note", note, item.ID)
		}
	}
	return remarks
}

// nameItems names the kind once for each run of items that have it.
func nameItems(items []kit.ID) string {
	var names []string
	for i, item := range items[:min(len(items), maxNamed)] {
		switch {
		case i > 0 && items[i-1].Kind == item.Kind:
			names = append(names, item.Name)
		case i+1 < len(items) && items[i+1].Kind == item.Kind:
			names = append(names, string(item.Kind)+"s "+item.Name)
		default:
			names = append(names, item.String())
		}
	}
	if len(items) > maxNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(items)-maxNamed)
	}
	return strings.Join(names, ", ")
}

// countKinds says what a kit holds.
func countKinds(k kit.Kit) string {
	counts := map[kit.Kind]int{}
	for _, item := range k.Items {
		counts[item.Kind]++
	}
	var parts []string
	for _, kind := range kit.Kinds() {
		if counts[kind] == 1 {
			parts = append(parts, "1 "+string(kind))
		} else if counts[kind] > 1 {
			parts = append(parts, fmt.Sprintf("%d %ss", counts[kind], kind))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "nothing")
}

// printKitList has a row for each kit of the library, and for each other one that is on somewhere.
func printKitList(out io.Writer, library kit.Library, results []app.KitResult) {
	names, places := library.Names(), map[string][]string{}
	for _, result := range results {
		for _, k := range result.Kits {
			names, places[k.Name] = append(names, k.Name), append(places[k.Name], placeWords(result, k))
		}
	}
	table := newTable(out)
	fmt.Fprintln(table, "KIT\tHOLDS\tON\tDESCRIPTION")
	for _, name := range withoutRepeats(names) {
		k, err := library.Load(name)
		holds, description := countKinds(k), k.Description
		switch {
		case !slices.Contains(library.Names(), name):
			holds, description = "-", "its folder is not on this machine"
		case err != nil:
			holds, description = "-", "cannot be used: "+err.Error()
		case !library.IsOwn(name):
			description += " (comes with lacode)"
		}
		cells := []string{name, holds, cmp.Or(strings.Join(places[name], ", "), "-"), description}
		for i := range cells {
			cells[i] = strings.ReplaceAll(wire.CleanLine(cells[i]), "\t", " ")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	_ = table.Flush()
}

func printKitImport(out io.Writer, library kit.Library, made kit.Kit, dryRun bool) {
	say, folder := printer(out), library.Shown+"/"+made.Name
	if dryRun {
		fmt.Fprint(out, wire.Clean(deploy.DiffOfNew(folder, made)))
		say("This was a dry run. The kit " + made.Name + " would hold " + countKinds(made) + ".")
		return
	}
	say("Made the kit " + made.Name + " in " + folder + ", with " + countKinds(made) + ".")
	say("Look it over, and then see what it would change: lacode kit on " + made.Name + " --all --dry-run")
}

// kitStatusJSON is what `kit status --json` prints. Its lists are never null.
func kitStatusJSON(results []app.KitResult) any {
	type machine struct {
		Name     string             `json:"name"`
		Here     bool               `json:"here"`
		Kits     []deploy.KitReport `json:"kits"`
		Warnings []string           `json:"warnings,omitempty"`
		Error    string             `json:"error,omitempty"`
	}
	var machines []machine
	for _, result := range results {
		m := machine{Name: result.Machine, Here: result.Here, Kits: []deploy.KitReport{}, Warnings: result.Warnings}
		for _, k := range result.Kits {
			k.Agents = append([]deploy.AgentReport{}, k.Agents...)
			m.Kits = append(m.Kits, k)
		}
		if result.Err != nil {
			m.Error = wire.CleanLine(result.Err.Error())
		}
		machines = append(machines, m)
	}
	return map[string]any{"machines": machines}
}

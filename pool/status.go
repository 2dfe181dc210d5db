package pool

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/lacode-dev/lacode/internal/wire"
)

// Status is a pool and its use on this machine at one moment.
type Status struct {
	Source   string          `json:"source"`
	Slots    []SlotStatus    `json:"slots"`
	Profiles []ProfileStatus `json:"profiles,omitempty"`
	// Holders are the processes that hold claims.
	Holders []Holder `json:"processes,omitempty"`
	// Reaped counts the subagents that were ever stopped as hung.
	Reaped int `json:"reaped"`

	now time.Time
}

// SlotStatus is one slot's use.
type SlotStatus struct {
	Slot
	Load int `json:"load"`
	// Next marks the slot that the next spawn would take.
	Next         bool       `json:"next"`
	CoolingUntil *time.Time `json:"cooling_until"`
	// Reason says why the slot is cooling or passed over.
	Reason string `json:"reason"`
	// Refused means that the slot has refused an agent for good.
	Refused bool `json:"refused,omitempty"`
}

// ProfileStatus is one profile's use.
type ProfileStatus struct {
	Name   string       `json:"name,omitempty"`
	Parent string       `json:"parent,omitempty"`
	Agents []string     `json:"agents,omitempty"`
	Slots  []SlotStatus `json:"slots"`
}

// A Holder is a process and the number of its claims on each model.
type Holder struct {
	PID    int           `json:"pid"`
	Claims map[Model]int `json:"claims"`
}

// Status reports on a pool, and frees what dead processes held.
func (l *Ledger) Status(ctx context.Context, p Pool) (Status, error) {
	var s snapshot
	err := l.locked(ctx, func() (err error) {
		s, err = l.snapshot()
		return err
	})
	if err != nil {
		return Status{}, err
	}
	status := Status{Source: p.Source, Slots: s.describe(p.Slots, false), Holders: s.holders, Reaped: s.Reaped, now: s.now}
	for _, profile := range p.Profiles {
		status.Profiles = append(status.Profiles, ProfileStatus{profile.Name, profile.Parent, profile.Agents, s.describe(p.slotsOf(profile), len(profile.Agents) > 0)})
	}
	return status, nil
}

// describe gives the state of each slot in one list. isShared means that pi and omp may use the list too.
// Otherwise only opencode does, and a slot that has refused the others can still be next.
func (s snapshot) describe(slots []Slot, isShared bool) (all []SlotStatus) {
	passedOver := func(slot Slot) bool {
		refuses := slices.ContainsFunc(s.refusalsBy(slot.Model), func(r Refusal) bool { return isShared || r.Agent != "pi" && r.Agent != "omp" })
		return refuses || slices.Contains(s.Lacking, slot.Model)
	}
	next := s.next(slices.DeleteFunc(slices.Clone(slots), passedOver), nil)
	for _, slot := range slots {
		refusals := s.refusalsBy(slot.Model)
		status := SlotStatus{Slot: slot, Load: s.load(slot.Model), Next: slot.Model == next, Refused: len(refusals) > 0}
		switch c := s.Cooldowns.on(slot.Model, s.now); {
		case !c.Until.IsZero():
			status.CoolingUntil, status.Reason = &c.Until, c.Reason
		case status.Refused:
			var agents []string
			for _, r := range refusals {
				agents = append(agents, cmp.Or(r.Agent, "this program"))
			}
			status.Reason = fmt.Sprintf("it refused %s (%s)", strings.Join(agents, " and "), refusals[0].Reason)
		case slices.Contains(s.Lacking, slot.Model):
			status.Reason = "passed over: opencode does not have this model"
		}
		all = append(all, status)
	}
	return all
}

func (s snapshot) refusalsBy(m Model) (all []Refusal) {
	for _, r := range s.Refused {
		if r.Model == m {
			all = append(all, r.Refusal)
		}
	}
	return all
}

// hasRefusals reports whether any slot has refused an agent.
func (s Status) hasRefusals() bool {
	slots := slices.Clone(s.Slots)
	for _, p := range s.Profiles {
		slots = append(slots, p.Slots...)
	}
	return slices.ContainsFunc(slots, func(slot SlotStatus) bool { return slot.Refused })
}

// String lays the status out for a terminal or a model to read.
func (s Status) String() string {
	var out strings.Builder
	fmt.Fprintf(&out, "Source: %s\n\n", s.Source)
	s.table(&out, s.Slots)
	for i, p := range s.Profiles {
		agents := p.Agents
		if len(agents) == 0 {
			agents = builtInAgents()
		}
		fmt.Fprintf(&out, "\nProfile %s, for %s under %s:\n", cmp.Or(p.Name, fmt.Sprint(i+1)), strings.Join(agents, ", "), cmp.Or(p.Parent, "any model"))
		s.table(&out, p.Slots)
	}
	out.WriteString("\n")
	for _, holder := range s.Holders {
		var claims []string
		for _, model := range slices.Sorted(maps.Keys(holder.Claims)) {
			claims = append(claims, fmt.Sprintf("%d on %s", holder.Claims[model], model))
		}
		fmt.Fprintf(&out, "Process %d holds %s\n", holder.PID, strings.Join(claims, ", "))
	}
	fmt.Fprintf(&out, "Hung subagents reaped: %d\n", s.Reaped)
	if s.hasRefusals() {
		out.WriteString("A slot that refused stays out of use until `lacode pool check` finds that it works.\n")
	}
	return wire.Clean(out.String())
}

func (s Status) table(out *strings.Builder, slots []SlotStatus) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "MODEL\tWEIGHT\tLOAD\tSTATE")
	for _, slot := range slots {
		state := slot.Reason
		switch {
		case slot.CoolingUntil != nil:
			state = fmt.Sprintf("cooling for %s (%s)", slot.CoolingUntil.Sub(s.now).Round(time.Second), slot.Reason)
		case state == "" && float64(slot.Load) >= slot.Weight:
			state = "full"
		}
		if slot.Next {
			state = strings.TrimSuffix("next; "+state, "; ")
		}
		fmt.Fprintf(table, "%s\t%v\t%d\t%s\n", slot.Model, slot.Weight, slot.Load, cmp.Or(state, "ready"))
	}
	_ = table.Flush() // a Builder takes every write
}

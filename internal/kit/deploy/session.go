package deploy

import (
	"context"
	"slices"

	"github.com/lacode-dev/lacode/internal/kit"
	"github.com/lacode-dev/lacode/internal/session"
)

// changeSession gives one running session kits, or takes them away. It changes none of the user's files.
func (m Machine) changeSession(ctx context.Context, q Request) (report Report, err error) {
	err = session.StoreOf(m.Paths).ChangeKits(ctx, q.Session, q.DryRun, func(r session.Record, before []session.Kit) ([]session.Kit, error) {
		after := slices.DeleteFunc(slices.Clone(before), func(k session.Kit) bool { return slices.Contains(q.Names, k.Name) })
		for _, name := range q.Names {
			var had, gets session.Kit
			if at := slices.IndexFunc(before, func(k session.Kit) bool { return k.Name == name }); at >= 0 {
				had = before[at]
			}
			said := KitReport{Name: name, Session: q.Session}
			if at := slices.IndexFunc(q.Kits, func(k kit.Kit) bool { return k.Name == name }); at >= 0 {
				gets = m.forSession(q.Kits[at], r.Agent, had, &said)
				if err := checkSessionClashes(after, gets); err != nil {
					return nil, err
				}
				after = append(after, gets)
			}
			for _, item := range had.Items {
				if _, stays := findItem(gets, idOf(item)); !stays {
					said.add(r.Agent, ItemReport{ID: idOf(item), State: Removed})
				}
			}
			if q.Verb == Off && had.Name == "" {
				said.Problem = problemNotOn
			}
			report.Kits = append(report.Kits, said)
		}
		if q.DryRun {
			report.Diff = unified("the session's system prompt", promptLines(before), promptLines(after))
		}
		return after, nil
	})
	return report, err
}

func promptLines(kits []session.Kit) []byte {
	if text := session.KitText(kits); text != "" {
		return []byte(text + "\n")
	}
	return []byte{}
}

func idOf(item session.KitItem) kit.ID { return kit.ID{Kind: kit.Kind(item.Kind), Name: item.Name} }

func findItem(k session.Kit, id kit.ID) (session.KitItem, bool) {
	at := slices.IndexFunc(k.Items, func(item session.KitItem) bool { return idOf(item) == id })
	if at < 0 {
		return session.KitItem{}, false
	}
	return k.Items[at], true
}

// forSession renders a kit for a session that had this version of it, and adds each item to the report.
// A rule or a skill that is left out is kept with no text, so that a status does not take it for a new one.
func (m Machine) forSession(k kit.Kit, agent string, had session.Kit, report *KitReport) session.Kit {
	gets := session.Kit{Name: k.Name}
	for _, item := range k.Items {
		text, notes, err := kit.SessionText(agent, m.known(), item)
		said := ItemReport{ID: item.ID, State: Added, Notes: notes}
		switch old, existed := findItem(had, item.ID); {
		case err != nil:
			said.State, said.Detail = LeftOut, err.Error()
		case existed && old.Text == text:
			said.State = Current
		case existed:
			said.State = Updated
		}
		report.add(agent, said)
		if kit.FitsSession(item.Kind) {
			gets.Items = append(gets.Items, session.KitItem{Kind: string(item.Kind), Name: item.Name, Digest: item.Digest, Text: text})
		}
	}
	return gets
}

func checkSessionClashes(on []session.Kit, added session.Kit) error {
	for _, other := range on {
		for _, item := range added.Items {
			if theirs, shared := findItem(other, idOf(item)); shared && theirs.Digest != item.Digest {
				return clashWithKitOn(&kit.ClashError{ID: idOf(item), First: other.Name, Second: added.Name}, other.Name)
			}
		}
	}
	return nil
}

// sessionStatus reports the kits of the sessions that still run.
func (m Machine) sessionStatus(asked func(name string) bool) (reports []KitReport) {
	store := session.StoreOf(m.Paths)
	for _, r := range store.Records() {
		for _, k := range store.Kits(r.ID()) {
			if r.Ended || !asked(k.Name) {
				continue
			}
			report := KitReport{Name: k.Name, Session: r.ID(), Digests: map[string]string{}}
			for _, item := range k.Items {
				said := ItemReport{ID: idOf(item), State: Current}
				if item.Text == "" {
					said.State = LeftOut
				}
				report.Digests[said.Path()] = item.Digest
				report.add(r.Agent, said)
			}
			reports = append(reports, report)
		}
	}
	return reports
}

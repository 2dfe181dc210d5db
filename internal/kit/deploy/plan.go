package deploy

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/edits"
	"github.com/lacode-dev/lacode/internal/kit"
)

// maxInstructions is the most that is read of an agent's instruction file.
const maxInstructions = 16 << 20

// A piece is one item of one kit in one agent, and what is to become of it.
type piece struct {
	owner owner
	wants []edits.Want
	// held means that its files stay as they are, because one of them is not lacode's to change.
	held   bool
	report ItemReport
}

func (p *piece) hold(state State, detail string) {
	if !p.held {
		p.held, p.report.State, p.report.Detail = true, state, detail
	}
}

// A plan is the change that brings some kits to every agent in one place. It is worked out in memory.
type plan struct {
	machine   Machine
	record    record
	project   string
	renderers []kit.Renderer
	pieces    []*piece
	byOwner   map[string]*piece
	// written has each file and block that is on record, whoever owns it.
	written map[spot]edits.Edit
}

// A spot is a file, or one block in a file.
type spot struct{ path, marker string }

func spotOf(e edits.Edit) spot { return spot{e.Path, e.Text} }

func (m Machine) newPlan(r record, project string, renderers []kit.Renderer) *plan {
	p := &plan{machine: m, record: r, project: project, renderers: renderers, byOwner: map[string]*piece{}, written: map[spot]edits.Edit{}}
	for _, e := range r.Edits() {
		p.written[spotOf(e)] = e
	}
	return p
}

func (p *plan) addPiece(o owner) *piece {
	added := &piece{owner: o, report: ItemReport{ID: o.item, State: Current}}
	p.pieces, p.byOwner[o.String()] = append(p.pieces, added), added
	return added
}

// addKit wants each of a kit's items in each agent, and wants no more what the kit had besides.
func (p *plan) addKit(k kit.Kit) {
	for _, r := range p.renderers {
		instructions, _ := disk.Read(r.Layout.Instructions, maxInstructions) // a want for that file reports what is wrong with it
		ownText := kit.WithoutBlocks(instructions)
		for _, item := range k.Items {
			added := p.addPiece(owner{kit: k.Name, agent: r.Agent.Name, item: item.ID, project: p.project})
			// A rule that `kit import` made of this very file would otherwise be read twice.
			if item.Kind != kit.Rule || item.Body() != ownText {
				p.render(added, r, k, item)
			}
		}
	}
	p.dropRest(func(o owner) bool { return o.kit == k.Name && o.project == p.project })
}

// dropRest adds a piece with no wants for each matching item on record that has no piece yet.
func (p *plan) dropRest(match func(owner) bool) {
	staying := p.record.owners(func(o owner) bool { return o.isCopy() && !match(o) })
	for _, o := range p.record.owners(match) {
		if o.isCopy() || p.byOwner[o.String()] != nil {
			continue
		}
		dropped := p.addPiece(o)
		dropped.report.State = Removed
		for _, other := range staying {
			if p.record.byOwner[owner{kit: other.kit, agent: o.agent, item: o.item, project: o.project}] != nil {
				dropped.report.Notes = []string{"its files stay for the kit " + other.kit}
			}
		}
	}
}

func (p *plan) render(into *piece, r kit.Renderer, k kit.Kit, item kit.Item) {
	rendering, err := r.Render(k, item)
	if err != nil {
		into.report.State, into.report.Detail = LeftOut, err.Error()
		return
	}
	into.report.Notes = rendering.Notes
	for i, f := range rendering.Files {
		if i == 0 && p.isUsersSource(r, f.Path, item) {
			continue
		}
		want := edits.File(f.Path, f.Content, f.Mode())
		want.Manner = edits.ReplaceOwn
		if p.wasCopiedBack(want.Edit, f.Content) {
			want.Manner = edits.Adopt
		}
		into.wants = append(into.wants, want)
	}
	if block := rendering.Block; block != nil {
		want := edits.Block(block.Path, block.Begin, block.End, block.Text)
		want.Manner = edits.ReplaceOwn
		into.wants = append(into.wants, want)
		p.checkFallbacks(into, block.Path)
	}
	p.checkProject(into)
}

// isUsersSource reports whether the user's own file at path is the item already, which is so after `kit import`.
func (p *plan) isUsersSource(r kit.Renderer, path string, item kit.Item) bool {
	if _, recorded := p.written[spot{path: path}]; recorded {
		return false
	}
	content, err := disk.Read(path, kit.MaxBytes)
	return err == nil && r.IsSource(content, item)
}

// wasCopiedBack reports whether the user has changed a file that lacode wrote, and then made the same change in the kit.
func (p *plan) wasCopiedBack(wanted edits.Edit, content []byte) bool {
	if old, recorded := p.written[spotOf(wanted)]; !recorded || old.Sum == wanted.Sum {
		return false
	}
	now, err := disk.Read(wanted.Path, int64(len(content)))
	return err == nil && bytes.Equal(now, content)
}

// checkFallbacks holds a rule back if making its file would stop any agent from reading the user's own instructions.
func (p *plan) checkFallbacks(of *piece, path string) {
	if !disk.Gone(path) {
		return
	}
	for _, r := range p.renderers {
		for _, fallback := range r.Layout.Fallbacks {
			if r.Layout.Instructions == path && !disk.Gone(fallback) {
				of.hold(Conflict, fmt.Sprintf("a new %s would stop %s from reading your %s; first make that file yourself, as a copy of the other or empty",
					p.machine.short(path), r.Agent.Title, p.machine.short(fallback)))
			}
		}
	}
}

// checkProject holds an item back if a symlink leads out of the project.
func (p *plan) checkProject(of *piece) {
	if p.project == "" {
		return
	}
	for _, want := range of.wants {
		if target, err := edits.Target(want.Path); err == nil && leaves(p.project, target) {
			of.hold(Conflict, fmt.Sprintf("a symlink takes %s out of the project", p.machine.short(want.Path)))
		}
	}
}

// leaves reports whether a path without symlinks is outside a project, if there is one. A project's
// symlinks are not trusted as those in the home are, since whoever wrote the project chose where they lead.
func leaves(project, target string) bool {
	return project != "" && !strings.HasPrefix(target, project+string(filepath.Separator))
}

// goals leaves out the pieces that are held, which is how their files stay as they are.
func (p *plan) goals() (goals []edits.Goal) {
	for _, each := range p.pieces {
		if !each.held {
			goals = append(goals, edits.Goal{Owner: each.owner.String(), Wants: each.wants})
		}
	}
	return goals
}

// settle finds each piece's state. One that is held may hold up another that shares its file, so it plans until no more are.
func (p *plan) settle() {
	steps := p.record.Plan(p.goals()...)
	for p.holdObstructed(steps) {
		steps = p.record.Plan(p.goals()...)
	}
	writes := map[spot]bool{}
	for _, step := range steps {
		if step.Action == edits.Write {
			writes[spotOf(step.Edit)] = true
		}
	}
	for _, each := range p.pieces {
		if !each.held && len(each.wants) > 0 {
			each.report.State, each.report.Detail = p.stateOf(each, writes)
		}
	}
	for _, step := range steps {
		p.noteRemoval(step)
	}
}

// holdObstructed holds each piece of which a step cannot be taken, and reports whether there was one.
func (p *plan) holdObstructed(steps []edits.Step) (found bool) {
	for _, step := range steps {
		each := p.byOwner[step.Owner]
		if each == nil || each.held || step.Blocked == nil && step.Action != edits.Skip {
			continue
		}
		found = true
		_, recorded := p.written[spotOf(step.Edit)]
		switch {
		case errors.Is(step.Blocked, edits.ErrConflict):
			each.hold(Conflict, p.describe(step.Edit)+" is also another agent's or kit's, which needs something else there")
		case step.Blocked != nil:
			each.hold(Conflict, fmt.Sprintf("%s cannot be changed (%v)", p.machine.short(step.Path), step.Blocked))
		case recorded:
			each.hold(Changed, "you changed "+p.describe(step.Edit))
		default:
			each.hold(Conflict, p.describe(step.Edit)+" is yours")
		}
	}
	return found
}

// stateOf is for a piece that nothing obstructs. writes has the files and blocks that the plan writes.
func (p *plan) stateOf(each *piece, writes map[spot]bool) (state State, detail string) {
	state = Current
	for _, want := range each.wants {
		if !writes[spotOf(want.Edit)] {
			continue
		}
		old, recorded := p.written[spotOf(want.Edit)]
		switch {
		case len(p.record.byOwner[each.owner]) == 0:
			return Added, detailNew
		case recorded && (disk.Gone(want.Path) || want.Kind == edits.KindBlock && bytes.Equal(old.Value, want.Value)):
			return Missing, p.describe(want.Edit) + " has gone"
		}
		state, detail = Updated, detailDiffers
	}
	return state, detail
}

// noteRemoval adds a step that takes a file or a block out to the state of its piece.
func (p *plan) noteRemoval(step edits.Step) {
	each := p.byOwner[step.Owner]
	switch {
	case step.Action == edits.Write || each.report.State == Changed:
	case step.Action == edits.Leave:
		each.report.State, each.report.Detail = Changed, "you changed "+p.describe(step.Edit)+", so it stays as yours"
	case len(each.wants) == 0:
		each.report.State, each.report.Notes = Removed, nil
	case each.report.State == Current:
		each.report.State, each.report.Detail = Updated, detailDiffers
	}
}

func (p *plan) describe(e edits.Edit) string {
	if e.Kind == edits.KindBlock {
		return "its block in " + p.machine.short(e.Path)
	}
	return p.machine.short(e.Path)
}

// reports has one for each kit that has a piece. word turns a piece's report into what the command says of it.
func (p *plan) reports(word func(ItemReport) ItemReport) (kits []KitReport) {
	for _, each := range p.pieces {
		name, project := each.owner.kit, p.machine.short(each.owner.project)
		at := slices.IndexFunc(kits, func(k KitReport) bool { return k.Name == name && k.Project == project })
		if at < 0 {
			at, kits = len(kits), append(kits, KitReport{Name: name, Project: project})
		}
		kits[at].add(each.owner.agent, word(each.report))
	}
	return kits
}

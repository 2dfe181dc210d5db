package pool

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/jsonc"
	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/presets"
)

const (
	maxSlots  = 32
	maxWeight = 100

	optionsSource = "plugin options"
	presetSource  = "bundled preset free-tier.json"
)

// Sources says where a pool may be described. Each field may be empty.
type Sources struct {
	// Options is the JSON of the plugin option "models".
	Options []byte
	// Dir is the working directory. The project's file is looked for from there up to the git root.
	Dir string
	// User is the path of the user's pool.json.
	User string
}

// Resolve reads the first source that exists: the options, the project's file,
// the user's file, the bundled preset. If that one cannot be used, the pool has
// no slots and a warning says why: the next source may name providers that the
// user meant to avoid.
func Resolve(from Sources) (p Pool, warnings []string) {
	project, _ := projectFiles(from.Dir)
	for _, source := range []string{optionsSource, project, from.User} {
		root, err := from.load(source)
		if root == nil && err == nil {
			continue
		}
		r := reader{source: source}
		if err == nil {
			p, err = r.pool(root)
		}
		if err != nil {
			return Pool{Source: source}, []string{wire.CleanLine(err.Error()) + "; until that is mended there is no pool"}
		}
		return p, r.warnings
	}
	return preset(), nil
}

// load parses one source. It returns nil if the source does not exist.
func (from Sources) load(source string) (*jsonc.Node, error) {
	switch {
	case source == "":
		return nil, nil
	case source != optionsSource:
		return jsonc.LoadOptional(source)
	case len(from.Options) == 0 || string(from.Options) == "null":
		return nil, nil
	}
	return jsonc.Parse(from.Options)
}

// preset returns the bundled pool. It ignores errors, since the file is
// compiled in and a test checks it.
func preset() Pool {
	root, _ := jsonc.Parse(presets.FreeTier())
	p, _ := (&reader{source: presetSource}).pool(root)
	p.Bundled = true
	return p
}

// ProjectFile is the project's pool file that counts in a directory. If there is none, it is where a new one belongs.
func ProjectFile(dir string) string {
	nearest, atRoot := projectFiles(dir)
	return cmp.Or(nearest, atRoot)
}

// projectFiles finds the nearest project file up to the git root, and the place of the root's own.
// Outside git, only dir's own counts.
func projectFiles(dir string) (nearest, atRoot string) {
	if dir == "" {
		return "", ""
	}
	exists := func(path string) bool { _, err := os.Lstat(path); return err == nil }
	in := func(dir string) string { return filepath.Join(dir, ".opencode", "lacode-pool.json") }
	for at := dir; ; at = filepath.Dir(at) {
		if nearest == "" && exists(in(at)) {
			nearest = in(at)
		}
		if exists(filepath.Join(at, ".git")) {
			return nearest, in(at)
		}
		if at == filepath.Dir(at) {
			return in(dir), in(dir)
		}
	}
}

// A reader parses one source, keeping what is valid and warning of the rest. It
// checks only the form, never whether a model is free.
type reader struct {
	source   string
	warnings []string
}

func (r *reader) warn(n *jsonc.Node, format string, args ...any) {
	where := r.source
	if where != optionsSource {
		where += fmt.Sprintf(": line %d", n.Line)
	}
	r.warnings = append(r.warnings, wire.CleanLine(where+": "+wire.Cut(fmt.Sprintf(format, args...), 300)))
}

func (r *reader) pool(root *jsonc.Node) (Pool, error) {
	p := Pool{Source: r.source}
	if r.object(root, "slots", "profiles") {
		p.Slots = r.slots(root.Get("slots"))
		for i, n := range r.list(root.Get("profiles")) {
			if profile, ok := r.profile(n); ok {
				profile.Number = i + 1
				p.Profiles = append(p.Profiles, profile)
			}
		}
	}
	switch {
	case len(p.Slots) > 0:
		return p, nil
	case len(r.warnings) > 0 && len(p.Profiles) > 0:
		// The mistake may be in the slots that were meant to stand in the preset's place.
		r.warnings[0] += "; until that is mended only the profiles have slots"
		return p, nil
	case len(r.warnings) > 0:
		return p, fmt.Errorf("%s; that leaves no slot in this source", r.warnings[0])
	case len(p.Profiles) > 0:
		p.Slots, p.Bundled = preset().Slots, true
		return p, nil
	}
	return p, fmt.Errorf(`%s: it lists no "slots"`, r.source)
}

// object reports whether n is an object, and warns of keys that it should not have.
func (r *reader) object(n *jsonc.Node, keys ...string) bool {
	if !n.IsObject() {
		r.warn(n, "expected an object with %q", keys)
		return false
	}
	var seen []string
	for _, item := range n.Items {
		switch key := strings.ToLower(item.Key); {
		case strings.HasPrefix(key, "$") || strings.HasPrefix(key, "//"):
		case !slices.Contains(keys, key):
			r.warn(item, "the key %q is not one of %q", item.Key, keys)
		case slices.Contains(seen, key):
			r.warn(item, "%q is set twice; this one counts", item.Key)
		default:
			seen = append(seen, key)
		}
	}
	return true
}

func absent(n *jsonc.Node) bool { return n == nil || string(n.JSON) == "null" }

func (r *reader) list(n *jsonc.Node) []*jsonc.Node {
	if n.IsArray() {
		return n.Items
	}
	if !absent(n) {
		r.warn(n, "%q must be a list, in [ and ]", n.Key)
	}
	return nil
}

func (r *reader) slots(list *jsonc.Node) (slots []Slot) {
	for _, n := range r.list(list) {
		if n.IsObject() {
			r.object(n, "model", "weight", "tier")
		}
		model := modelOf(n)
		switch err := model.check(); {
		case err != nil:
			r.warn(n, "%v; the slot is dropped", err)
		case slices.ContainsFunc(slots, func(s Slot) bool { return s.Model == model }):
			r.warn(n, "%s is listed twice; the first counts", model)
		case len(slots) == maxSlots:
			r.warn(n, "a list holds at most %d slots; %s and those after it are dropped", maxSlots, model)
			return slots
		default:
			slots = append(slots, Slot{model, r.weight(n)})
		}
	}
	return slots
}

// modelOf reads a slot, which is an object or just its model.
func modelOf(slot *jsonc.Node) Model {
	if slot.IsObject() {
		slot = slot.Get("model")
	}
	return Model(text(slot))
}

// text is a string's value, or else the JSON as written.
func text(n *jsonc.Node) string {
	if absent(n) {
		return ""
	}
	value := string(n.JSON)
	_ = n.Decode(&value)
	return strings.TrimSpace(value)
}

func (r *reader) weight(slot *jsonc.Node) float64 {
	weight := 1.0
	if tier := slot.Get("tier"); tier != nil {
		if strings.EqualFold(text(tier), "primary") {
			weight = 2
		}
		r.warn(tier, `"tier" is deprecated; write "weight": %v`, weight)
	}
	n := slot.Get("weight")
	if absent(n) {
		return weight
	}
	if n.Decode(&weight) != nil || checkWeight(weight) != nil {
		r.warn(n, "%v, not %s; it counts as 1", errWeight, n.JSON)
		return 1
	}
	return weight
}

var errWeight = fmt.Errorf("a weight is a number above 0 and at most %d", maxWeight)

func checkWeight(weight float64) error {
	if weight > 0 && weight <= maxWeight {
		return nil
	}
	return errWeight
}

// profile reads one profile. ok is false if any of its conditions is not
// understood, since a misspelt condition would make it match more spawns than
// were meant.
func (r *reader) profile(n *jsonc.Node) (p Profile, ok bool) {
	before := len(r.warnings)
	if !r.object(n, "name", "parent", "agents", "slots") {
		return p, false
	}
	p.Name, p.Parent = text(n.Get("name")), text(n.Get("parent"))
	if _, err := p.matches(""); err != nil || n.Get("parent").IsArray() {
		r.warn(n.Get("parent"), `"parent" must be one glob, such as "anthropic/*"`)
	}
	for _, agent := range r.list(n.Get("agents")) {
		p.Agents = append(p.Agents, text(agent))
	}
	if len(r.warnings) > before {
		r.warnings[len(r.warnings)-1] += "; the profile is dropped"
		return p, false
	}
	p.Slots = r.slots(n.Get("slots"))
	return p, len(p.Slots) > 0 || len(r.warnings) == before
}

package edits

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/jsonc"
)

// The edits of a setting and of an entry. Both keep the file's comments and layout.

func (e Edit) keys() []string { return append(slices.Clone(e.Under), e.Key) }

// canonical returns one spelling for equal JSON values, whatever their blanks and the order of
// their keys.
func canonical(value json.RawMessage) string {
	var decoded any
	if json.Unmarshal(value, &decoded) != nil {
		return string(value)
	}
	encoded, _ := json.Marshal(decoded) // it has just been decoded
	return string(encoded)
}

func sameJSON(a, b json.RawMessage) bool { return canonical(a) == canonical(b) }

func (w Want) applySetting(now state, old *Edit) (outcome, error) {
	root, err := jsonc.Parse(now.content)
	if err != nil {
		return outcome{}, err
	}
	if old != nil {
		w.Previous, w.Made = old.Previous, old.Made
	}
	if found := root.Get(w.keys()...); found != nil {
		ours := old != nil && sameJSON(found.JSON, old.Value)
		switch holds := sameJSON(found.JSON, w.Value); {
		case holds && (ours || w.Manner == Adopt):
			return outcome{next: now, edit: &w.Edit}, nil
		case holds:
			return outcome{}, nil
		case !w.mayReplace(ours):
			return outcome{action: Skip}, nil
		case !ours && w.Manner != Adopt:
			w.Previous = found.JSON
		}
	} else {
		w.Previous = nil
	}
	next, made, err := jsonc.Set(now.content, w.Value, w.keys()...)
	w.Made = max(w.Made, made)
	return outcome{next: now.holding(next, w.mode), edit: &w.Edit}, err
}

func (e Edit) revertSetting(now state) (outcome, error) {
	root, err := jsonc.Parse(now.content)
	if err != nil {
		return outcome{}, err
	}
	action := Remove
	switch found := root.Get(e.keys()...); {
	case found == nil:
	case !sameJSON(found.JSON, e.Value):
		action = Leave
	case e.Previous == nil:
		now.content, err = jsonc.Delete(now.content, e.Made, e.keys()...)
	default:
		action = Restore
		now.content, _, err = jsonc.Set(now.content, e.Previous, e.keys()...)
	}
	return outcome{next: now, action: action}, err
}

// entryName is the string that an element is or starts with, or else the whole element.
func entryName(value json.RawMessage) string {
	first := value
	var items []json.RawMessage
	if err := json.Unmarshal(value, &items); err == nil && len(items) > 0 {
		first = items[0]
	}
	var name string
	if err := json.Unmarshal(first, &name); err == nil {
		return name
	}
	return canonical(value)
}

func (e Edit) isEntry(element *jsonc.Node) bool { return entryName(element.JSON) == e.Text }

func (w Want) applyEntry(now state, old *Edit) (outcome, error) {
	root, err := jsonc.Parse(now.content)
	if err != nil {
		return outcome{}, err
	}
	if old != nil {
		w.Made = old.Made
	}
	if list := root.Get(w.keys()...); list.IsArray() && slices.ContainsFunc(list.Items, w.isEntry) {
		if old == nil && w.Manner != Adopt {
			return outcome{}, nil
		}
		return outcome{next: now, edit: &w.Edit}, nil
	}
	next, made, err := jsonc.Append(now.content, w.Value, w.keys()...)
	w.Made = max(w.Made, made)
	return outcome{next: now.holding(next, w.mode), edit: &w.Edit}, err
}

func (e Edit) revertEntry(now state) (o outcome, err error) {
	now.content, err = jsonc.Remove(now.content, e.Made, e.isEntry, e.keys()...)
	return outcome{next: now, action: Remove}, err
}

// containers lists the keys of the objects and arrays around the value, starting with "" for the outermost.
func (e Edit) containers() []string {
	keys := append([]string{""}, e.Under...)
	if e.Kind == KindEntry {
		keys = append(keys, e.Key)
	}
	return keys
}

// inheritContainers marks as made by e the containers that were made for the dropped edit and that
// also hold e.
func (e *Edit) inheritContainers(gone Edit) {
	mine, theirs := e.containers(), gone.containers()
	firstMade := max(0, len(theirs)-gone.Made)
	if gone.Made > 0 && firstMade < len(mine) && slices.EqualFunc(mine[:firstMade+1], theirs[:firstMade+1], strings.EqualFold) {
		e.Made = max(e.Made, len(mine)-firstMade)
	}
}

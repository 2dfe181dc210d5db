package pool

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/lacode-dev/lacode/internal/jsonc"
)

// ErrSlot marks a model or weight that no slot can have.
var ErrSlot = errors.New("bad slot")

// SetSlot adds a slot to the text of a pool file, or gives the one that is
// there a new weight. Weight 0 means the weight that it has, else 1. The rest
// of the text stays as it is.
func SetSlot(file []byte, slot Slot) ([]byte, error) { return setSlotIn(file, slot, "slots") }

// setSlotIn is SetSlot for the list at a path.
func setSlotIn(file []byte, slot Slot, path ...string) ([]byte, error) {
	entry := Slot{slot.Model, cmp.Or(slot.Weight, 1)}
	if err := cmp.Or(entry.Model.check(), checkWeight(entry.Weight)); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrSlot, err)
	}
	root, err := jsonc.Parse(file)
	if err != nil {
		return nil, err
	}
	list := (&reader{}).list(root.Get(path...))
	switch i := slices.IndexFunc(list, names(slot.Model)); {
	case i < 0 && len(list) >= maxSlots:
		err = fmt.Errorf("it has %d slots, which is the most; remove one first", maxSlots)
	case i < 0:
		file, _, err = jsonc.Append(file, entry, path...)
	case slot.Weight == 0, slot.Weight == (&reader{}).weight(list[i]) && list[i].Get("tier") == nil:
	case list[i].IsObject():
		file, _, err = jsonc.Set(file, slot.Weight, append(slices.Clone(path), strconv.Itoa(i), "weight")...)
	default:
		file, _, err = jsonc.Set(file, entry, append(slices.Clone(path), strconv.Itoa(i))...)
	}
	return file, err
}

// RemoveSlot takes a model out of every list in the text of a pool file. The
// rest of the text stays as it is.
func RemoveSlot(file []byte, m Model) ([]byte, error) {
	root, err := jsonc.Parse(file)
	if err != nil {
		return nil, err
	}
	r := reader{}
	lists := [][]string{{"slots"}}
	for i := range r.list(root.Get("profiles")) {
		lists = append(lists, []string{"profiles", strconv.Itoa(i), "slots"})
	}
	found := false
	for _, path := range lists {
		for _, slot := range r.list(root.Get(path...)) {
			if !names(m)(slot) {
				continue
			}
			file, err = jsonc.Remove(file, 0, names(m), path...)
			if err != nil {
				return nil, err
			}
			found = true
		}
	}
	if !found {
		return nil, fmt.Errorf("it has no slot for %s; `lacode pool status` lists the slots", m)
	}
	return file, nil
}

// names returns a test for whether a slot in a pool file is that of model m.
func names(m Model) func(*jsonc.Node) bool {
	return func(slot *jsonc.Node) bool { return modelOf(slot) == m }
}

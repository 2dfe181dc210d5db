package pool

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lacode-dev/lacode/internal/jsonc"
)

// ErrProfile marks a name or a glob that no profile can have.
var ErrProfile = errors.New("bad profile")

// A ProfileChange says which fields of a profile to write. A nil field stays as it is, and an empty one is taken out.
type ProfileChange struct {
	Parent *string
	Agents []string
	Slots  []Slot
}

func (c ProfileChange) check() error {
	if c.Parent != nil {
		if _, err := (Profile{Parent: *c.Parent}).matches(""); err != nil {
			return fmt.Errorf(`%w: %q is not a glob, such as "anthropic/*"`, ErrProfile, *c.Parent)
		}
	}
	if slices.ContainsFunc(c.Agents, func(agent string) bool { return strings.TrimSpace(agent) == "" }) {
		return fmt.Errorf("%w: an agent's name cannot be empty", ErrProfile)
	}
	if len(c.Slots) > maxSlots {
		return fmt.Errorf("%w: a profile holds at most %d slots", ErrProfile, maxSlots)
	}
	for i, slot := range c.Slots {
		if err := cmp.Or(slot.Model.check(), checkWeight(slot.Weight)); err != nil {
			return fmt.Errorf("%w: %w", ErrSlot, err)
		}
		if slices.ContainsFunc(c.Slots[:i], func(s Slot) bool { return s.Model == slot.Model }) {
			return fmt.Errorf("%w: %s is listed twice", ErrSlot, slot.Model)
		}
	}
	return nil
}

// AddProfile adds a profile to the text of a pool file, after those that are there. The rest of the text stays as it is.
func AddProfile(file []byte, name string, fields ProfileChange) ([]byte, error) {
	if _, err := strconv.Atoi(name); err == nil || name == "" || name != strings.TrimSpace(name) {
		return nil, fmt.Errorf("%w: its name must be a word such as work, not %q", ErrProfile, name)
	}
	if err := fields.check(); err != nil {
		return nil, err
	}
	root, err := jsonc.Parse(file)
	if err != nil {
		return nil, err
	}
	if _, err := findProfile(root, name); err == nil {
		return nil, fmt.Errorf("it already has a profile %q; `lacode pool profile set` changes that", name)
	}
	file, _, err = jsonc.Append(file, struct {
		Name   string   `json:"name"`
		Parent string   `json:"parent,omitempty"`
		Agents []string `json:"agents,omitempty"`
		Slots  []Slot   `json:"slots,omitempty"`
	}{name, *cmp.Or(fields.Parent, new("")), fields.Agents, fields.Slots}, "profiles")
	return file, err
}

// SetProfile changes a profile in the text of a pool file. name may also be its number, counted from 1.
// The rest of the text stays as it is, and so do the slots that the profile keeps in their order.
func SetProfile(file []byte, name string, change ProfileChange) ([]byte, error) {
	if err := change.check(); err != nil {
		return nil, err
	}
	root, err := jsonc.Parse(file)
	if err != nil {
		return nil, err
	}
	index, err := findProfile(root, name)
	if err != nil {
		return nil, err
	}
	if change.Parent != nil && *change.Parent == "" {
		file, err = jsonc.Delete(file, 0, "profiles", index, "parent")
	} else if change.Parent != nil {
		file, _, err = jsonc.Set(file, *change.Parent, "profiles", index, "parent")
	}
	if err == nil && change.Agents != nil {
		file, err = setList(file, change.Agents, func(agent string) string { return agent }, text, "profiles", index, "agents")
	}
	if err != nil || change.Slots == nil {
		return file, err
	}
	path := []string{"profiles", index, "slots"}
	file, err = setList(file, change.Slots, func(s Slot) Model { return s.Model }, modelOf, path...)
	for _, slot := range change.Slots {
		if err == nil {
			file, err = setSlotIn(file, slot, path...)
		}
	}
	return file, err
}

// setList makes the list at a path hold the wanted items, in their order. It takes out and adds single
// items, since writing the whole list anew would lose the comments in it. An empty list is taken out.
func setList[Item any, Key comparable](file []byte, wanted []Item, keyOf func(Item) Key, keyIn func(*jsonc.Node) Key, path ...string) ([]byte, error) {
	root, err := jsonc.Parse(file)
	if err != nil {
		return nil, err
	}
	if len(wanted) == 0 {
		return jsonc.Delete(file, 0, path...)
	}
	kept := 0
	for _, item := range (&reader{}).list(root.Get(path...)) {
		if kept < len(wanted) && keyIn(item) == keyOf(wanted[kept]) {
			kept++
			continue
		}
		file, err = jsonc.Delete(file, 0, append(slices.Clone(path), strconv.Itoa(kept))...)
		if err != nil {
			return nil, err
		}
	}
	for _, item := range wanted[kept:] {
		file, _, err = jsonc.Append(file, item, path...)
		if err != nil {
			return nil, err
		}
	}
	return file, nil
}

// RemoveProfile takes a profile out of the text of a pool file. name may also be its
// number, counted from 1. The rest of the text stays as it is.
func RemoveProfile(file []byte, name string) ([]byte, error) {
	root, err := jsonc.Parse(file)
	if err != nil {
		return nil, err
	}
	index, err := findProfile(root, name)
	if err != nil {
		return nil, err
	}
	// The 1 takes the list out with its last profile, unless the list holds a comment.
	return jsonc.Delete(file, 1, "profiles", index)
}

// findProfile returns the index of the profile with this name or number, as an element of a path.
func findProfile(root *jsonc.Node, name string) (string, error) {
	profiles := (&reader{}).list(root.Get("profiles"))
	index := slices.IndexFunc(profiles, func(n *jsonc.Node) bool { return name != "" && strings.EqualFold(text(n.Get("name")), name) })
	if number, err := strconv.Atoi(name); index < 0 && err == nil && number <= len(profiles) {
		index = number - 1
	}
	if index < 0 {
		return "", fmt.Errorf("it has no profile %q; `lacode pool profile list` shows the profiles", name)
	}
	return strconv.Itoa(index), nil
}

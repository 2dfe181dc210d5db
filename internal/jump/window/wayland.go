package window

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// list decodes what a compositor's tool prints.
func list(ctx context.Context, into any, program string, args ...string) error {
	out, err := call(ctx, program, args...)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(out, into); err != nil {
		return fmt.Errorf("%s printed no list of windows (%w)", program, err)
	}
	return nil
}

type sway struct{}

// A swayNode is an output, a workspace, a container or a window, as in sway-ipc(7).
type swayNode struct {
	ID       int64      `json:"id"`
	PID      int        `json:"pid"`
	Name     string     `json:"name"`
	Nodes    []swayNode `json:"nodes"`
	Floating []swayNode `json:"floating_nodes"`
	// Focus has the ids of its children, the most recently used first.
	Focus []int64 `json:"focus"`
}

func (n swayNode) windows() (all []window) {
	if n.PID != 0 {
		all = append(all, window{ID: fmt.Sprint(n.ID), PID: n.PID, Title: n.Name})
	}
	children := slices.Concat(n.Nodes, n.Floating)
	slices.SortStableFunc(children, func(a, b swayNode) int { return cmp.Compare(slices.Index(n.Focus, a.ID), slices.Index(n.Focus, b.ID)) })
	for _, child := range children {
		all = append(all, child.windows()...)
	}
	return all
}

func (sway) windows(ctx context.Context) ([]window, error) {
	var root swayNode
	err := list(ctx, &root, "swaymsg", "--raw", "--type", "get_tree")
	return root.windows(), err
}

func (sway) focus(ctx context.Context, id string) error {
	_, err := call(ctx, "swaymsg", "[con_id="+id+"] focus")
	return err
}

type hyprland struct{}

func (hyprland) windows(ctx context.Context) (all []window, err error) {
	type client struct {
		Address string `json:"address"`
		PID     int    `json:"pid"`
		Title   string `json:"title"`
		Recency int    `json:"focusHistoryID"`
	}
	var clients []client
	err = list(ctx, &clients, "hyprctl", "-j", "clients")
	slices.SortStableFunc(clients, func(a, b client) int { return cmp.Compare(a.Recency, b.Recency) })
	for _, c := range clients {
		all = append(all, window{ID: c.Address, PID: c.PID, Title: c.Title})
	}
	return all, err
}

// focus tries both forms of the command, since a Hyprland that is configured in Lua takes only the
// second. It reads the output, because a refusal may exit 0.
func (hyprland) focus(ctx context.Context, id string) error {
	var said string
	for _, form := range [][]string{{"dispatch", "focuswindow", "address:" + id}, {"dispatch", fmt.Sprintf("hl.dsp.focus({ window = %q })", "address:"+id)}} {
		out, _ := call(ctx, "hyprctl", form...)
		said = strings.TrimSpace(string(out))
		if said == "ok" {
			return nil
		}
	}
	return fmt.Errorf("hyprctl said %.100q", said)
}

type niri struct{}

func (niri) windows(ctx context.Context) (all []window, err error) {
	var listed []struct {
		ID    uint64 `json:"id"`
		PID   int    `json:"pid"`
		Title string `json:"title"`
	}
	err = list(ctx, &listed, "niri", "msg", "--json", "windows")
	for _, w := range listed {
		all = append(all, window{ID: fmt.Sprint(w.ID), PID: w.PID, Title: w.Title})
	}
	return all, err
}

func (niri) focus(ctx context.Context, id string) error {
	_, err := call(ctx, "niri", "msg", "action", "focus-window", "--id", id)
	return err
}

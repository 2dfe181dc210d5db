package window

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Whatever a compositor prints, each window has an id that can go into its command, and output that is not JSON is an error.
func FuzzWindowsOfACompositor(f *testing.F) {
	f.Add(`{"id":1,"focus":[3,2],"nodes":[{"id":2,"pid":7,"name":"a"}],"floating_nodes":[{"id":3,"pid":8,"name":null}]}`)
	f.Add(`[{"id":4,"address":"0x5e","pid":7,"title":"a","focusHistoryID":1},null]`)
	f.Add(`{"id":"1] kill","pid":7}`)
	f.Add("no socket\n")
	dir := f.TempDir()
	for _, program := range []string{"swaymsg", "hyprctl", "niri"} {
		if err := os.WriteFile(filepath.Join(dir, program), []byte("#!/bin/sh\nexec cat \"${0%/*}/out\"\n"), 0o700); err != nil {
			f.Fatal(err)
		}
	}
	f.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	f.Fuzz(func(t *testing.T, printed string) {
		if err := os.WriteFile(filepath.Join(dir, "out"), []byte(printed), 0o600); err != nil {
			t.Fatal(err)
		}
		for _, d := range []desktop{sway{}, niri{}, hyprland{}} {
			all, err := d.windows(t.Context())
			if err == nil && !json.Valid([]byte(printed)) {
				t.Errorf("%T took it for a list", d)
			}
			// Hyprland's ids are addresses, which its commands quote.
			if d != (hyprland{}) && slices.ContainsFunc(all, func(w window) bool { return w.ID == "" || strings.Trim(w.ID, "-0123456789") != "" }) {
				t.Errorf("%T has the windows %+v", d, all)
			}
		}
	})
}

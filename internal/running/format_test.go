package running

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/internal/paths"
)

// The samples are an agent's files as 0.2.0 wrote them. Every later release must read them, so they never change.
func TestTheAgentsOf020AreRead(t *testing.T) {
	p := paths.Paths{Home: "testdata/format1-0.2.0"}
	want := Agent{
		Name: "opencode", Generation: 1, File: "/home/dev/.config/opencode/plugins/lacode.js", ConfigDir: "/home/dev/.config/opencode",
		Process: Process{PID: 410, Start: 5200, Machine: "devbox", Boot: "boot-1", Namespace: "pid:[4026531836]"},
		Loaded:  time.Date(2026, 12, 1, 9, 30, 0, 0, time.UTC), Version: "0.2.0",
	}
	if got, _, err := LastLoad(p, "opencode"); err != nil || got != want {
		t.Errorf("the last load is %+v (%v), want %+v", got, err, want)
	}
	if got, err := readAll(processDir(p)); err != nil || !slices.Equal(slices.Collect(maps.Values(got)), []Agent{want}) {
		t.Errorf("the processes are %+v (%v), want %+v", got, err, want)
	}
}

package app

import (
	"slices"
	"testing"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/paths"
	"github.com/lacode-dev/lacode/internal/running"
	"github.com/lacode-dev/lacode/internal/tmux"
	"github.com/lacode-dev/lacode/internal/wire"
)

// The samples are read.json and jump.json as 0.2.0 wrote them. Every later release must read them, so they never change.
func TestTheReadingsAndTheJumpOf020AreRead(t *testing.T) {
	a := &App{Paths: paths.Paths{Home: "testdata/format1-0.2.0"}}
	// The sum is worked out here, so that a change to how a text is summed fails too.
	read := []reading{{Host: "devbox", ID: "p1", Text: wire.Notice{Title: "Permission", Body: "bash: make test", Choices: []wire.Choice{{Key: "once", Label: "Allow once"}}}.TextSum()}}
	pane := tmux.Pane{
		Socket: "/tmp/tmux-1000/default", ID: "%3", Name: "shop:1", TTY: "/dev/pts/4", PID: 400, Start: 5100,
		Server: running.Process{PID: 300, Start: 5000, Machine: "devbox", Boot: "boot-1"},
	}
	if got := a.readings(); !slices.Equal(got, read) {
		t.Errorf("the readings are %+v, want %+v", got, read)
	}
	// AttachHere would go on to look for the pane, so this loads the file as it does.
	var last target
	if err := disk.Load(a.targetFile(""), &last); err != nil || last.Pane != pane {
		t.Errorf("the pane is %+v (%v), want %+v", last.Pane, err, pane)
	}
}

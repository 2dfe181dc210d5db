package codex

import (
	"errors"
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/paths"
	"github.com/lacode-dev/lacode/internal/running"
)

// The sample is a watcher's memory as 0.2.0 wrote it. Every later release must read it, so it never changes.
func TestTheMemoryOf020IsRead(t *testing.T) {
	const sample = "testdata/format1-0.2.0/codex@devbox.json"
	want := memory{
		Since:   time.Date(2026, 12, 1, 9, 30, 0, 0, time.UTC),
		Daemon:  running.Process{PID: 410, Start: 5200, Machine: "devbox", Boot: "boot-1"},
		Watcher: running.Process{PID: 420, Start: 5300, Machine: "devbox", Boot: "boot-1"},
		Turns:   map[string]string{"thread-1": "turn-2"}, Refusal: "it is too old", Changed: map[string]string{"turn/interrupt": "unknown method"},
	}
	// The file's name holds the machine's, so the sample is copied to the name that it has here.
	p := paths.Paths{Home: t.TempDir()}
	data, err := os.ReadFile(sample)
	if err := errors.Join(err, disk.Write(memoryFile(p), data, 0o600)); err != nil {
		t.Fatal(err)
	}
	if got := loadMemory(p); !reflect.DeepEqual(got, want) {
		t.Errorf("the memory is %+v, want %+v", got, want)
	}
}

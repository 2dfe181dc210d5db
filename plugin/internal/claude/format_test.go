package claude

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/lacode-dev/lacode/internal/session"
)

// The samples are the adapter's files as 0.2.0 wrote them. Every later release must read them, so they never change.
func TestTheEndingAndTheLastingTasksOf020AreRead(t *testing.T) {
	const samples = "testdata/format1-0.2.0"
	want := ending{Text: "API Error: 500", Failed: true, Tasks: []string{"b2"}}
	c := caller{facts: session.Facts{Agent: name, Key: "s1"}, status: status{Activity: shell}}
	c.env.Tracker = session.Tracker{Store: session.Store{Dir: t.TempDir()}}
	if err := os.CopyFS(filepath.Dir(c.handle().File(endingFile)), os.DirFS(samples)); err != nil {
		t.Fatal(err)
	}
	if got, _ := takeEnding(c.handle()); !reflect.DeepEqual(got, want) {
		t.Errorf("the ending is %+v, want %+v", got, want)
	}
	if c.awaits(task{ID: "b1"}) || !c.awaits(task{ID: "b2"}) {
		t.Error("a finish should wait for b2, and not for b1, which is known to last")
	}
}

package disk

import (
	"os"
	"path/filepath"
	"testing"
)

func TestACachedFileIsReplacedAndLeavesNothingBeside(t *testing.T) {
	type state struct{ Turn int }
	dir := t.TempDir()
	for turn := range 3 {
		var got state
		if err := Cache(filepath.Join(dir, "state.json"), state{turn}); err != nil {
			t.Fatal(err)
		}
		err := Load(filepath.Join(dir, "state.json"), &got)
		if files, _ := os.ReadDir(dir); err != nil || got.Turn != turn || len(files) != 1 {
			t.Errorf("turn %d: got %v and %v, in a folder of %v", turn, got, err, files)
		}
	}
}

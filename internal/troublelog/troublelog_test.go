package troublelog

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheLogKeepsTheNewestWarningsWithinItsSize(t *testing.T) {
	dir := t.TempDir()
	log := New(func() string { return dir })
	log.Info("all is well")
	if files, _ := os.ReadDir(dir); len(files) > 0 {
		t.Errorf("good news made %v", files)
	}
	for i := range 1000 {
		log.Warn("retry", "number", i, "cause", "\x1b[2J\n"+strings.Repeat("x", 1000))
	}
	newest, _ := os.ReadFile(filepath.Join(dir, File))
	older, _ := os.ReadFile(filepath.Join(dir, File+".1"))
	if size := len(newest) + len(older); size < maxSize || size > 2*maxSize+4000 || !strings.Contains(string(newest), "number=999 ") {
		t.Errorf("the files have %d and %d bytes", len(newest), len(older))
	}
	if strings.Contains(string(newest), "\x1b") {
		t.Error("a terminal escape is in the log")
	}
}

func TestTheLogCreatesNoFolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "uninstalled")
	New(func() string { return dir }).Warn("retry")
	if _, err := os.Stat(dir); err == nil {
		t.Error("the folder is back")
	}
}

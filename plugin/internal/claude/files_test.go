package claude

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/lacode-dev/lacode/internal/adapter"
)

// Status 2 would send Claude Code back to work, and is also what a Go program that crashes exits with.
func TestEachHookExitsZeroInSilenceWhateverBecomesOfLacode(t *testing.T) {
	for name, body := range map[string]string{"missing": "", "crashing": "echo panic >&2; exit 2", "killed": "kill -9 $$"} {
		t.Run(name, func(t *testing.T) {
			binary := filepath.Join(t.TempDir(), `it's "a" $(path)`)
			if body != "" {
				must(t, os.WriteFile(binary, []byte("#!/bin/sh\n: >\"$0.ran\"; "+body), 0o700))
			}
			written := files(adapter.Site{Binary: binary})
			var file struct{ Hooks map[string][]hookGroup }
			must(t, json.Unmarshal(written[slices.IndexFunc(written, func(f adapter.File) bool { return filepath.Base(f.Path) == "hooks.json" })].Content, &file))
			for event, groups := range file.Hooks {
				run := exec.CommandContext(t.Context(), groups[0].Hooks[0].Command, groups[0].Hooks[0].Args...)
				input := bytes.NewReader(make([]byte, 1<<20))
				run.Stdin, run.Env = input, []string{"PATH=/usr/bin:/bin"}
				if out, err := run.CombinedOutput(); err != nil || len(out) > 0 || input.Len() > 0 {
					t.Errorf("%s ended with %v, printed %q and left %d bytes unread", event, err, out, input.Len())
				}
				if err := os.Remove(binary + ".ran"); body != "" && err != nil {
					t.Errorf("%s did not run lacode: %v", event, err)
				}
			}
		})
	}
}

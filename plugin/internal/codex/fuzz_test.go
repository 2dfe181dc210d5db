package codex

import (
	"os"
	"path/filepath"
	"testing"
)

// A transcript always gives a cause, and never that of an earlier turn.
func FuzzTranscript(f *testing.F) {
	const started, failed = `{"payload":{"type":"task_started"}}`, `{"payload":{"type":"task_complete","error":{"message":"no credit"}}}`
	f.Add(started + "\n" + failed)
	f.Add(`{"payload":{"type":"task_complete","error":{"message":"{\"error\":{\"message\":\" \"}}"}}}`)
	f.Add("{\"payload\":[\x00\n")
	file := filepath.Join(f.TempDir(), "transcript.jsonl")
	unknown := lastError(file)
	f.Fuzz(func(t *testing.T, earlier string) {
		read := func(last string) string {
			if err := os.WriteFile(file, []byte(earlier+"\n"+last), 0o600); err != nil {
				t.Fatal(err)
			}
			return lastError(file)
		}
		if alone, begun, ended := read(""), read(started), read(failed); alone == "" || begun != unknown || ended != "no credit" {
			t.Errorf("the cause is %q, then %q once a turn has begun, and %q once it has failed", alone, begun, ended)
		}
	})
}

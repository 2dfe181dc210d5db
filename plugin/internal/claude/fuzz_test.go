package claude

import (
	"os"
	"path/filepath"
	"testing"
)

// A session file is either understood and about the right session, or changes nothing. It never makes a prompt.
func FuzzSessionFile(f *testing.F) {
	f.Add(`{"sessionId":"s1","status":"waiting","waitingFor":"input needed","name":"shop","nameSource":"derived"}`)
	f.Add(`{"sessionId":"s2","status":"busy"}`)
	f.Add(`{"sessionId":"s1","status":"idle","peerProtocol":"1"}`)
	f.Add(`{"sessionId":"s1","status":"sleeping"}`)
	file := filepath.Join(f.TempDir(), "1.json")
	f.Fuzz(func(t *testing.T, content string) {
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		s, err := statusFile(file).read("s1")
		if err != nil && s != (status{}) || err == nil && (s.Session != "s1" || !s.known()) {
			t.Errorf("the status is %+v (%v)", s, err)
		}
		if n := s.announcement(); n.IsPrompt() || len(n.Body) > 200 {
			t.Errorf("it is announced as %+v", n)
		}
	})
}

// Only a transcript's last reply says whether the run failed, whatever comes before it.
func FuzzTranscript(f *testing.F) {
	const failure = `{"type":"assistant","isApiErrorMessage":true,"message":{"content":[{"text":"API Error: 500"}]}}`
	f.Add(failure)
	f.Add(`{"type":"user","message":{"content":"go on"}}` + "\n" + `{"type":"assistant","isApiErrorMessage":true}`)
	f.Add("{\"type\":\"assis\x00\n\n")
	file := filepath.Join(f.TempDir(), "transcript.jsonl")
	f.Fuzz(func(t *testing.T, earlier string) {
		read := func(last string) (ending, bool) {
			if err := os.WriteFile(file, []byte(earlier+"\n"+last), 0o600); err != nil {
				t.Fatal(err)
			}
			return lastFailure(file)
		}
		if end, found := read(""); found && (!end.Failed || end.Text == "") {
			t.Errorf("the failure is %+v", end)
		}
		if end, found := read(failure + "\n" + `{"type":"system"}`); !found || end.Text != "API Error: 500" {
			t.Errorf("the last failure is read as %+v", end)
		}
		if end, found := read(`{"type":"user","message":{"content":"go on"}}`); found {
			t.Errorf("an earlier turn's failure was taken: %+v", end)
		}
	})
}

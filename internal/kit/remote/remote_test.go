package remote

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/kit"
	"github.com/lacode-dev/lacode/internal/kit/deploy"
)

// hostSaying is a stream from a host that sends these lines, whatever it is told.
func hostSaying(lines string) io.ReadWriter {
	return struct {
		io.Reader
		io.Writer
	}{strings.NewReader(lines), io.Discard}
}

func TestAnImportTakesFromAHostOnlyWhatAKitMayHold(t *testing.T) {
	const report, end = `{"report":{}}` + "\n", `{"path":""}` + "\n"
	for files, cause := range map[string]string{
		`{"path":"../../.bashrc","content":"eA=="}` + "\n" + end:            "leaves the kit",
		`{"path":"skills/s/../../../x","content":"eA=="}` + "\n" + end:      "leaves the kit",
		`{"path":"/etc/x","content":"eA=="}` + "\n" + end:                   "leaves the kit",
		`{"path":"kit.json","content":"eA=="}` + "\n" + end:                 "no part of a skill",
		`{"path":"rules/r.md","held":"00"}` + "\n" + end:                    "came without its content",
		`{"path":"rules/r.md","content":"not base64"}` + "\n" + end:         "did not arrive whole",
		`{"path":"rules/r.md","content":"eA=="}` + "\n":                     "did not arrive whole",
		strings.Repeat(`{"path":"skills/s/SKILL.md"}`+"\n", kit.MaxFiles+1): "too many files",
	} {
		if _, err := Complete(hostSaying(report+files), deploy.Request{Verb: deploy.Import}); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.60q: want %q, got %v", files, cause, err)
		}
	}
}

func TestAKitArrivesWithEachContentSentOnce(t *testing.T) {
	sent, err := kit.Assemble("k", []kit.File{
		{Path: "skills/s/SKILL.md", Content: []byte("Held.\n")},
		{Path: "skills/s/empty"},
		{Path: "skills/s/one", Content: []byte{0, 255}, Executable: true},
		{Path: "skills/s/two", Content: []byte{0, 255}},
	})
	if err != nil {
		t.Fatal(err)
	}
	held := sent.Files()[0]
	var stream bytes.Buffer
	if err := sendKit(&stream, sent, map[string]bool{held.Sum(): true}); err != nil || strings.Count(stream.String(), `"content"`) != 1 {
		t.Fatalf("want one content in %s (%v)", &stream, err)
	}
	got, err := receiveKit(bufio.NewReader(&stream), "k", map[string][]byte{held.Sum(): held.Content})
	if err != nil || got.Digest() != sent.Digest() {
		t.Errorf("got %+v, %v", got, err)
	}
}

// FuzzHost checks that nothing which a host says reaches the terminal as an escape, or the disk outside the new kit.
func FuzzHost(f *testing.F) {
	f.Add(`{"report":{"diff":"\u001b[2J","warnings":["\u009b"],"kits":[{"name":"\u001b","agents":[{"agent":"\u001b","state":"\u001b","items":[{"kind":"\u001b","notes":["\u001b"]}]}]}]}}` +
		"\n" + `{"path":"rules/r.md","content":"eA=="}` + "\n{}\n")
	f.Fuzz(func(t *testing.T, lines string) {
		report, err := Complete(hostSaying(lines), deploy.Request{Verb: deploy.Import})
		if err != nil {
			return
		}
		for i := range report.Kits {
			report.Kits[i].Digests = nil // they are compared, and never shown
		}
		shown, _ := json.Marshal(report)
		if bytes.Contains(bytes.ReplaceAll(shown, []byte(`\\`), nil), []byte(`\u001b`)) || bytes.ContainsRune(shown, 0x9b) {
			t.Errorf("an escape is left in %s", shown)
		}
		for _, file := range report.Found.Files() {
			if !filepath.IsLocal(file.Path) {
				t.Errorf("%q leaves the kit", file.Path)
			}
		}
	})
}

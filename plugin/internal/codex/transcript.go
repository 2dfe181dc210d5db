package codex

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
)

// lastError reads why the last turn failed from the end of a session's transcript.
func lastError(transcript string) string {
	const tail = 64 << 10
	cause := "codex exec ended without finishing its turn. Its own output says why."
	file, err := os.Open(transcript)
	if err != nil {
		return cause
	}
	defer func() { _ = file.Close() }()
	_, _ = file.Seek(-tail, io.SeekEnd) // a shorter file is read from its start
	end, _ := io.ReadAll(io.LimitReader(file, tail))
	last := cause
	for line := range bytes.Lines(end) {
		var entry struct {
			Payload struct {
				Type  string
				Error *turnError
			}
		}
		switch {
		case json.Unmarshal(line, &entry) != nil:
		case entry.Payload.Type == "task_started":
			last = cause
		case entry.Payload.Type == "task_complete" && entry.Payload.Error != nil:
			last = entry.Payload.Error.cause()
		}
	}
	return last
}

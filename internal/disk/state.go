package disk

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
)

// Format is the number that every state file of this release carries.
const Format = 1

// ErrFormat marks state that a later release wrote. Such a file is left alone.
var ErrFormat = errors.New("written by a newer lacode; run `lacode install` again with that release")

// Marshal encodes a struct as one line of JSON that starts with the format number.
func Marshal(state any) ([]byte, error) {
	fields, err := json.Marshal(state)
	if err != nil {
		return nil, err
	}
	line := fmt.Appendf(nil, `{"format":%d`, Format)
	if len(fields) > len("{}") {
		line = append(line, ',')
	}
	return append(append(line, fields[1:]...), '\n'), nil
}

// Unmarshal decodes what Marshal wrote. Unknown fields are ignored.
func Unmarshal(data []byte, state any) error {
	var header struct{ Format int }
	if err := json.Unmarshal(data, &header); err != nil {
		return err
	}
	switch {
	case header.Format > Format:
		return fmt.Errorf("format %d was %w", header.Format, ErrFormat)
	case header.Format < 1:
		return errors.New("it has no format number")
	}
	return json.Unmarshal(data, state)
}

// Save writes a state file durably, readable by its owner alone.
func Save(path string, state any) error {
	data, err := Marshal(state)
	if err != nil {
		return err
	}
	return Write(path, data, 0o600)
}

// Load reads a state file. A missing one is fs.ErrNotExist.
func Load(path string, state any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := Unmarshal(data, state); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

package disk

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Format is the number that every state file of this release carries.
const Format = 1

// maxState is far above any state file that lacode writes.
const maxState = 64 << 20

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
	// Marshal puts the format first, so the usual case needs only one parse.
	if bytes.HasPrefix(data, fmt.Appendf(nil, `{"format":%d,`, Format)) {
		return json.Unmarshal(data, state)
	}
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
	data, err := Read(path, maxState)
	if err == nil {
		err = Unmarshal(data, state)
	}
	if err == nil || errors.As(err, new(*fs.PathError)) {
		return err
	}
	return fmt.Errorf("%s: %w", path, err)
}

// Replace is Save for state that changes often and matters little after a power
// cut: readers never see half of it, but it costs no sync. The folder must exist.
func Replace(path string, state any) error { return replace(path, state, os.Rename) }

// Cache is Replace for a file that a power cut may leave empty, such as a copy that can be made
// again. It avoids renaming over another file, which makes ext4 start writing the new one first.
func Cache(path string, state any) error {
	return replace(path, state, func(from, to string) error {
		if exchange(from, to) != nil {
			return os.Rename(from, to) // there is no file yet, or the file system cannot exchange
		}
		return os.Remove(from)
	})
}

func replace(path string, state any, rename func(from, to string) error) error {
	data, err := Marshal(state)
	if err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path))
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	err = errors.Join(err, file.Close())
	if err == nil {
		err = rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}

// Overwrite is Save for state that can be made again: it costs no sync and, once
// the file exists, no new space. Writers must hold a lock, and readers must
// expect a damaged file after a power cut.
func Overwrite(path string, state any) (err error) {
	data, err := Marshal(state)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	// Pad with spaces to cover the old content, so that a single write is enough.
	_, err = file.Write(append(data, bytes.Repeat([]byte(" "), max(0, int(info.Size())-len(data)))...))
	return err
}

// Reload reads what Overwrite wrote. A missing or damaged file leaves state as
// it is; only a newer format is an error.
func Reload(path string, state any) error {
	if err := Load(path, state); errors.Is(err, ErrFormat) {
		return err
	}
	return nil
}

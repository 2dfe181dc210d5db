// Package consent decides whether the user's code may go to the pool's
// providers, and to which.
//
// An install records the user's answer in the state folder, which every process
// finds whatever its environment. Only that record turns the pool and the
// context map on. Settings can only turn them off, and nothing that is missing
// or damaged ever counts as a yes.
package consent

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/jsonc"
	"github.com/lacode-dev/lacode/internal/paths"
)

// A Record is the user's answer for one machine. The zero value is a no.
type Record struct {
	Pool       bool `json:"pool"`
	ContextMap bool `json:"context_map"`
	// Providers are those that the user was told of.
	Providers []string `json:"providers"`
	// ConfigHome is $XDG_CONFIG_HOME as the install saw it. Its config.json and
	// pool.json also count for an agent whose environment names another folder.
	ConfigHome string `json:"config_home"`
}

// File is where the record is kept, as a state file of package disk.
func File(p paths.Paths) string { return p.State("consent.json") }

// Load returns the answer on record, or else the one that was given to 0.1.0,
// which kept no record. found is false if there is neither. With an error, the
// Record is a no.
func Load(p paths.Paths) (r Record, found bool, err error) {
	if _, err := os.Lstat(File(p)); errors.Is(err, fs.ErrNotExist) {
		r, found = carriedOver(p)
		return r, found, nil
	}
	if err := readState(File(p), &r); err != nil {
		return Record{}, false, fmt.Errorf("your answer in %s cannot be read (%w)", File(p), err)
	}
	return r, true, nil
}

// readState is disk.Load that refuses a pipe or a huge file, which would stall an agent.
func readState(path string, state any) error {
	data, err := jsonc.ReadFile(path)
	if err != nil {
		return err
	}
	return disk.Unmarshal(data, state)
}

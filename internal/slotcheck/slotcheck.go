// Package slotcheck is what `lacode pool check` and the plugin tell each other.
//
// The command starts an agent in a scratch folder, with [Variable] set. The plugin inside
// that agent then tries the pool's slots, and writes down how each one did.
package slotcheck

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/lacode-dev/lacode/internal/disk"
)

// Variable holds the path of the [Folder]. The shims know it by this name too.
const Variable = "LACODE_POOL_CHECK"

// Task is the prompt that each slot gets. Its file is the only one in the agent's working directory.
const Task = "Read the file note.txt in the current directory, and reply with its one line."

// A Plan says which slots to try.
type Plan struct {
	// Directory is the user's working directory, whose pool counts.
	Directory string `json:"directory"`
	// Only, unless it is empty, has the models to try.
	Only []string `json:"only"`
}

// An Outcome is how a slot did.
type Outcome string

// The outcomes. An Absent model is one that the agent does not have, so it got no request.
const (
	Works  Outcome = "works"
	Fails  Outcome = "fails"
	Absent Outcome = "absent"
)

// A Result is the trial of one slot.
type Result struct {
	Model   string  `json:"model"`
	Outcome Outcome `json:"outcome"`
	// Seconds is the time from the prompt to the reply or the failure.
	Seconds float64 `json:"seconds"`
	Reason  string  `json:"reason,omitempty"`
}

// Progress is what the plugin has found so far.
type Progress struct {
	Results []Result `json:"results"`
	// Done means that no slot is left to try.
	Done bool `json:"done"`
}

// A Folder holds the files of one agent's check.
type Folder string

// Create makes a Folder among the temporary files. The caller removes it.
func Create(plan Plan) (Folder, error) {
	dir, err := os.MkdirTemp("", "lacode-check-")
	if err != nil {
		return "", err
	}
	f := Folder(dir)
	note := []byte("The pool can read this.\n")
	return f, errors.Join(disk.Save(f.file("plan.json"), plan), f.Save(Progress{}), disk.Write(filepath.Join(f.Project(), "note.txt"), note, 0o600))
}

// Project is the agent's working directory.
func (f Folder) Project() string { return f.file("project") }

// Plan reads what Create was given.
func (f Folder) Plan() (plan Plan, err error) {
	err = disk.Load(f.file("plan.json"), &plan)
	return plan, err
}

// Progress reads what was last saved.
func (f Folder) Progress() (progress Progress, err error) {
	err = disk.Load(f.file("progress.json"), &progress)
	return progress, err
}

// Save replaces the progress in one step.
func (f Folder) Save(progress Progress) error { return disk.Save(f.file("progress.json"), progress) }

func (f Folder) file(name string) string { return filepath.Join(string(f), name) }

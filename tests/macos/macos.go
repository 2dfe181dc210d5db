// Package macos lets Linux play a Mac. The program in standin takes the place of the Mac's
// programs, as their sources and manuals describe them, and keeps what it is told in a folder of the home.
package macos

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/google/renameio/v2"
)

// Folder is where the stand-ins keep their state, from the home.
const Folder = "mac"

// Programs lists those that have a stand-in. Each is a symlink to it in ~/.local/bin.
func Programs() []string {
	return []string{"alerter", "ioreg", "launchctl", "open", "osascript", "terminal-notifier"}
}

// Build builds the stand-in.
func Build(output string) error {
	cmd := exec.Command("go", "build", "-buildvcs=false", "-trimpath", "-o", output, "github.com/lacode-dev/lacode/tests/macos/standin")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if said, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, said)
	}
	return nil
}

// A Mac is the stand-ins of one home.
type Mac struct{ Home string }

// Path is a file of the stand-ins'.
func (m Mac) Path(elem ...string) string {
	return filepath.Join(m.Home, Folder, filepath.Join(elem...))
}

// Set writes a file of the stand-ins' in one step.
func (m Mac) Set(name, content string) error {
	dir := filepath.Dir(m.Path(name))
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return renameio.WriteFile(m.Path(name), []byte(content), 0o644, renameio.WithTempDir(dir))
}

// Get reads a file of the stand-ins'. It is empty if there is none.
func (m Mac) Get(name string) string {
	content, _ := os.ReadFile(m.Path(name))
	return string(content)
}

// A Popup is one that a stand-in has shown.
type Popup struct {
	ID, Program           string
	Title, Subtitle, Body string
	Buttons               []string
	Group                 string
	Sound                 bool
	// PID is the process that waits for its end.
	PID int
}

// Popups lists those so far that hold text in their title or body, the oldest first.
func (m Mac) Popups(text string) (popups []Popup) {
	files, _ := filepath.Glob(m.Path("popups", "[0-9]*.json"))
	for _, file := range files {
		var p Popup
		content, _ := os.ReadFile(file)
		if json.Unmarshal(content, &p) == nil && strings.Contains(p.Title+"\n"+p.Body, text) {
			popups = append(popups, p)
		}
	}
	return popups
}

// Gone reports whether a popup has left the screen.
func (m Mac) Gone(p Popup) bool { return m.Get("popups/"+p.ID+".gone") != "" }

// End has alerter report the end of a popup. index is left out if it is empty.
func (m Mac) End(p Popup, activation, value, index string) error {
	result := map[string]string{"activationType": activation, "activationValue": value, "activationAt": "2026-01-01 12:00:00 +0000"}
	if index != "" {
		result["activationValueIndex"] = index
	}
	content, err := json.MarshalIndent(result, "", "  ")
	return cmp.Or(err, m.Set("popups/"+p.ID+".end", string(content)))
}

// Press presses a button.
func (m Mac) Press(p Popup, label string) error {
	i := slices.Index(p.Buttons, label)
	if i < 0 {
		return fmt.Errorf("%q has no button %q, only %q", p.Title, label, p.Buttons)
	}
	return m.End(p, "actionClicked", label, strconv.Itoa(i))
}

// Click clicks on a popup's text.
func (m Mac) Click(p Popup) error { return m.End(p, "contentsClicked", "", "") }

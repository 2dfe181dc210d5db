package claude

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/lacode-dev/lacode/internal/adapter"
	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/running"
)

// The activities that a session file names. shell is idle, with a command in the background.
const idle, shell, busy, waiting = "idle", "shell", "busy", "waiting"

// detached is the kind of a session of `claude --bg`.
const detached = "bg"

// A status is the session file, in which a running Claude Code says what it does. It is a private interface.
type status struct {
	Session    string `json:"sessionId"`
	Activity   string `json:"status"`
	WaitingFor string `json:"waitingFor"`
	// Kind is detached or "interactive", even with -p.
	Kind string `json:"kind"`
	// Name is the title, unless NameSource says that it is only derived from the folder's name.
	Name       string `json:"name"`
	NameSource string `json:"nameSource"`
	// Socket takes messages from other sessions, in the protocol of that number.
	Socket   string `json:"messagingSocketPath"`
	Protocol int    `json:"peerProtocol"`
}

const maxStatus = 1 << 20

// A statusFile is the path of a session file.
type statusFile string

func statusFileOf(settingsDir string, pid int) statusFile {
	return statusFile(filepath.Join(settingsDir, "sessions", strconv.Itoa(pid)+".json"))
}

// ownStatusFile is where a Claude Code with this environment keeps its file.
func ownStatusFile(getenv func(string) string, home string, pid int) statusFile {
	return statusFileOf(cmp.Or(getenv(configVariable), filepath.Join(home, configDir)), pid)
}

// findStatusFile also finds that of a Claude Code with another settings folder, which links to the installed plugin.
func findStatusFile(home string, site adapter.Site, pid int) statusFile {
	usual := statusFileOf(site.ConfigDir, pid)
	if !disk.Gone(string(usual)) {
		return usual
	}
	claude, _ := running.CommandOf(pid)
	if own := ownStatusFile(claude.Getenv, home, pid); !disk.Gone(string(own)) {
		return own
	}
	return usual
}

// read gives the status of the session with this key, or of any if key is empty. After an error the status is empty.
func (f statusFile) read(key string) (s status, err error) {
	data, err := disk.Read(string(f), maxStatus)
	if err == nil {
		err = json.Unmarshal(data, &s)
	}
	switch {
	case err != nil:
		return status{}, err
	case !slices.Contains([]string{idle, shell, busy, waiting}, s.Activity):
		return status{}, fmt.Errorf("its status %q is new to lacode", s.Activity)
	case key != "" && s.Session != key:
		return status{}, errors.New("it is about another session")
	}
	return s, nil
}

func (s status) known() bool { return s.Activity != "" }

func (s status) title() string {
	if s.NameSource == "derived" {
		return ""
	}
	return s.Name
}

// asks reports whether a dialog is open that the user did not open themselves.
func (s status) asks() bool { return s.Activity == waiting && s.WaitingFor != "dialog open" }

func (s status) resting() bool { return s.Activity == idle || s.Activity == shell }

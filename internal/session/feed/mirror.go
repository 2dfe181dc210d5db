package feed

import (
	"os"
	"path/filepath"

	"github.com/lacode-dev/lacode/internal/bell"
	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/mailbox"
	"github.com/lacode-dev/lacode/internal/session"
)

const listFile, repliesDir, requestsDir = "list.json", "replies", "requests"

// A Mirror is the laptop's copy of one host's sessions. It is also a mailbox for
// requests, which the link attends for as long as the copy is current.
type Mirror struct {
	// Dir is the mirror's own folder. Its parent is never created, so nothing comes back after an uninstall.
	Dir string
	// Tower rings after each change.
	Tower bell.Tower
}

// A List is the latest list of sessions that a host sent.
type List struct {
	// Sessions are cleaned, and their times are by this machine's clock.
	Sessions []session.Session `json:"sessions"`
	// Omitted counts those past MaxSessions.
	Omitted int `json:"omitted,omitempty"`
}

func (m Mirror) box() mailbox.Box { return mailbox.Box(m.Dir) }

// List reads the copy. One that is missing or damaged is empty, until the link makes it again.
func (m Mirror) List() (list List, err error) {
	err = disk.Reload(m.box().Path(listFile), &list)
	return list, err
}

// Live reports whether a link keeps the copy current.
func (m Mirror) Live() bool { return m.box().Attended() }

// Problem says why a link that is up does not keep the copy current.
func (m Mirror) Problem() string { return m.box().Problem() }

// SetProblem stores what Problem says.
func (m Mirror) SetProblem(problem string) {
	m.makeFolders()
	m.box().SetProblem(problem)
	m.Tower.Ring()
}

func (m Mirror) makeFolders() {
	for _, folder := range []string{"", repliesDir, requestsDir} {
		_ = os.Mkdir(filepath.Join(m.Dir, folder), 0o700) // the first write reports the cause
	}
}

type storedReply struct {
	Text string `json:"text"`
}

func (m Mirror) replyFile(id string) string { return m.box().Path(repliesDir, id+".json") }

// Reply is the whole text of a listed session's last result.
func (m Mirror) Reply(id string) string {
	var stored storedReply
	if session.IsID(id) {
		_ = disk.Reload(m.replyFile(id), &stored)
	}
	return stored.Text
}

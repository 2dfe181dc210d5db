package installer

import (
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/edits"
	"github.com/lacode-dev/lacode/internal/link"
)

// moveKeys copies every host's relay key to the present settings folder after
// that has moved. Each tunnel looks there from its next start. A running tunnel
// still reads the old line, so that stays until the host's next install.
func (l *laptop) moveKeys(oldConfigHome string) (goals []edits.Goal) {
	old := l.paths
	old.ConfigHome = oldConfigHome
	known, _ := link.Hosts(l.paths)
	for _, h := range known {
		owner, from := ownerHost+h.ID, h.AuthorizedKeys(old)
		if from == h.AuthorizedKeys(l.paths) {
			continue
		}
		text, key := l.listedKey(owner, from)
		if text == "" {
			continue
		}
		line := func() edits.Want {
			return keyLine(h.AuthorizedKeys(l.paths), "let "+h.Name+" send notices, and nothing else", text, key)
		}
		var wants []edits.Want
		if l.blocked(owner, line()) {
			h.KeysInState = true
			wants = append(wants, stateFile(h.File(l.paths, link.RecordFile), "the link to "+h.Name, h))
		}
		wants = append(wants, line())
		others := l.kept(owner, func(e edits.Edit) bool {
			return !slices.ContainsFunc(wants, func(w edits.Want) bool { return w.Path == e.Path })
		})
		goals = append(goals, edits.Goal{Owner: owner, Wants: append(others, wants...)})
	}
	return goals
}

// listedKey returns an owner's key line as the user has left it in a file. It is empty if they took it out.
func (l *laptop) listedKey(owner, path string) (text, key string) {
	content, _ := disk.Read(path, maxKeys)
	for _, e := range l.editsOf(owner, isKeyLine) {
		for line := range strings.Lines(strings.TrimPrefix(string(content), "\uFEFF")) {
			line = strings.TrimSpace(line)
			if strings.Contains(line, e.Key) && !strings.HasPrefix(line, "#") {
				return line, e.Key
			}
		}
	}
	return "", ""
}

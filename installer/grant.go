package installer

import (
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/edits"
	"github.com/lacode-dev/lacode/internal/link"
)

// A host allows messages and stops for a whole link, and a tunnel key's forced
// command names its link. So the permission covers every key that is listed
// with that command.

// grantNote says, for the plan, whether a link takes messages and stops.
func grantNote(m link.Marker) string {
	if m.TakesMessages {
		return "take messages and stops from this laptop"
	}
	return "take no messages or stops from this laptop"
}

// hasStrayKey reports whether a link's far end could still be started, after this install, by a tunnel key other than
// the one that it asks for: that of a laptop that had the link before, or one whose line lacode cannot take out.
func (s *setup) hasStrayKey(laptop string) bool {
	var known []string
	if s.request.TunnelKey != "" {
		known = append(known, s.request.TunnelKey)
	}
	for _, step := range s.record.Plan(edits.Goal{Owner: ownerLaptop + laptop}) {
		if isKeyLine(step.Edit) && step.Action == edits.Remove && step.Blocked == nil {
			known = append(known, step.Key)
		}
	}
	content, _ := disk.Read(s.sshKeysFile(), maxKeys) // sshd reads it as this user too
	for line := range strings.Lines(string(content)) {
		isKnown := slices.ContainsFunc(known, func(key string) bool { return strings.Contains(line, key) })
		if strings.Contains(line, "far-end "+laptop) && !strings.HasPrefix(strings.TrimSpace(line), "#") && !isKnown {
			return true
		}
	}
	return false
}

package claude

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/adapter"
)

func TestDoctorNamesWhatIsMissing(t *testing.T) {
	for name, c := range map[string]struct {
		release, settings string
		file              object
		unlisted, broken  bool
		want              string
	}{
		"too old":         {release: "2.0.9", broken: true, want: "too old"},
		"earlier mods":    {release: "2.1.287", want: "may take no send or stop"},
		"no hooks":        {settings: "\ufeff{\"disableAllHooks\": true}\r\n", broken: true, want: "runs no hooks"},
		"turned off":      {settings: `{"enabledPlugins": {"lacode@skills-dir": false}}`, broken: true, want: "turned off"},
		"a new status":    {file: object{"status": "blocked"}, want: `"blocked" is new to lacode`},
		"a new protocol":  {file: object{"status": idle, "messagingSocketPath": "/s", "peerProtocol": 2}, want: "no message after Esc"},
		"started earlier": {file: object{"status": idle}, unlisted: true, want: "is not on the board"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.setStatus(c.file)
			must(t, os.WriteFile(filepath.Join(w.site.ConfigDir, "settings.json"), []byte(c.settings), 0o600))
			if c.release != "" {
				w.site.Program = filepath.Join(w.site.ConfigDir, "claude")
				must(t, os.WriteFile(w.site.Program, []byte("#!/bin/sh\necho '"+c.release+" (Claude Code)'\n"), 0o700))
			}
			if !c.unlisted {
				w.fire(object{"hook_event_name": sessionStart})
			}
			problems := check(t.Context(), w.env, w.site)
			if !slices.ContainsFunc(problems, func(p adapter.Problem) bool {
				return strings.Contains(p.Detail, c.want) && p.Broken == c.broken && p.Fix != ""
			}) {
				t.Errorf("got %+v", problems)
			}
		})
	}
}

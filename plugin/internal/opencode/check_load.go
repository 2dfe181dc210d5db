package opencode

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/adapter"
	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/running"
)

const loadHop = "plugin load"

// checkLoad says whether opencode, which reads dirs, would load the plugin, and when it last did.
func (c checkup) checkLoad(dirs []string, hasOpencode bool) (problems []adapter.Problem) {
	if slices.Contains([]string{"1", "true"}, strings.ToLower(c.Getenv(pureVariable))) {
		problems = append(problems, adapter.Problem{
			Hop: loadHop, Detail: "your shell sets " + pureVariable + ", with which opencode 1 loads no plugin", Fix: "unset it, and restart opencode",
		})
	}
	written, found := c.pluginWritten(dirs)
	if !found {
		return append(problems, adapter.Problem{
			Hop: loadHop, Broken: true, Fix: "run `lacode install` again",
			Detail: fmt.Sprintf("opencode reads its config from %s in your shell, and the plugin is not there", dirs[0]),
		})
	}

	last, loaded, err := running.LastLoad(c.Paths, "opencode")
	when := last.Loaded.Local().Format("2006-01-02 15:04 MST")
	p := adapter.Problem{Hop: loadHop, Fix: "start opencode, or restart it (opencode 2: `opencode service stop`), and look again"}
	switch {
	case err != nil:
		p.Detail = "cannot tell when opencode last loaded it (" + err.Error() + ")"
	case !loaded && !hasOpencode:
		p = adapter.Problem{Hop: loadHop, Note: true, Detail: "no opencode has loaded it, and none was found"}
	case !loaded:
		p.Detail = "no opencode has loaded it yet"
	case last.Loaded.Before(written):
		p.Detail = "opencode last loaded it at " + when + ", before it was last installed"
	default:
		p = adapter.Problem{Hop: loadHop, Healthy: true, Detail: fmt.Sprintf("opencode %d last loaded it at %s", last.Generation, when)}
	}
	return append(problems, p)
}

// pluginWritten finds this release's plugin in one of opencode's folders, and says when it was put there.
func (c checkup) pluginWritten(dirs []string) (at time.Time, found bool) {
	for _, dir := range dirs {
		for _, name := range []string{"plugins/lacode.js", "lacode/index.js"} {
			content, _ := disk.Read(filepath.Join(dir, name), int64(len(c.shim)))
			if info, err := os.Stat(filepath.Join(dir, name)); err == nil && bytes.Equal(content, c.shim) {
				return info.ModTime(), true
			}
		}
	}
	return time.Time{}, false
}

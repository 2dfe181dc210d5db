package consent

import (
	"fmt"
	"strings"

	"github.com/lacode-dev/lacode/internal/config"
	"github.com/lacode-dev/lacode/internal/paths"
	"github.com/lacode-dev/lacode/pool"
)

// PoolAt finds a directory's pool, and the reason if it is off.
func PoolAt(p paths.Paths, dir string) (found pool.Pool, off string, warnings []string) {
	settings, _ := config.Load(p) // doctor gives its warnings
	off = Status(p).PoolOff
	if !settings.Enabled {
		off = fmt.Sprintf(`"enabled" is false in %s`, p.Config("config.json"))
	}
	if off != "" {
		// No provider gets anything, so all the slots can be shown.
		found, warnings = pool.Resolve(pool.Sources{Options: settings.Models, Dir: dir, User: PoolFile(p)})
		return found, off, warnings
	}
	found, warnings = Pool(p, settings, dir)
	if len(found.Models()) == 0 {
		return found, strings.Join(warnings, "; "), nil
	}
	return found, "", warnings
}

// Package pattern compiles regular expressions at their first use. lacode starts for
// every event of an agent, and must not pay then for those of other commands.
package pattern

import (
	"regexp"
	"sync"
)

// Lazy is [regexp.MustCompile] for a package's variable.
func Lazy(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

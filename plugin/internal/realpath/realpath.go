// Package realpath finds the file that a write to a path would reach.
package realpath

import (
	"os"
	"path/filepath"
	"strings"
)

// maxLinks is how many links Linux follows in one path.
const maxLinks = 40

// Of follows an absolute path as the kernel does. Unlike filepath.EvalSymlinks it also follows
// a link whose target does not exist yet, since a write creates that target.
func Of(path string) string {
	reached, rest := "/", strings.Split(path, "/")
	for links := 0; len(rest) > 0; {
		next := filepath.Join(reached, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(next)
		if err != nil || links == maxLinks {
			reached = next
			continue
		}
		links++
		if filepath.IsAbs(target) {
			reached = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return reached
}

// Package machine tells apart the machines, and the boots, that share one home.
package machine

import (
	"net/url"
	"os"

	"github.com/lacode-dev/lacode/internal/platform"
)

// Name is the host name, or the lasting name of a Mac. It is safe as a file name.
func Name() string {
	if platform.IsMac() && macName() != "" {
		return url.PathEscape(macName())
	}
	name, err := os.Hostname()
	if err != nil || name == "" {
		return "localhost"
	}
	return url.PathEscape(name)
}

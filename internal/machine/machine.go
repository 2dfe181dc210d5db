// Package machine tells apart the machines, and the boots, that share one home.
package machine

import (
	"net/url"
	"os"
)

// Name is the host name, safe as a file name.
func Name() string {
	name, err := os.Hostname()
	if err != nil || name == "" {
		return "localhost"
	}
	return url.PathEscape(name)
}

package machine

import (
	"os"
	"strings"
	"sync"
)

// macName returns the name that a Mac has in System Settings, or "". A Mac's host name changes with
// its network, which would give its sessions new ids and make its processes miss each other's
// bells.
var macName = sync.OnceValue(func() string {
	settings, _ := os.ReadFile("/Library/Preferences/SystemConfiguration/preferences.plist")
	return localHostName(string(settings))
})

// localHostName extracts LocalHostName, a DNS label, from the settings. It searches the text, since
// every hook needs the name and decoding the whole file takes longer.
func localHostName(settings string) string {
	_, rest, _ := strings.Cut(settings, "<key>LocalHostName</key>")
	rest, isText := strings.CutPrefix(strings.TrimSpace(rest), "<string>")
	name, _, ends := strings.Cut(rest, "</string>")
	if !isText || !ends {
		return ""
	}
	return name
}

package machine

import (
	"os"
	"strings"
	"sync"
)

// macName is the name that a Mac has in System Settings, or empty. Its host name follows its
// network, and with that its sessions would get new ids and its processes miss each other's bells.
var macName = sync.OnceValue(func() string {
	settings, _ := os.ReadFile("/Library/Preferences/SystemConfiguration/preferences.plist")
	return localHostName(string(settings))
})

// localHostName looks for one key, since every hook needs it and decoding the whole file takes longer. Its value is a DNS label.
func localHostName(settings string) string {
	_, rest, _ := strings.Cut(settings, "<key>LocalHostName</key>")
	rest, isText := strings.CutPrefix(strings.TrimSpace(rest), "<string>")
	name, _, ends := strings.Cut(rest, "</string>")
	if !isText || !ends {
		return ""
	}
	return name
}

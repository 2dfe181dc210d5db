package service

import (
	"strings"

	"github.com/lacode-dev/lacode/internal/platform"
)

// Kind names this platform's service manager, whether or not it runs.
func Kind() string {
	if platform.IsMac() {
		return "launchd"
	}
	return "systemd"
}

// ImportCommand is what the user runs to give the tunnels these variables of their terminal's.
func ImportCommand(names ...string) string {
	if !platform.IsMac() {
		return "systemctl --user import-environment " + strings.Join(names, " ")
	}
	var commands []string
	for _, name := range names {
		commands = append(commands, "launchctl setenv "+name+` "$`+name+`"`)
	}
	return strings.Join(commands, " && ")
}

// VariableAdvice says how to give the tunnels a variable whose name lacode does not know.
func VariableAdvice() string {
	if platform.IsMac() {
		return "give it to the tunnel with `launchctl setenv NAME VALUE` and install again"
	}
	return "give it to the tunnel's unit with `systemctl --user edit " + template + "`"
}

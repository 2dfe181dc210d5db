package service

import (
	"strings"

	"howett.net/plist"

	"github.com/lacode-dev/lacode/internal/paths"
	"github.com/lacode-dev/lacode/internal/platform"
)

const labelPrefix = "dev.lacode.tunnel."

// label returns the launchd label of a host's tunnel. The host must have passed tunnel.CheckHost.
func label(host string) string { return labelPrefix + host }

// A job has the keys of launchd.plist(5) that lacode sets.
type job struct {
	Label                string
	ProgramArguments     []string
	RunAtLoad, KeepAlive bool
	// ProcessType keeps launchd from throttling the tunnel.
	ProcessType string
	ExitTimeOut int
	// EnvironmentVariables has no SSH_AUTH_SOCK. launchd passes that of Apple's agent, which is new at each login.
	EnvironmentVariables map[string]string
}

// agentFile is the plist of a host's tunnel. It depends on nothing else, so that an install from another terminal
// changes nothing. It names no log, which launchd would let grow for ever: the tunnel has its trouble.log.
func agentFile(home, host string) []byte {
	content, _ := plist.MarshalIndent(job{ // this plain struct always encodes
		Label: label(host), ProgramArguments: []string{paths.Paths{Home: home}.Binary(), "tunnel", host},
		RunAtLoad: true, KeepAlive: true, ProcessType: "Interactive", ExitTimeOut: 10,
		EnvironmentVariables: map[string]string{"PATH": strings.Join(platform.Folders(home), ":")},
	}, plist.XMLFormat, "\t")
	return append(content, '\n')
}

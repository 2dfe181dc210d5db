// Package systemd runs tunnels under the user's service manager.
package systemd

import (
	"io"

	"github.com/coreos/go-systemd/v22/daemon"
	"github.com/coreos/go-systemd/v22/unit"
)

// Template is the file name of the unit that serves every host.
const Template = "lacode-tunnel@.service"

// UnitName needs a host that passed tunnel.CheckHost.
func UnitName(host string) string { return "lacode-tunnel@" + host + ".service" }

// UnitFile is the template's content. It holds nothing that the user typed.
func UnitFile() []byte {
	text, _ := io.ReadAll(unit.Serialize([]*unit.UnitOption{
		// %I would turn dev-box into dev/box.
		unit.NewUnitOption("Unit", "Description", "lacode tunnel to %i"),
		unit.NewUnitOption("Unit", "StartLimitIntervalSec", "0"),
		unit.NewUnitOption("Service", "Type", "notify"),
		unit.NewUnitOption("Service", "ExecStart", `"%h/.local/bin/lacode" tunnel %i`),
		unit.NewUnitOption("Service", "Restart", "always"),
		unit.NewUnitOption("Service", "RestartSec", "1"),
		unit.NewUnitOption("Service", "WatchdogSec", "30"),
		unit.NewUnitOption("Service", "TimeoutStopSec", "10"),
		unit.NewUnitOption("Install", "WantedBy", "default.target"),
	}))
	return append([]byte("# Written by `lacode install`. Put your changes in a drop-in: systemctl --user edit "+Template+"\n"), text...)
}

// Alive tells the manager, if there is one, that the service is ready, lives, and how it does.
// status must be one line.
func Alive(status string) {
	_, _ = daemon.SdNotify(false, daemon.SdNotifyReady+"\n"+daemon.SdNotifyWatchdog+"\nSTATUS="+status)
}

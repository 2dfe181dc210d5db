package service

import (
	"io"

	"github.com/coreos/go-systemd/v22/daemon"
	"github.com/coreos/go-systemd/v22/unit"
)

// template is the file name of the unit that serves every host.
const template = "lacode-tunnel@.service"

// unitName returns the name of a host's unit. The host must have passed tunnel.CheckHost.
func unitName(host string) string { return "lacode-tunnel@" + host + ".service" }

// unitFile is the template's content. It holds nothing that the user typed.
func unitFile() []byte {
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
	return append([]byte("# Written by `lacode install`. Put your changes in a drop-in: systemctl --user edit "+template+"\n"), text...)
}

// notifySystemd sends systemd the ready and watchdog signals with a status. It does nothing in a
// process that systemd did not start.
func notifySystemd(status string) {
	_, _ = daemon.SdNotify(false, daemon.SdNotifyReady+"\n"+daemon.SdNotifyWatchdog+"\nSTATUS="+status)
}

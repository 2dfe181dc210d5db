package app

import (
	"github.com/lacode-dev/lacode/cmd/lacode/internal/doctor"
	"github.com/lacode-dev/lacode/plugin"
)

// Doctor checks this machine and its hosts.
func (a *App) Doctor() doctor.Doctor {
	return doctor.Doctor{
		Env: a.adapterEnv(), Adapters: plugin.Adapters(), Installer: a.Installer(nil, nil),
		IsLaptop: a.installedHere(), Settings: a.settings, Buses: a.busAddresses(), Unshown: a.unshownPrompts,
		Phones: a.doctorPhones, HostPhone: a.hostPhoneProblem,
	}
}

func (a *App) unshownPrompts() (unshown []doctor.Prompt) {
	for _, p := range a.Prompts() {
		if p.Problem != "" {
			unshown = append(unshown, doctor.Prompt{ID: p.ID, Host: p.Host, Title: p.Title, Problem: p.Problem})
		}
	}
	return unshown
}

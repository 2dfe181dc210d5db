package app

import (
	"context"
	"fmt"
	"strings"

	"github.com/lacode-dev/lacode/internal/consent"
	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/tunnel"
)

// A PoolReport is a machine's pool, ready to print.
type PoolReport struct {
	Status PoolStatus `json:"status"`
	// Text is the status for a terminal. A host lays it out itself, since its cooldowns go by its own clock.
	Text     string   `json:"text"`
	Warnings []string `json:"warnings"`
}

// PoolReport reports on the pool that holds in the working directory.
func (a *App) PoolReport(ctx context.Context) (PoolReport, error) {
	status, warnings, err := a.PoolStatus(ctx)
	report := PoolReport{Status: status, Warnings: warnings}
	if !status.On {
		report.Text = "The pool is off: " + status.Off + ".\n"
	}
	if len(status.Slots)+len(status.Profiles) > 0 {
		report.Text += status.String()
	}
	return report, err
}

// HostPoolReport logs in to a host, and asks for the pool that holds outside its projects.
// login is called if the server wants the user to visit a URL first.
func (a *App) HostPoolReport(ctx context.Context, name string, login func(*tunnel.LoginError)) (report PoolReport, err error) {
	host, err := link.Named(a.Paths, name)
	if err != nil {
		return report, err
	}
	ctx = tunnel.OnLoginURL(ctx, login)
	err = host.Ask(ctx, host.SSH(ctx, a.Paths, a.Getenv), link.DoPool, &report)
	if err != nil && strings.Contains(err.Error(), olderLacode) {
		err = fmt.Errorf("%s has an older lacode, which cannot report on its pool; upgrade it with `lacode install --remote %[1]s`", host.Name)
	}
	return report, err
}

// HostsWithOtherPool lists the hosts whose pool.json differed from this machine's present one when they were last
// installed. behind have an older copy, or none. own have a file of their own, which no install replaces.
func (a *App) HostsWithOtherPool() (behind, own []string) {
	hosts, _ := link.Hosts(a.Paths) // doctor reports those that cannot be read
	sum := consent.PoolSum(a.Paths)
	for _, host := range hosts {
		switch theirs, known := host.PoolCopy(a.Paths); {
		case known && theirs.Sum == sum:
		case theirs.Own:
			own = append(own, host.Name)
		default:
			behind = append(behind, host.Name)
		}
	}
	return behind, own
}

package doctor

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"time"

	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/internal/phone"
	"github.com/lacode-dev/lacode/internal/presence"
)

const phoneHop, presenceHop = "phone", "presence"

// A Phone is this machine's way to the phone of one laptop's user.
type Phone struct {
	// Laptop is the link's id, or empty for this machine's own desktop. Dir holds its files.
	Laptop, Dir string
	Settings    phone.Settings
	// Unreadable says why the settings are missing.
	Unreadable error
	Presence   func(context.Context) presence.State
}

// phoneFindings checks each wanted way to a phone. There are no findings where no phone is set up.
func (d Doctor) phoneFindings(ctx context.Context, wanted func(Phone) bool) (findings []Finding) {
	for _, p := range d.Phones() {
		if wanted(p) {
			findings = append(findings, p.findings(ctx)...)
		}
	}
	return findings
}

func (p Phone) findings(ctx context.Context) (findings []Finding) {
	if p.Unreadable != nil {
		findings = append(findings, verdict(phoneHop, "", p.Unreadable))
	}
	if !p.Settings.On() {
		return findings
	}
	if p.Settings.Server != "" {
		findings = append(findings, verdict(phoneHop, p.Settings.Server+" took a test push", phone.SendTest(ctx, p.Settings)))
	}
	if len(p.Settings.Command) > 0 {
		_, err := exec.LookPath(p.Settings.Command[0])
		if err != nil {
			err = fmt.Errorf("phone.command cannot run (%w); mend it in config.json", err)
		}
		findings = append(findings, verdict(phoneHop, "the program of phone.command is there", err))
	}
	for _, trouble := range phone.Troubles(p.Dir, p.Settings) {
		f := doubt(phoneHop, errors.New(trouble.Problem))
		if !slices.ContainsFunc(findings, func(said Finding) bool { return said.Detail == f.Detail }) {
			f.Detail = fmt.Sprintf("%s ago, and with no push since: %s", time.Since(trouble.Since).Round(time.Second), f.Detail)
			findings = append(findings, f)
		}
	}
	return append(findings, p.checkPresence(ctx))
}

func (p Phone) checkPresence(ctx context.Context) Finding {
	switch p.Presence(ctx) {
	case presence.Locked:
		return verdict(presenceHop, "the desktop is locked", nil)
	case presence.Idle:
		return verdict(presenceHop, "the desktop is idle", nil)
	case presence.Present:
		return verdict(presenceHop, "you are at the desk", nil)
	}
	cause := "unknown, since the desktop gives no idle time"
	if p.Laptop != "" {
		cause = "unknown, since the link is down or the laptop's desktop gives no idle time"
	}
	return Finding{
		Hop: presenceHop, Health: Warning,
		Detail: fmt.Sprintf("%s, so a prompt that has a popup goes to the phone only after %s", cause, p.Settings.After),
		Fix:    "lock the screen when you leave, or lower phone.after",
	}
}

// reportHostPhone says whether a host has this laptop's settings, and then what it has found of its own way to the phone.
func (d Doctor) reportHostPhone(ctx context.Context, host link.Host, far Checkup, report func(Finding) bool) {
	if err := d.HostPhone(ctx, host); err != nil {
		report(doubt(phoneHop, err))
	}
	for _, f := range far.Phone {
		report(f)
	}
	if own, _ := d.Settings(); len(own.Phone.Command) > 0 && len(far.Phone) == 0 {
		report(Finding{
			Hop: phoneHop, Health: Warning, Detail: "it has no way to the phone, since phone.command counts only where it is written",
			Fix: "set phone.command in its own config.json too",
		})
	}
}

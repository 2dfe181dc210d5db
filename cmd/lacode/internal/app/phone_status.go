package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/cmd/lacode/internal/doctor"
	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/internal/mute"
	"github.com/lacode-dev/lacode/internal/phone"
	"github.com/lacode-dev/lacode/internal/wait"
)

// briefingPatience is how long to wait for a host to confirm. It covers its test push, and the time to find a link silent.
const briefingPatience = 25 * time.Second

// A PhoneStatus is what `lacode phone status --json` prints.
type PhoneStatus struct {
	// Server is empty if the phone is off. Hosts then has only those that may not know it yet.
	Server  string `json:"server"`
	Answers bool   `json:"answers"`
	// Hosts has the linked hosts by name, and then this machine.
	Hosts []PhoneHost `json:"hosts"`
}

// A PhoneHost is one machine that rings the phone.
type PhoneHost struct {
	Name  string     `json:"name"`
	Topic string     `json:"topic"`
	State PhoneState `json:"state"`
	// Problem says why the state is not PhoneReady, and what to do.
	Problem string `json:"problem,omitempty"`

	// Address is the topic's URL, and Here marks this machine.
	Address string `json:"-"`
	Here    bool   `json:"-"`
}

// A PhoneState says whether a machine goes by the laptop's present settings.
type PhoneState string

// The states. PhonePending is a host whose link is up, and that has not answered yet.
const (
	PhoneReady   PhoneState = "ready"
	PhonePending PhoneState = "pending"
	PhoneAway    PhoneState = "away"
	PhoneTooOld  PhoneState = "too_old"
	PhoneFailed  PhoneState = "failed"
)

// PhoneStatus gives the hosts whose links are up a little time to confirm a change.
// It returns what it could read, even with an error.
func (a *App) PhoneStatus(ctx context.Context) (PhoneStatus, error) {
	status := PhoneStatus{Hosts: []PhoneHost{}}
	if err := a.checkPhoneRecord(); err != nil {
		return status, err
	}
	ctx, cancel := context.WithTimeout(ctx, briefingPatience)
	defer cancel()
	a.rebrief() // config.json may have changed just now
	hosts, err := link.Hosts(a.Paths)
	slices.SortFunc(hosts, func(a, b link.Host) int { return strings.Compare(a.Name, b.Name) })
	for _, host := range hosts {
		if h := a.awaitPhoneOn(ctx, host); h.Topic != "" || h.State != PhoneReady {
			status.Hosts = append(status.Hosts, h)
		}
	}
	for _, p := range a.doctorPhones() {
		s := p.Settings
		if s.Server == "" {
			continue
		}
		// This machine's own setup comes last, and wins over those of its laptops.
		status.Server, status.Answers = s.Server, s.Answers
		h := PhoneHost{Name: s.HostName(), Topic: s.Topic, Address: s.Address(), State: PhoneReady, Here: true}
		if troubles := phone.Troubles(p.Dir, s); len(troubles) > 0 {
			h.State, h.Problem = PhoneFailed, troubles[0].Problem
		} else if !a.installed() {
			h.State, h.Problem = PhoneFailed, "lacode is not installed here; run `lacode install`"
		}
		status.Hosts = append(status.Hosts, h)
	}
	return status, err
}

func (a *App) checkPhoneRecord() error {
	_, err := phone.LoadSetup(a.Paths.State())
	if err != nil && !errors.Is(err, disk.ErrFormat) {
		return fmt.Errorf("the phone's settings are damaged (%w); run `lacode phone setup` again", err)
	}
	return err
}

func (a *App) awaitPhoneOn(ctx context.Context, host link.Host) (h PhoneHost) {
	_ = wait.Until(ctx, func() bool {
		h = a.phoneOn(host)
		return h.State != PhonePending
	})
	return h
}

// phoneOn says what is known of one host's phone settings. It only reads files, and contacts nobody.
func (a *App) phoneOn(host link.Host) PhoneHost {
	settings, _ := a.phoneSettingsOf(host) // checkPhoneRecord reports the error
	receipt, up := host.PhoneReceipt(a.Paths).Load(), host.Status(a.Paths).Up
	h := PhoneHost{Name: host.Name, Topic: settings.Topic, Address: settings.Address(), State: PhoneReady}
	told := receipt.HasSettings(settings)
	switch refusal := receipt.Refusal(settings); {
	case told && settings.Server == "":
	case receipt.TooOld:
		h.State, h.Problem = PhoneTooOld, "its lacode is too old to ring the phone; run `lacode install --remote "+host.Name+"`"
	case !told && refusal != "":
		h.State, h.Problem = PhoneFailed, "it cannot take the change ("+refusal+"); mend that there, and it tries again"
	case !told && !up && receipt.MayRing:
		h.State, h.Problem = PhoneAway, "it goes on with the earlier settings until its link is next up; see `lacode status`"
	case !told && !up:
		h.State, h.Problem = PhoneAway, "it gets the settings, and sends its test, when its link is next up; see `lacode status`"
	case !told || receipt.Testing && up:
		h.State, h.Problem = PhonePending, "it has not confirmed the change yet; see `lacode doctor "+host.Name+"`"
	case receipt.TestProblem != "":
		h.State, h.Problem = PhoneFailed, "it has the settings, but its test push failed: "+receipt.TestProblem
	}
	return h
}

// AwaitMutes waits until each host in scope that can ring the phone has the present mutes. It names those that have not.
func (a *App) AwaitMutes(ctx context.Context, scope mute.Scope) (untold []string) {
	ctx, cancel := context.WithTimeout(ctx, briefingPatience)
	defer cancel()
	hosts, _ := link.Hosts(a.Paths) // status and doctor report the error
	for _, host := range hosts {
		told := func() bool {
			receipt := host.PhoneReceipt(a.Paths).Load()
			return !receipt.Rings() || receipt.HasMutes(a.Mutes().Of(host.Name))
		}
		if cmp.Or(scope.Host, host.Name) != host.Name {
			continue
		}
		_ = wait.Until(ctx, func() bool { return told() || !host.Status(a.Paths).Up })
		if !told() {
			untold = append(untold, host.Name)
		}
	}
	return untold
}

// HoldsPhone reports whether a linked host may have the server and the token.
func (a *App) HoldsPhone(name string) bool {
	host, err := link.Named(a.Paths, name)
	return err == nil && host.PhoneReceipt(a.Paths).Load().MayRing
}

// PhoneCommandHosts names the machines that are known to have a phone.command.
func (a *App) PhoneCommandHosts() (names []string) {
	hosts, _ := link.Hosts(a.Paths) // status and doctor report the error
	for _, host := range hosts {
		if host.PhoneReceipt(a.Paths).Load().Command {
			names = append(names, host.Name)
		}
	}
	if own, _ := a.settings(); len(own.Phone.Command) > 0 {
		names = append(names, "this machine")
	}
	return names
}

func (a *App) doctorPhones() (phones []doctor.Phone) {
	markers, _ := link.Markers(a.Paths) // status and doctor report the error
	var recipients []recipient
	for _, m := range markers {
		recipients = append(recipients, a.linkedRecipient(m))
	}
	// Unlike a.recipients, this has a phone that was set up before the install.
	for _, r := range append(recipients, a.ownRecipient()) {
		p := doctor.Phone{Laptop: r.laptop, Dir: r.dir, Settings: r.settings(), Presence: r.presence}
		if r.laptop == "" {
			p.Unreadable = a.checkPhoneRecord()
		}
		if r.laptop != "" || !a.isOnlyHost() {
			phones = append(phones, p)
		}
	}
	return phones
}

// hostPhoneProblem says why a host does not follow this laptop's phone settings. It leaves out
// a test push that failed earlier, since doctor has the host send another.
func (a *App) hostPhoneProblem(ctx context.Context, host link.Host) error {
	ctx, cancel := context.WithTimeout(ctx, briefingPatience)
	defer cancel()
	settings, err := a.phoneSettingsOf(host)
	if err != nil {
		return a.checkPhoneRecord()
	}
	if h := a.awaitPhoneOn(ctx, host); !host.PhoneReceipt(a.Paths).Load().HasSettings(settings) {
		return errors.New(h.Problem)
	}
	return nil
}

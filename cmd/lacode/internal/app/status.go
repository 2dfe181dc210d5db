package app

import (
	"cmp"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/internal/mute"
	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/receiver"
)

// A Status is what `lacode status --json` prints.
type Status struct {
	Hosts   []HostStatus `json:"hosts"`
	Waiting []Waiting    `json:"waiting"`
	// Queued counts what this machine has not delivered yet. A prompt that its desktop has is not among them.
	Queued int `json:"queued"`
	// Laptops counts those that get this machine's notices.
	Laptops int `json:"laptops"`
	// Linked describes them.
	Linked []LaptopStatus `json:"linked_laptops"`
	// SetAside counts the notices that could not be delivered.
	SetAside int `json:"set_aside"`
	// Mutes are those that hold now.
	Mutes mute.List `json:"mutes"`
}

// A HostStatus is one link, seen from the laptop.
type HostStatus struct {
	Name      string    `json:"name"`
	Connected bool      `json:"connected"`
	Since     time.Time `json:"since"`
	RTT       float64   `json:"rtt_ms"`
	Error     string    `json:"error"`
}

// A LaptopStatus is one link, seen from the host.
type LaptopStatus struct {
	ID string `json:"id"`
	// Name is empty for a link that 0.1.0 made.
	Name string `json:"name"`
	User string `json:"user"`
	// Heard is left out for a laptop that has never connected.
	Heard  time.Time `json:"last_heard,omitzero"`
	Queued int       `json:"queued"`
}

// A Waiting is a prompt that has no answer yet.
type Waiting struct {
	ID      string            `json:"id"`
	Host    string            `json:"host"`
	Title   string            `json:"title"`
	Choices []receiver.Choice `json:"choices"`
	// These say who asks, as far as that is known.
	Agent   string `json:"agent,omitempty"`
	Session string `json:"session,omitempty"`
	Place   string `json:"place,omitempty"`
	// Problem says why no popup shows it.
	Problem string `json:"problem,omitempty"`
}

// Status gathers the links, prompts and queues, from files alone. It returns what it could read, even with an error.
func (a *App) Status() (Status, error) {
	status := Status{Hosts: []HostStatus{}, Waiting: []Waiting{}, Linked: []LaptopStatus{}, Mutes: append(mute.List{}, a.Mutes()...)}
	hosts, err := link.Hosts(a.Paths)
	for _, host := range hosts {
		s := host.Status(a.Paths)
		status.Hosts = append(status.Hosts, HostStatus{
			Name: host.Name, Connected: s.Connected, Since: s.Since.Truncate(time.Second),
			RTT: math.Ceil(s.RTT.Seconds()*1e4) / 10, Error: cmp.Or(s.Error, s.Warning),
		})
	}
	slices.SortFunc(status.Hosts, func(a, b HostStatus) int { return strings.Compare(a.Name, b.Name) })
	for _, p := range a.Prompts() {
		choices := append([]receiver.Choice{}, p.Choices...)
		status.Waiting = append(status.Waiting, Waiting{
			ID: p.ID, Host: p.Host, Title: p.Title, Choices: choices, Agent: p.Agent, Session: p.Session, Place: p.Place, Problem: p.Problem,
		})
	}
	markers, _ := link.Markers(a.Paths) // outboxes reports the error
	for _, m := range markers {
		status.Linked = append(status.Linked, a.laptopStatus(m))
	}
	status.Laptops = len(markers)
	outboxes, unreadable := a.outboxes()
	for _, outbox := range outboxes {
		status.Queued, status.SetAside = status.Queued+outbox.Undelivered(), status.SetAside+outbox.Aside()
	}
	return status, cmp.Or(err, unreadable)
}

func (a *App) laptopStatus(m link.Marker) LaptopStatus {
	s := LaptopStatus{ID: m.Laptop, Name: wire.CleanLine(m.Name), User: wire.CleanLine(m.User), Queued: m.Outbox(a.Paths).Undelivered()}
	if info, err := os.Stat(m.File(a.Paths, ownerFile)); err == nil {
		s.Heard = info.ModTime().Truncate(time.Second)
	}
	return s
}

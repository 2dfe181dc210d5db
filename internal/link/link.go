// Package link holds what the two machines of a link know of each other.
//
// A link is a laptop's random id and a remote home's random id, never an alias,
// so that a second alias of one host is a rename.
package link

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/edits"
	"github.com/lacode-dev/lacode/internal/mute"
	"github.com/lacode-dev/lacode/internal/paths"
	"github.com/lacode-dev/lacode/internal/phone"
	"github.com/lacode-dev/lacode/internal/phone/briefing"
	"github.com/lacode-dev/lacode/internal/presence"
	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/session/feed"
	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/relay"
)

// IDLength is the number of characters in a home's id.
const IDLength = 16

// An Identity names one home, as a laptop and as a remote.
type Identity struct {
	ID string `json:"id"`
}

// IdentityFile is where a home keeps its Identity.
func IdentityFile(p paths.Paths) string { return p.State("identity.json") }

// Identify returns this home's identity or, if it has none, a new one that is not stored yet.
func Identify(p paths.Paths) (Identity, error) {
	var me Identity
	err := disk.Load(IdentityFile(p), &me)
	if errors.Is(err, fs.ErrNotExist) {
		return Identity{wire.NewID(IDLength)}, nil
	}
	if err == nil {
		err = CheckID(me.ID)
	}
	return me, err
}

// CheckID refuses a malformed id. Paths and commands are built from other machines' ids, so those
// must be checked.
func CheckID(id string) error {
	if len(id) != IDLength || strings.Trim(id, "abcdefghijklmnopqrstuvwxyz234567") != "" {
		return fmt.Errorf("%.40q is not a lacode id", id)
	}
	return nil
}

// A Desktop is what an install saw of the laptop's session, for processes that
// sshd or systemd start without it.
type Desktop struct {
	Bus        string `json:"bus"`
	ConfigHome string `json:"config_home"`
}

// DesktopFile exists on a machine where `lacode install` was run.
func DesktopFile(p paths.Paths) string { return p.State("desktop.json") }

// InstallLock is held while an install or uninstall changes this home.
func InstallLock(p paths.Paths) string { return p.State(edits.LockFile) }

// HostKeyFile is the key of the laptop's embedded SSH server.
func HostKeyFile(p paths.Paths) string { return p.State("host_key") }

// A Host is the laptop's record of a link.
type Host struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Laptop is the id by which the host knows this side.
	Laptop string `json:"laptop"`
	// SSHDPort, unless zero, sends streams to the laptop's own sshd.
	SSHDPort int `json:"sshd_port,omitempty"`
	// Port, unless zero, is where the host publishes the relay.
	Port      int  `json:"port,omitempty"`
	TunnelKey bool `json:"tunnel_key,omitempty"`
	// AllowSend is what the user said with --allow-send, if they ever did.
	AllowSend *bool `json:"allow_send,omitempty"`
	// KeysInState keeps the host's relay key in its own folder, as the settings folder is read-only.
	KeysInState bool `json:"keys_in_state,omitempty"`
}

// WantsToSend reports whether an install asks the host for [Marker.TakesMessages].
// A tunnel key works without the user, so by default it may not give an agent instructions.
func (h Host) WantsToSend() bool {
	if h.AllowSend != nil {
		return *h.AllowSend
	}
	return !h.TunnelKey
}

// The files in a Host's folder and in a Marker's.
const (
	RecordFile = "link.json"
	KeyFile    = "key"
)

// File is a path in the host's folder on the laptop.
func (h Host) File(p paths.Paths, name string) string { return p.State("hosts", h.ID, name) }

// Mirror is the laptop's copy of the host's sessions.
func (h Host) Mirror(p paths.Paths) feed.Mirror {
	return feed.Mirror{Dir: h.File(p, "sessions"), Tower: session.StoreOf(p).Tower()}
}

// PhoneReceipt holds what the host has confirmed of the phone's settings and the mutes.
func (h Host) PhoneReceipt(p paths.Paths) briefing.ReceiptFile {
	return briefing.ReceiptFile(h.File(p, "phone.json"))
}

// SSHDAddress is where the laptop's own sshd listens.
func (h Host) SSHDAddress() string { return fmt.Sprintf("localhost:%d", h.SSHDPort) }

// AuthorizedKeys is the file that lists the host's relay key.
func (h Host) AuthorizedKeys(p paths.Paths) string {
	if h.SSHDPort != 0 {
		return filepath.Join(p.Home, ".ssh/authorized_keys")
	}
	if h.KeysInState {
		return h.File(p, "authorized_keys")
	}
	return p.Config("authorized_keys")
}

// Hosts lists the remotes of this laptop. It returns those that it can read, even with an error.
func Hosts(p paths.Paths) ([]Host, error) { return loadAll[Host](p.State("hosts")) }

// Named finds a remote of this laptop.
func Named(p paths.Paths, name string) (Host, error) {
	hosts, err := Hosts(p)
	for _, h := range hosts {
		if h.Name == name {
			return h, nil
		}
	}
	if err != nil {
		return Host{}, err
	}
	return Host{}, fmt.Errorf("%s is not set up here; run `lacode install --remote %[1]s`", name)
}

// A Marker is the remote's record of a link.
type Marker struct {
	Laptop string `json:"laptop"`
	// Name is the laptop's machine name. It is empty if 0.1.0 made the link.
	Name string `json:"name,omitempty"`
	// Identity is the laptop's present id, if it lost the one above and then took this link back.
	Identity string `json:"identity,omitempty"`
	// User and HostKey are whom the relay client logs in as, and the key that it pins.
	User    string `json:"user"`
	HostKey string `json:"host_key"`
	Port    int    `json:"port,omitempty"`
	// TakesMessages lets this laptop send messages and stops. It is a grant, and not a
	// restriction, because a link that 0.1.0 made does not say whether it has a tunnel key.
	TakesMessages bool `json:"takes_messages,omitempty"`
}

// File is a path in the laptop's folder on the remote.
func (m Marker) File(p paths.Paths, name string) string { return p.State("laptops", m.Laptop, name) }

// Outbox holds the notices for that laptop.
func (m Marker) Outbox(p paths.Paths) relay.Outbox {
	return relay.Outbox{Dir: m.File(p, "outbox"), Linked: true}
}

// Phone holds the settings by which this host reaches the phone of that laptop's user.
func (m Marker) Phone(p paths.Paths) phone.Store { return phone.Store{Dir: m.File(p, "")} }

// Presence holds that laptop's last report of where its user is.
func (m Marker) Presence(p paths.Paths) presence.Word { return presence.Word{Dir: m.File(p, "")} }

// Mutes holds those of that laptop's mutes that cover this host, by this host's clock.
func (m Marker) Mutes(p paths.Paths) mute.Store { return mute.Store{Dir: m.File(p, "")} }

// Markers lists the laptops of this remote. It returns those that it can read, even with an error.
func Markers(p paths.Paths) ([]Marker, error) { return loadAll[Marker](p.State("laptops")) }

func loadAll[T any](dir string) (records []T, err error) {
	folders, _ := os.ReadDir(dir)
	for _, folder := range folders {
		var record T
		switch failed := disk.Load(filepath.Join(dir, folder.Name(), RecordFile), &record); {
		case failed == nil:
			records = append(records, record)
		case errors.Is(failed, disk.ErrFormat):
			err = failed
		case folder.IsDir() && !errors.Is(failed, fs.ErrNotExist):
			err = fmt.Errorf("%w; run `lacode install` again on the laptop", failed)
		}
	}
	return records, err
}

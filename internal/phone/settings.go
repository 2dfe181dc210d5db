package phone

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base32"
	"os"
	"path/filepath"
	"strings"

	"github.com/lacode-dev/lacode/internal/config"
	"github.com/lacode-dev/lacode/internal/disk"
)

// Settings say how one machine reaches the phone of one laptop's user.
type Settings struct {
	Account
	// Topic takes this machine's notices, and AnswerTopic the presses of their buttons. No other machine knows them.
	Topic       string `json:"topic,omitempty"`
	AnswerTopic string `json:"answer_topic,omitempty"`
	// Run changes with each `lacode phone setup`, which makes each host send a test.
	Run string `json:"run,omitempty"`
	// Host is the name by which the laptop knows this machine.
	Host string `json:"host,omitempty"`
	// After is how long a prompt waits before it goes to the phone although the user may be at the desk.
	After config.Duration `json:"after"`
	// Notify has the laptop's switches, which hold for its user's phone as they do for its popups.
	Notify config.Notify `json:"notify"`
	// Command is this machine's own phone.command. It is never stored here, so that no link can set it.
	Command []string `json:"-"`
}

// An Account is what the user gave to `lacode phone setup`.
type Account struct {
	// Server is the root of an ntfy server, without a final slash. It is empty if none is set up.
	Server string `json:"server,omitempty"`
	Token  string `json:"token,omitempty"`
	// Answers lets a notice's text and buttons leave the machine.
	Answers bool `json:"answers,omitempty"`
}

// On reports whether there is any way to the phone.
func (s Settings) On() bool { return s.Server != "" || len(s.Command) > 0 }

// Address is the URL of the topic, or empty with no server.
func (s Settings) Address() string {
	if s.Server == "" {
		return ""
	}
	return s.Server + "/" + s.Topic
}

// A Store is the folder in which a host keeps what one laptop has told it.
type Store struct{ Dir string }

func (s Store) file() string { return filepath.Join(s.Dir, "phone.json") }

// Load returns what the laptop last said, together with this machine's own settings.
// A missing or damaged file names no server.
func (s Store) Load(own config.Phone) Settings {
	defaults := config.Default()
	unset := Settings{After: defaults.Phone.After, Notify: defaults.Notify}
	settings := unset
	if disk.Load(s.file(), &settings) != nil {
		settings = unset
	}
	if own.After != defaults.Phone.After {
		settings.After = own.After
	}
	settings.Command = own.Command
	return settings
}

// Save replaces the stored settings. It never creates the folder, so nothing comes back after an uninstall.
func (s Store) Save(settings Settings) error {
	if _, err := os.Stat(s.Dir); err != nil {
		return err
	}
	return saveSecret(s.file(), settings)
}

// Remove drops the stored settings.
func (s Store) Remove() error { return disk.Remove(s.file()) }

// saveSecret is disk.Save for a file that must be its owner's alone, even if somebody has changed its mode.
func saveSecret(path string, state any) error {
	if err := os.Chmod(path, 0o600); err != nil && !disk.Missing(err) {
		return err
	}
	return disk.Save(path, state)
}

// A Setup is the laptop's record of `lacode phone setup`. The zero Setup names no server.
type Setup struct {
	Account
	// Seed is the secret from which every machine's topics are made. It never leaves the laptop.
	Seed string `json:"seed"`
	// Run is copied to Settings.Run.
	Run string `json:"run,omitempty"`
}

// LoadSetup reads the record in a laptop's state folder. A missing one is the zero Setup.
func LoadSetup(stateDir string) (Setup, error) {
	var setup Setup
	if err := disk.Load(Store{stateDir}.file(), &setup); err != nil && !disk.Missing(err) {
		return Setup{}, err
	}
	return setup, nil
}

// Save stores the record in a laptop's state folder. The zero Setup removes it.
func (s Setup) Save(stateDir string) error {
	if s == (Setup{}) {
		return Store{stateDir}.Remove()
	}
	return saveSecret(Store{stateDir}.file(), s)
}

// For returns the settings of the host with that id and name. The laptop's own agents have the empty id.
func (s Setup) For(id, name string, laptop config.Config) Settings {
	settings := Settings{Host: name, After: laptop.Phone.After, Notify: laptop.Notify}
	if s.Server != "" && s.Seed != "" {
		settings.Account, settings.Run = s.Account, s.Run
		settings.Topic, settings.AnswerTopic = s.topic("lacode-ask-", id), s.topic("lacode-answer-", id)
	}
	return settings
}

// topic derives a machine's topic from the seed, so nothing has to be stored for a host that is
// linked later. It has 130 bits that nobody can work out without the seed.
func (s Setup) topic(prefix, id string) string {
	mac := hmac.New(sha256.New, []byte(s.Seed))
	mac.Write([]byte(prefix + id))
	return prefix + strings.ToLower(base32.StdEncoding.EncodeToString(mac.Sum(nil))[:26])
}

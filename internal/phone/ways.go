package phone

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strconv"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
)

// A Way is one of the two by which a machine can reach a phone. Each has its own files, so that neither delays the other.
type Way string

// The ways.
const (
	ByNtfy    Way = "ntfy"
	ByCommand Way = "command"
)

// Ways lists those that the settings turn on.
func (s Settings) Ways() (ways []Way) {
	if s.Server != "" {
		ways = append(ways, ByNtfy)
	}
	if len(s.Command) > 0 {
		ways = append(ways, ByCommand)
	}
	return ways
}

// Dir is the way's folder, inside that of a recipient.
func (w Way) Dir(recipientDir string) string { return filepath.Join(recipientDir, "phone-"+string(w)) }

// A Trouble is why pushes, or the presses of their buttons, last failed to arrive.
type Trouble struct {
	// Problem reads "cause; fix". It never holds the token or a topic.
	Problem string    `json:"problem"`
	Since   time.Time `json:"since"`
	// Target identifies the settings that failed. See Way.Target.
	Target string `json:"target"`
}

// Target returns a hash of where a way leads with these settings. State that was stored for another
// target is out of date.
func (w Way) Target(s Settings) string {
	words := s.Command
	if w == ByNtfy {
		words = []string{s.Server, s.Token, s.Topic, strconv.FormatBool(s.Answers)}
	}
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q", words)))
}

// TroubleFile holds a way's Trouble. It is there only until the next success.
func (w Way) TroubleFile(recipientDir string) string {
	return filepath.Join(w.Dir(recipientDir), "trouble.json")
}

// Troubles lists what is wrong with the ways that the settings turn on.
func Troubles(recipientDir string, s Settings) (troubles []Trouble) {
	for _, way := range s.Ways() {
		var t Trouble
		if err := disk.Load(way.TroubleFile(recipientDir), &t); err == nil && t.Target == way.Target(s) {
			troubles = append(troubles, t)
		}
	}
	return troubles
}

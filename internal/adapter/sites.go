package adapter

import (
	"slices"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/paths"
)

// Sites is what the last install found on this machine. It is stored
// because services and forced commands lack the user's variables.
type Sites struct {
	// Agents has the site of each agent that was set up, by its Name.
	Agents map[string]Site `json:"agents"`
	// Only, unless empty, has the agents that `install --agent` named. Any other is left out.
	Only []string `json:"only,omitempty"`
}

// Includes reports whether an install sets the named agent up where it finds it.
func (s Sites) Includes(name string) bool { return len(s.Only) == 0 || slices.Contains(s.Only, name) }

// SitesFile returns the file in which an install stores the Sites.
func SitesFile(p paths.Paths) string { return p.State("agents.json") }

// LoadSites reads the stored Sites. They are empty before an install, and after one by 0.1.0.
func LoadSites(p paths.Paths) (sites Sites, err error) {
	err = disk.Load(SitesFile(p), &sites)
	if disk.Missing(err) {
		return sites, nil
	}
	return sites, err
}

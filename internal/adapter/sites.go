package adapter

import (
	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/paths"
)

// Sites is what the last install found on this machine. It is stored
// because services and forced commands lack the user's variables.
type Sites struct {
	// Agents has the site of each agent that was set up, by its Name.
	Agents map[string]Site `json:"agents"`
}

// SitesFile is where an install stores them.
func SitesFile(p paths.Paths) string { return p.State("agents.json") }

// LoadSites finds none before an install, and after one by 0.1.0.
func LoadSites(p paths.Paths) (sites Sites, err error) {
	if err = disk.Load(SitesFile(p), &sites); disk.Missing(err) {
		return sites, nil
	}
	return sites, err
}

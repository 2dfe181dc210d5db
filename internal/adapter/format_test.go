package adapter

import (
	"reflect"
	"testing"

	"github.com/lacode-dev/lacode/internal/paths"
)

// The sample is agents.json as 0.2.0 wrote it. Every later release must read it, so it never changes.
func TestTheSitesOf020AreRead(t *testing.T) {
	p := paths.Paths{Home: "testdata/format1-0.2.0"}
	want := Sites{Only: []string{"claude"}, Agents: map[string]Site{
		"claude": {ConfigDir: "/home/dev/.claude", Program: "/usr/bin/claude", Binary: "/home/dev/.local/bin/lacode"},
	}}
	if got, err := LoadSites(p); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("the sites are %+v (%v), want %+v", got, err, want)
	}
}

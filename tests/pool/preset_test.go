package pool_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/pool"
	"github.com/lacode-dev/lacode/tests/opencode"
)

// The pinned opencode 1 carries a snapshot of the model catalogue.
func TestUS23_EveryPresetModelIsFreeAndCallsTools(t *testing.T) {
	preset, _ := pool.Resolve(pool.Sources{})
	providers, names := object{}, []string{}
	for _, model := range preset.Models() {
		providers[model.Provider()], names = object{}, append(names, model.Provider())
	}
	home := opencode.NewHome(t, 1, opencode.Options{NoPlugin: true, Config: object{"provider": providers, "enabled_providers": names}})
	// opencode exits without draining a pipe, so the list goes through a file.
	catalogue := "\n" + home.Exec(t, home.Dir, "sh", "-c", `"$0" models --verbose >list && cat list`, home.Binary(t))
	for _, model := range preset.Models() {
		var entry struct {
			Cost         *struct{ Input, Output float64 }
			Capabilities struct{ Toolcall bool }
		}
		_, rest, _ := strings.Cut(catalogue, "\n"+string(model)+"\n")
		if err := json.NewDecoder(strings.NewReader(rest)).Decode(&entry); err != nil || entry.Cost == nil {
			t.Errorf("the price of %s is unknown", model)
		} else if entry.Cost.Input != 0 || entry.Cost.Output != 0 || !entry.Capabilities.Toolcall {
			t.Errorf("%s costs %+v, and has %+v", model, *entry.Cost, entry.Capabilities)
		}
	}
}

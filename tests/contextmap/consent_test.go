package contextmap

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/lacode-dev/lacode/tests/opencode"
)

// cartographerProviders lists who got the cartographer's requests, in order.
func (w world) cartographerProviders() (providers []string) {
	for _, r := range w.Model.Requests() {
		if r.Mentions(cartographerMark) {
			providers = append(providers, r.Provider)
		}
	}
	return providers
}

// In these projects opencode's default model is a free one, and the user has picked the paid one for the session.
func TestTheMapsRunsGoOnlyWhereTheUserAgreed(t *testing.T) {
	opencode.Each(t, func(t *testing.T, g opencode.Generation) {
		config := userConfig()
		config["model"] = "freec/m"
		w := world{opencode.Start(t, g, opencode.Options{Config: config})}
		edit := func(t *testing.T, name, poolFile string, settings object) (project string) {
			project = w.Project(t, name)
			w.WriteFile(t, ".config/lacode/pool.json", poolFile)
			w.SetSettings(t, settings)
			root, script := w.Session(t, project, name), opencode.Script(opencode.Call(w.Write(filepath.Join(project, "b.txt"), "b\n")))
			if g == 1 {
				root.Call("POST", "/prompt_async", "", object{"model": object{"providerID": "paid", "modelID": "big"}, "parts": []object{{"type": "text", "text": script}}}, nil)
			} else {
				root.Call("POST", "", "/model", object{"model": object{"providerID": "paid", "id": "big"}}, nil)
				root.PromptText(script)
			}
			return project
		}
		awaitReport := func(t *testing.T, project string, before int, want ...string) {
			opencode.Eventually(t, "the run has reported", func() bool { return status(t, w.Home, project).Report.Outcome != "" })
			if got := w.cartographerProviders()[before:]; !slices.Equal(got, want) {
				t.Errorf("its requests went to %q, want %q", got, want)
			}
		}

		t.Run("ABrokenPool", func(t *testing.T) {
			awaitReport(t, edit(t, "broken", `{"slots": [`, nil), 0, "paid")
		})
		t.Run("ThePoolOff", func(t *testing.T) {
			before := len(w.cartographerProviders())
			awaitReport(t, edit(t, "off", `{"slots": ["freea/m"]}`, object{"pool": false}), before, "paid")
		})
		t.Run("TheMapTurnedOffDuringARun", func(t *testing.T) {
			before := len(w.cartographerProviders())
			w.cartographer(t, opencode.Step{Hang: true})
			project := edit(t, "withdrawn", `{"slots": ["freea/m"]}`, nil)
			opencode.Eventually(t, "the run has begun", func() bool { return len(w.cartographerProviders()) > before })
			w.SetSettings(t, object{"context_map": false})
			awaitReport(t, project, before, "freea")
			expect(t, "the report", status(t, w.Home, project).Report.Error, "turned off")
		})
	})
}

package opencode

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// The permission table lets the cartographer write any name in the map's folder, so only the guard knows of a link.
func TestUS21_TheGuardHoldsWhileTheChildIsFrozenOrGone(t *testing.T) {
	Each(t, func(t *testing.T, g Generation) {
		scribe := object{"mode": "subagent", "description": "Writes", "permission": object{"edit": "allow"}}
		d := desk{Server: Start(t, g, Options{Config: object{"agent": object{"scribe": scribe}}, Settings: object{"pool": false, "context_map_interval": "1h"}})}
		d.dir = d.Project(t, "shop")
		mapFile := func(name string) string { return filepath.Join(d.dir, ".opencode/context", name) }
		d.WriteFile(t, mapFile("contexts.md"), "map\n")
		must(t, os.Symlink("../../a.txt", mapFile("decisions.md")))
		must(t, os.Symlink(".opencode/context", d.dir+"/notes"))

		throughLink := g.Write(mapFile("decisions.md"), "overwritten\n")
		s := d.Session(t, d.dir, "guarded").Prompt(Call(g.Subagent("context-manager",
			Step{Gate: "frozen", Tools: []Tool{throughLink}}, Call(g.Write(mapFile("workflows.md"), "written\n")),
			Step{Gate: "gone", Tools: []Tool{throughLink}})),
			Call(g.Subagent("scribe", Call(g.Write(d.dir+"/notes/contexts.md", "overwritten\n")), Call(g.Write(d.dir+"/b.txt", "written\n")))))
		reach := func(gate string) {
			Eventually(t, "the model waits at "+gate, func() bool {
				return slices.ContainsFunc(d.Model.Requests(), func(r Request) bool { return r.Step.Gate == gate })
			})
		}
		reach("frozen")
		d.signalChild(t, syscall.SIGSTOP)
		d.Model.Open("frozen")

		reach("gone")
		must(t, os.Remove(d.Lacode))
		// On a slow machine the shim has ended the frozen child by now, and may have started another.
		for _, child := range d.children(t) {
			_ = syscall.Kill(child, syscall.SIGKILL)
		}
		Eventually(t, "no child is left", func() bool { return len(d.children(t)) == 0 })
		d.Model.Open("gone")
		s.Wait()

		for path, want := range map[string]string{
			d.dir + "/a.txt": "hello\n", mapFile("contexts.md"): "map\n", mapFile("workflows.md"): "written\n", d.dir + "/b.txt": "written\n",
		} {
			if got, err := os.ReadFile(path); string(got) != want {
				t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
			}
		}
		if !slices.ContainsFunc(d.Model.Requests(), func(r Request) bool { return strings.Contains(string(r.Body), "could not check this call") }) {
			t.Error("no model was told why its call was refused")
		}
	})
}

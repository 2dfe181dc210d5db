package opencode

import (
	"maps"
	"slices"

	"github.com/lacode-dev/lacode/tests/rig"
	"github.com/lacode-dev/lacode/tests/scripted"
)

// OnDevbox gives the rig's remote user opencode's config, with config laid over it, and
// the project ~/shop. It installs nothing, and starts the model server but no opencode.
func OnDevbox(r *rig.Rig, g Generation, config map[string]any) *Home {
	r.T.Helper()
	h := &Home{Generation: g, Dir: r.Devbox.Home, Model: &Model{}}
	modelURL := scripted.Serve(r.T, h.Model)
	h.Env = slices.Concat(Environment(h.Dir, modelURL), r.Devbox.Env)
	whole := g.Config(modelURL)
	maps.Copy(whole, config)
	r.Devbox.Write(".config/opencode/opencode.json", encode(r.T, whole))
	r.Devbox.Run("git", "init", "-q", "-b", "master", "shop")
	return h
}

// ServeOnDevbox starts the opencode that the rig shares under the name "opencode", as the remote user.
func (h *Home) ServeOnDevbox(r *rig.Rig) *Server {
	r.T.Helper()
	return h.serve(r.T, r.Devbox.Command("/run/rig/share/opencode/opencode"))
}

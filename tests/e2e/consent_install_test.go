package e2e

import (
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/consent"
	"github.com/lacode-dev/lacode/internal/paths"
	"github.com/lacode-dev/lacode/tests/rig"
)

// poolsOn says for each user whether a plugin with an empty environment would use the pool and the map.
func poolsOn(users ...*rig.User) (on []bool) {
	for _, u := range users {
		state := consent.Status(paths.Paths{Home: u.Home, ConfigHome: u.Path(".config")})
		on = append(on, state.Pool || state.ContextMap)
	}
	return on
}

func TestInstallRecordsAndStatesConsentForEachMachine(t *testing.T) {
	rig.Run(t, rig.Options{Release: true, Remotes: []string{"web"}}, func(r *rig.Rig) {
		laptop, devbox, web := r.Laptop.User, r.Devbox, r.User("web")
		const on, off = ": the model pool and the context map are on, and send code to: ", ": the model pool and the context map are off, and would send code to: "
		onATerminal := func(typed, host string) string {
			return laptop.Sh(`echo "$1" | script -qec "$2 install --remote $3" /dev/null`, typed, rig.Binary, host)
		}
		laptop.Write(".config/lacode/pool.json", `{"slots": [{"model": "laptops/m"}]}`)
		web.Write(".config/lacode/pool.json", `{"slots": [{"model": "webs/m"}]}`)
		web.Write(".config/lacode/config.json", `{"pool": true} // by hand`)
		webBefore := web.Snapshot()

		r.Step("the first install asks, and the second does not", func() {
			contains(r, onATerminal("Y", "devbox"), "From this machine and devbox, that sends your code to: laptops.", "Notifications need neither", "[y/N]",
				"devbox"+on+"laptops", "this machine"+on+"laptops")
			equal(r, "it asked again", strings.Contains(onATerminal("n", "devbox"), "[y/N]"), false)
			equal(r, "the pools", poolsOn(laptop, devbox), []bool{true, true})
		})
		r.Step("a yes holds only for the providers that the question named", func() {
			contains(r, onATerminal("y", "webbox"), "From webbox, that", "webs, which the question did not name", "webbox"+off+"webs")
			equal(r, "the pools", poolsOn(laptop, devbox, web), []bool{true, true, false})
		})
		r.Step("--yes names the host's own providers", func() {
			contains(r, laptop.Run("lacode", "install", "--remote", "webbox", "--yes"), "webbox"+on+"webs\n", "this machine"+on+"laptops\n")
			equal(r, "the pools", poolsOn(laptop, devbox, web), []bool{true, true, true})
		})
		r.Step("an edit of the pool names the hosts that lack it, and --remote shows what they have", func() {
			contains(r, laptop.Run("lacode", "pool", "set", "laptops/new", "2"), "The older list is still on devbox.",
				"`lacode install --remote devbox`", "webbox has a pool.json of its own")
			contains(r, laptop.Run("lacode", "pool", "status", "--remote", "webbox", "--json"), `"on":true`, `"model":"webs/m"`)
			equal(r, "devbox has the new slot", strings.Contains(laptop.Run("lacode", "pool", "status", "--remote", "devbox"), "laptops/new"), false)
			laptop.Run("lacode", "install", "--remote", "devbox")
			contains(r, laptop.Run("lacode", "pool", "status", "--remote", "devbox"), devbox.Path(".config/lacode/pool.json"), "laptops/new  2")
			equal(r, "devbox is named again", strings.Contains(laptop.Run("lacode", "pool", "set", "laptops/new", "2"), "devbox"), false)
		})
		r.Step("--notify-only turns off the machines that it names, and no other", func() {
			contains(r, laptop.Run("lacode", "install", "--remote", "webbox", "--notify-only"), "webbox"+off+"webs\n", "did not change devbox")
			equal(r, "the pools", poolsOn(laptop, devbox, web), []bool{false, true, false})
			contains(r, laptop.Run("lacode", "install", "--all"), "devbox"+on, "webbox"+off, "this machine"+off)
		})
		r.Step("--yes does not overrule a false that the user wrote", func() {
			devbox.Write(".config/lacode/config.json", `{"pool": false, "context_map": false}`)
			contains(r, laptop.Run("lacode", "install", "--all", "--yes"), "devbox"+off+`laptops; "pool" is false`)
			equal(r, "the pools", poolsOn(laptop, devbox, web), []bool{true, false, true})
		})
		r.Step("a new host gets no consent from its laptop when nobody can be asked", func() {
			laptop.Run("lacode", "uninstall", "--remote", "webbox")
			equal(r, "the host", web.Snapshot(), webBefore)
			contains(r, laptop.Run("lacode", "install", "--remote", "webbox"), "webbox"+off)
			equal(r, "the pools", poolsOn(laptop, web), []bool{true, false})
		})
	})
}

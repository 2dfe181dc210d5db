package opencode

import (
	"slices"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/tests/rig"
)

// Each step has a session of its own name. Where a popup must not come, a later one of that session shows that it did not.
func TestEachSettingChangesThePopupsOfAnInstalledOpencode(t *testing.T) {
	Each(t, func(t *testing.T, g Generation) {
		inRig(t, g, rig.Options{}, func(r *rig.Rig, remote *remoteHome) {
			r.Install("--notify-only")
			r.Laptop.Write(".config/lacode/config.json", `{"desktop": {"burst": 100}}`)
			socket := remote.enterPane()
			server := remote.start()
			with := func(name, notify string, play func(s *Session), want ...string) {
				r.Step(name, func() {
					r.Devbox.Write(".config/lacode/config.json", `{"pool": false, "context_map": false,`+"\n"+`"notify": `+notify+"}")
					play(server.Session(r.T, r.Devbox.Path("shop"), name))
					r.Laptop.AwaitPopup(want[len(want)-1] + ": " + name)
					var got []string
					for _, p := range r.Laptop.Popups(": " + name) {
						got = append(got, strings.TrimSuffix(strings.TrimPrefix(p.Title, "[devbox] "), ": "+name))
					}
					if !slices.Equal(got, want) {
						r.T.Errorf("got the popups %q, want %q", got, want)
					}
				})
			}
			finish, fail := Step{Text: "a secret"}, Step{Status: 401}
			finishAndFail := func(s *Session) { s.Prompt(finish).Wait().Prompt(fail).Wait() }

			with("defaults", `{}`, finishAndFail, "Done", "Failed")
			with("no finishes", `{"done": false}`, finishAndFail, "Failed")
			with("no errors", `{"error": false}`, func(s *Session) { s.Prompt(fail).Wait().Prompt(finish).Wait() }, "Done")
			with("short turns", `{"min_duration": "1h"}`, finishAndFail, "Failed")
			with("no sounds", `{"sounds": false}`, func(s *Session) {
				s.Prompt(finish).Wait()
				p := r.Laptop.AwaitPopup("Done: no sounds")
				if p.Hints["sound-name"] != nil || p.Hints["suppress-sound"] != true || p.Replaces != 0 {
					r.T.Errorf("the popup has a sound, or replaces another session's: %+v", p)
				}
			}, "Done")
			for name, notify := range map[string]string{"no buttons": `{"buttons": false}`, "titles only": `{"titles_only": true}`} {
				with(name, notify, func(s *Session) {
					s.Prompt(Call(g.Shell("touch secret")), finish)
					p := r.Laptop.AwaitPopup("Permission: " + name)
					if len(p.Buttons) > 0 || strings.Contains(p.Body, "secret") != (name == "no buttons") {
						r.T.Errorf("got %+v", p)
					}
					r.Laptop.Run("lacode", "answer", r.Laptop.Status().Waiting[0].ID, "once")
					s.Wait()
				}, "Permission", "Done")
			}
			with("a misspelt key", `{"dnoe": false}`, func(s *Session) {
				s.Prompt(finish).Wait()
				r.Await("the warning", func() bool { return strings.Contains(strings.Join(server.Warnings(r.T), "\n"), "config.json: line 2") })
			}, "Done")

			const quiet = `{"quiet_when_typing": true}`
			with("nobody attached", quiet, finishAndFail, "Done", "Failed")
			with("just typed", quiet, func(s *Session) {
				// A second tmux is the user's terminal.
				terminal := r.Devbox.Path("terminal")
				r.Devbox.Run("tmux", "-S", terminal, "new-session", "-d", "env", "-u", "TMUX", "tmux", "-S", socket, "attach")
				r.Await("the client", func() bool { return r.Devbox.Run("tmux", "-S", socket, "list-clients") != "" })
				r.Devbox.Run("tmux", "-S", terminal, "send-keys", "x")
				finishAndFail(s)
			}, "Failed")
		})
	})
}

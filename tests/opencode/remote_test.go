package opencode

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/tests/rig"
)

// A remoteHome is the rig's remote user, with opencode's config and a project, before any install.
type remoteHome struct {
	*Home
	r *rig.Rig
}

func inRig(t testing.TB, g Generation, o rig.Options, test func(*rig.Rig, *remoteHome)) {
	if !rig.Inside() {
		o.Share = map[string]string{"opencode": filepath.Dir(g.Binary(t))}
	}
	rig.Run(t, o, func(r *rig.Rig) {
		test(r, &remoteHome{OnDevbox(r, g, askFirst()), r})
	})
}

// enterPane gives opencode the environment of a real pane, in the tmux session "work".
func (h *remoteHome) enterPane() (socket string) {
	socket = h.r.Devbox.Path("tmux")
	pane := h.r.Devbox.Run("tmux", "-S", socket, "new-session", "-dP", "-s", "work", "-F", "TMUX=#{socket_path},0,0 TMUX_PANE=#{pane_id}", "cat")
	h.Env = append(h.Env, strings.Fields(pane)...)
	return socket
}

func (h *remoteHome) start() *Server {
	return h.ServeOnDevbox(h.r)
}

func TestUS15_US25_US12_ButtonsAnswerAnInstalledOpencodeAcrossSSH(t *testing.T) {
	Each(t, func(t *testing.T, g Generation) {
		inRig(t, g, rig.Options{}, func(r *rig.Rig, remote *remoteHome) {
			contains(t, strings.ToLower(r.Install("--notify-only", "--config-entry")), "restart")
			// The entry's options win over the file.
			const config = ".config/opencode/opencode.json"
			r.Devbox.Write(".config/lacode/config.json", `{"pool": false, "context_map": false, "notify": {"done": false}}`)
			r.Devbox.Sh(`sed -i -E 's|(/lacode", *)\{\}|\1{"notify": {"done": true}}|' "$1"`, config)
			contains(t, r.Devbox.Read(config), `{"done": true}`)
			remote.enterPane()
			s := remote.start().Session(t, r.Devbox.Path("shop"), "Fix the build")

			expect := func(text, title, icon, sound string, buttons ...string) rig.Popup {
				t.Helper()
				p := r.Laptop.AwaitPopup(text)
				if p.Title != "[devbox] "+title+": Fix the build" || !strings.HasPrefix(p.Body, "opencode · shop (master) · tmux work:0\n") ||
					p.Icon != icon || p.Hints["sound-name"] != sound || !slices.Equal(p.Buttons, buttons) {
					t.Fatalf("got %+v", p)
				}
				return p
			}
			s.Prompt(Call(g.Shell("touch allowed")), Call(g.Ask(Question{Text: "Which database?", Options: []string{"Postgres", "SQLite"}})))
			r.Laptop.Press(expect("touch allowed", "Permission", "dialog-warning", "window-attention", "Allow once", "Reject"), "Allow once")
			r.Laptop.Press(expect("Which database?", "Question", "dialog-question", "window-question", "Postgres", "SQLite"), "SQLite")
			if reply := s.Wait().Reply(); !strings.Contains(reply, "SQLite") || strings.Contains(reply, "Postgres") {
				t.Errorf("the model heard %q", reply)
			}
			r.Devbox.Run("test", "-e", "shop/allowed")
			done := expect("Took", "Done", "emblem-default", "complete")

			s.Prompt(Step{Status: 401}).Wait()
			if failed := expect("Invalid API key", "Failed", "dialog-error", "dialog-error"); failed.Replaces != done.ID {
				t.Errorf("the failure replaces popup %d, and the finish was %d", failed.Replaces, done.ID)
			}

			s.Prompt(Call(g.Shell("touch rejected")))
			r.Laptop.Press(r.Laptop.AwaitPopup("touch rejected"), "Reject")
			s.Wait()
			r.Devbox.Run("test", "!", "-e", "shop/rejected")

			s.Prompt(Call(g.Shell("touch " + strings.Repeat("long", 50))))
			long := expect("longlong", "Permission", "dialog-warning", "window-attention", "Reject", "Not now")
			s.Abort().Wait()
			r.Laptop.AwaitClosed(long)
		})
	})
}

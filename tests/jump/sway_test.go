package jump_test

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/tests/rig"
)

// A sway is a real one, with no screen. Its user has the environment of a program that it has started.
type sway struct {
	*rig.Rig
	user *rig.User
}

// startSway runs one until the step ends.
func startSway(r *rig.Rig) sway {
	s := sway{r, r.Laptop.With("SWAYSOCK="+r.Laptop.Path("sway.sock"), "XDG_CURRENT_DESKTOP=sway")}
	s.user.Write("sway.conf", "xwayland disable\nswaybg_command -\n")
	p := s.user.With("WLR_BACKENDS=headless", "WLR_RENDERER=pixman", "WLR_LIBINPUT_NO_DEVICES=1").Start("sway", "--config", "sway.conf")
	r.T.Cleanup(func() { _ = p.Kill() })
	r.Await("sway", func() bool {
		if p.Ended() {
			r.T.Fatalf("sway has ended: %+v", p.Result())
		}
		return s.user.Try("swaymsg", "--type", "get_version").Status == 0
	})
	s.user = s.user.With("WAYLAND_DISPLAY=wayland-1")
	return s
}

type swayNode struct {
	Name    string
	Focused bool
	Nodes   []swayNode
}

func (n swayNode) hasFocused(title string) bool {
	return n.Focused && n.Name == title || slices.ContainsFunc(n.Nodes, func(child swayNode) bool { return child.hasFocused(title) })
}

func (s sway) expectFocus(title string) {
	s.T.Helper()
	s.Await("sway to give the keyboard to "+title, func() bool {
		var root swayNode
		s.Must(json.Unmarshal([]byte(s.user.Run("swaymsg", "--raw", "--type", "get_tree")), &root))
		return root.hasFocused(title)
	})
}

// open starts foot or footclient on a workspace, and waits until its window has the keyboard.
func (s sway) open(terminal, workspace, title string, command ...string) {
	s.T.Helper()
	s.user.Run("swaymsg", "workspace", workspace)
	s.user.Start(append([]string{terminal, "--title", title}, command...)...)
	s.expectFocus(title)
}

// Each jump here is typed on X11: it is the terminal's own desktop that counts.
func (w *world) underSway() {
	w.step("sway", func() {
		s, login := startSway(w.Rig), attachTo("other", "ssh", "-t", "devbox")
		w.step("a terminal on another workspace", func() {
			client := w.host.await(func() { s.open("foot", "1", "mine", login...) })
			s.open("foot", "2", "a decoy that names devbox", "sleep", "infinity")
			w.jump(w.ada, w.host.id, jumped)
			w.host.expect(client, "work:1.1")
			s.expectFocus("mine")
		})

		s.user.Start("foot", "--server="+s.user.Path("foot.sock"))
		w.Await("foot's server", func() bool { return s.user.Try("test", "-S", "foot.sock").Status == 0 })
		login = append([]string{"--server-socket=foot.sock"}, login...)
		w.step("one process with several windows: the title tells", func() {
			w.host.await(func() { s.open("footclient", "1", "dev@devbox", login...) })
			s.open("footclient", "3", "ada@laptop", "--server-socket=foot.sock", "sleep", "infinity")
			w.jump(w.ada, w.host.id, jumped)
			s.expectFocus("dev@devbox")
		})
		w.step("one process with several windows: nothing tells, and it says so", func() {
			w.host.await(func() { s.open("footclient", "1", "untitled", login...) })
			if said := w.ada.Run("lacode", "jump", w.host.id); !strings.Contains(said, "may be in another") {
				w.T.Errorf("jump says %q", said)
			}
		})

		w.step("a desktop that lets nobody raise a window", func() {
			gnome := sway{w.Rig, s.user.With("XDG_CURRENT_DESKTOP=GNOME")}
			client := w.host.await(func() { gnome.open("foot", "4", "told that it is on GNOME", login[1:]...) })
			w.jump(w.ada, w.host.id, "Selected tmux work:1.1 on devbox, but its window was not raised: "+
				"GNOME on Wayland lets no program raise a window. Switch to it yourself.")
			w.host.expect(client, "work:1.1")
		})
	})
}

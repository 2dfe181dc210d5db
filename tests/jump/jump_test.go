// Package jump_test jumps between real terminals, tmux, ssh and window managers.
package jump_test

import (
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/tests/rig"
)

const jumped = "Jumped to tmux work:1.1 on devbox."

// A world is ada's laptop with a link to the host, and bea's, from which she logs in as the same user.
type world struct {
	*rig.Rig
	ada, bea *rig.User
	screen   *screen
	host     *server
	clicks   int
}

func TestJumps(t *testing.T) {
	rig.Run(t, rig.Options{Laptops: []string{"bea"}}, func(r *rig.Rig) {
		w := &world{Rig: r, ada: r.Laptop.User, bea: r.LaptopOf("bea").User}
		w.configure(`null`)
		r.Install()
		w.screen, w.host = startScreen(r), startServer(r, r.Devbox, "Fix the cart")
		w.choosingAClient()
		w.waysToLogIn()
		w.tmuxOnTheLaptop()
		w.underSway()
		w.openingATerminal()
		w.theBellFlag()
		w.withoutTmux()
		w.panesThatChange()
	})
}

// configure sets desktop.terminal to a JSON value.
func (w *world) configure(terminal string) {
	w.ada.Write(".config/lacode/config.json", `{"desktop": {"burst": 10000, "terminal": `+terminal+`}}`)
}

// step begins with no client attached, and with the agent's pane out of sight.
func (w *world) step(name string, do func()) {
	w.Step(name, func() {
		w.host.reset()
		do()
	})
}

// login runs a command in a new xterm, and returns the client that it attaches to the host's tmux.
func (w *world) login(user *rig.User, command ...string) (client string, terminal *rig.Process) {
	w.T.Helper()
	client = w.host.await(func() { terminal = w.screen.xterm(user, command...) })
	return client, terminal
}

func attachTo(session string, ssh ...string) []string {
	return append(ssh, "tmux", "attach", "-t", session)
}

// jump runs `lacode jump`, which must succeed and say this.
func (w *world) jump(user *rig.User, id, says string) {
	w.T.Helper()
	if got := strings.TrimSpace(user.Run("lacode", "jump", id)); got != says {
		w.T.Fatalf("jump says %q, not %q", got, says)
	}
}

// refused runs `lacode jump`, which must fail with these words.
func (w *world) refused(user *rig.User, id, words string) {
	w.T.Helper()
	if got := user.Try("lacode", "jump", id); got.Status != 1 || !strings.Contains(got.Stderr, words) {
		w.T.Fatalf("jump gave %+v, and no refusal with %q", got, words)
	}
}

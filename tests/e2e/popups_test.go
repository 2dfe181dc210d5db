package e2e

import (
	"encoding/json"
	"strings"
	"syscall"
	"testing"

	"github.com/lacode-dev/lacode/tests/rig"
)

// inPane starts an agent in the second window of a tmux server that no client is attached to, and has the laptop's
// terminal write a file. It returns a check of whether a jump has selected that window since the last call.
func inPane(r *rig.Rig, u *rig.User) (agent *rig.ScriptedAgent, jumped func() bool) {
	tmux := func(args ...string) string {
		return strings.TrimSpace(u.Run(append([]string{"tmux", "-S", u.Path("tmux.sock"), "-f", "/dev/null"}, args...)...))
	}
	tmux("new-session", "-d", "-s", "work", "sleep infinity")
	pane := tmux("new-window", "-d", "-P", "-F", "#{pane_id}", "sleep infinity")
	agent = u.With("TMUX="+u.Path("tmux.sock")+",0,0", "TMUX_PANE="+pane).StartAgent()
	r.Laptop.Write(".config/lacode/config.json", `{"desktop": {"terminal": ["sh", "-c", "touch \"$HOME/opened\""]}}`)
	return agent, func() bool { return r.Laptop.Try("rm", "opened").Status == 0 }
}

func TestPopupsLeadToTheirSessionsAndObeyTheLaptop(t *testing.T) {
	withBothServers(t, func(r *rig.Rig) {
		laptop := r.Laptop
		agent, jumped := inPane(r, r.Devbox)
		laptop.Run("dunstctl", "close-all")
		var asks rig.Session

		r.Step("a click on a finish jumps", func() {
			agent.Begin("Builds")
			agent.Finish("Builds", "It builds.")
			laptop.AwaitState("Builds", "done")
			p := laptop.AwaitPopup("Done: Builds")
			contains(r, p.Body, "opencode · shop (main) · tmux work:1\n")
			r.Laptop.Click(p)
			r.Await("the jump", jumped)
		})

		r.Step("a click on a prompt jumps, and it comes back", func() {
			agent.Begin("Asks")
			agent.Ask("Asks", "make clean")
			asks = laptop.AwaitState("Asks", "waiting")
			r.Laptop.Click(laptop.AwaitPopup("make clean"))
			r.Await("the jump", jumped)
			laptop.AwaitPopups("make clean", 2)
			r.Devbox.AwaitDrained() // it is on the screen
			contains(r, laptop.Run("lacode", "status"), "opencode · shop (main) · tmux work:1 · session "+asks.ID)
			contains(r, laptop.Run("lacode", "status", "--json"), `"agent":"opencode","session":"`+asks.ID+`","place":"shop (main) · tmux work:1"`)
		})

		r.Step("a mute of one session leaves the others alone", func() {
			failsWith(r, r.Devbox.Try("lacode", "mute"), "run this on your laptop")
			contains(r, laptop.Run("lacode", "__complete", "mute", "1h", "--session", ""), asks.ID)
			contains(r, laptop.Run("lacode", "mute", "--session", asks.ID[:5]), "Muted: session "+asks.ID+" on devbox")
			r.Await("the prompt to go", func() bool { return len(onScreen(r, "make clean")) == 0 })
			agent.Begin("Breaks")
			agent.Fail("Breaks", "Invalid API key")
			failure := laptop.AwaitPopup("Failed: Breaks")
			laptop.Run("lacode", "mute", "--host", "devbox")
			laptop.AwaitClosed(failure)
		})

		r.Step("its end by time brings one summary and the prompt, after a restart too", func() {
			before := len(laptop.Popups(""))
			send(r, r.Devbox, "Held", 1, 3)
			arrived(r, r.Devbox, laptop, "Held", 3)
			laptop.Signal(nearEnd, syscall.SIGKILL)
			r.Await("a new tunnel", func() bool { return laptop.Systemctl("show", "--value", "-p", "NRestarts", unit) != "0" })
			laptop.AwaitLink(true)
			equal(r, "the popups", len(laptop.Popups("")), before)
			laptop.Run("lacode", "mute", "1s", "--host", "devbox")
			contains(r, laptop.AwaitPopup("3 notices while muted").Body, "[devbox] Held 3")
			laptop.Run("lacode", "unmute")
			laptop.Press(laptop.AwaitPopups("make clean", 3), "Allow once")
			r.Await("the answer", func() bool { return len(agent.Calls("permit")) == 1 })
			equal(r, "the summaries", len(laptop.Popups("while muted")), 1)
		})

		r.Step("the laptop's switches hold for a host, and the log has each ending", func() {
			laptop.Write(".config/lacode/config.json", `{"notify": {"permission": false, "min_duration": "1h"}}`)
			agent.Ask("Asks", "make all")
			r.Await("the prompt", func() bool { return len(laptop.Log("Permission")) == 2 })
			r.Devbox.Run("lacode", "answer", r.Devbox.Status().Waiting[0].ID, "reject", "--reason", "not now")
			agent.Finish("Asks", "Too quick.")
			r.Await("the finish", func() bool { return len(laptop.Log("Done: Asks")) == 1 })
			r.Await("the prompt's ending", func() bool {
				return strings.Contains(laptop.Run("lacode", "log", "--json", "-n", "1", "--kind", "permission"), `"ended"`)
			})
			r.Devbox.AwaitDrained()
			equal(r, "the popups", len(laptop.Popups("make all"))+len(laptop.Popups("Too quick")), 0)
			contains(r, laptop.Run("lacode", "log", "--host", "devbox", "--kind", "permission"), "session "+asks.ID, "(switched off)",
				"answered “Allow once” in the popup", "answered “Reject” in a terminal on the host, with the reason “not now”")
			var last struct {
				Ended struct{ How, Choice, Where string }
			}
			r.Must(json.Unmarshal([]byte(laptop.Run("lacode", "log", "--json", "-n", "1", "--kind", "permission")), &last))
			equal(r, "the ending", []string{last.Ended.How, last.Ended.Choice, last.Ended.Where}, []string{"answered", "reject", "host"})
		})
	})
}

func TestALaptopWithNoHostFollowsItsPopupsAndEndsItsMutes(t *testing.T) {
	rig.Run(t, rig.Options{}, func(r *rig.Rig) {
		laptop := r.Laptop
		laptop.Run(rig.Binary, "install")
		laptop.Run("dunstctl", "close-all")

		r.Step("a restart loses no summary", func() {
			laptop.Run("lacode", "mute")
			laptop.Run("lacode", "notify", "--wait", "Held")
			laptop.Signal("lacode deliver", syscall.SIGKILL)
			r.Await("its end", func() bool { return len(laptop.PIDs("lacode deliver")) == 0 })
			laptop.Run("lacode", "mute", "1s")
			laptop.Run("lacode", "status")
			laptop.AwaitPopup("1 notice while muted")
			laptop.Run("dunstctl", "close-all")
		})

		r.Step("a click jumps", func() {
			agent, jumped := inPane(r, laptop.User)
			agent.Begin("Here")
			agent.Fail("Here", "Invalid API key")
			r.Laptop.Click(laptop.AwaitPopup("Failed: Here"))
			r.Await("the jump", jumped)
		})
	})
}

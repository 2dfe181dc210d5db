package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/adapter"
	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/internal/paths"
	"github.com/lacode-dev/lacode/plugin"
	"github.com/lacode-dev/lacode/tests/rig"
)

// sitesOf has the settings folder of each agent that is set up, from the user's home.
func sitesOf(r *rig.Rig, u *rig.User) map[string]string {
	r.T.Helper()
	sites, err := adapter.LoadSites(paths.Paths{Home: u.Home})
	r.Must(err)
	folders := map[string]string{}
	for _, ad := range plugin.Adapters() {
		site, found := sites.Agents[ad.Name]
		if !found {
			continue
		}
		if folders[ad.Name] = strings.TrimPrefix(site.ConfigDir, u.Home+"/"); ad.Files == nil {
			continue
		}
		for _, f := range ad.Files(site) {
			equal(r, ad.Name+"'s "+f.Path+" is current", u.Read(filepath.Join(site.ConfigDir, f.Path)) == string(f.Content), true)
		}
	}
	return folders
}

// No agent runs here: each is only its settings folder. tests/agents has the real ones.
func TestEachMachineIsSetUpForItsOwnAgents(t *testing.T) {
	rig.Run(t, rig.Options{Release: true}, func(r *rig.Rig) {
		laptop, devbox := r.Laptop, r.Devbox
		type folders = map[string]string
		laptop.Write(".codex/config.toml", "# mine\n")
		devbox.Write("work/claude/settings.json", "{}\n")
		devbox.Write(".bashrc", "case $- in *i*) ;; *) return ;; esac\nexport CLAUDE_CONFIG_DIR=~/work/claude\n")
		devbox.Run("mkdir", "-p", ".pi/agent")
		here, there := laptop.Snapshot(".local"), devbox.Snapshot()

		r.Step("found", func() {
			contains(r, r.Install(), "this machine: it is set up for Codex\n", "devbox: it is set up for Claude Code, pi\n", "! devbox: restart any running pi")
			equal(r, "the laptop", sitesOf(r, laptop.User), folders{"codex": ".codex"})
			equal(r, "the host", sitesOf(r, devbox), folders{"claude": "work/claude", "pi": ".pi/agent"})
			r.Await("the watcher that follows Codex", func() bool { return len(laptop.PIDs(laptop.Path(".local/bin/lacode watch"))) == 1 })
			report := laptop.Run("lacode", "doctor")
			contains(r, report, "ok       claude", "ok       pi", "ok       codex", "ok       board", "this link takes messages")
			equal(r, "a word of an absent agent", strings.Contains(report, " omp ") || strings.Contains(report, " opencode  "), false)
		})
		r.Step("one that came later, in a folder that cannot be written", func() {
			devbox.Sh("mkdir -p .omp/agent/extensions; chmod a-w .omp/agent/extensions")
			contains(r, laptop.Run("lacode", "doctor", "devbox"), "omp is here, and lacode is not set up for it", "`lacode install --remote devbox`")
			spare := state + "/spare/omp/extensions/lacode.js"
			contains(r, r.Install(), "! devbox: ~/.omp/agent/extensions/lacode.js cannot be written", "symlink to ~/"+spare, "the tunnel is up")
			failsWith(r, laptop.Try("lacode", "doctor", "devbox"), "devbox omp", "cannot be written")
			r.Must(os.Symlink(devbox.Path(spare), devbox.Path(".omp/agent/extensions/lacode.js")))
			contains(r, r.Install(), "Nothing to change.")
			equal(r, "omp's folder", sitesOf(r, devbox)["omp"], ".omp/agent")
			r.Must(os.RemoveAll(devbox.Path(".omp")))
		})
		r.Step("a folder that moves", func() {
			bashrc := devbox.Read(".bashrc")
			devbox.Write(".bashrc", bashrc+"export PI_CODING_AGENT_DIR=~/work/pi\n")
			failsWith(r, laptop.Try("lacode", "doctor", "devbox"), "devbox pi", devbox.Path("work/pi"), "`lacode install --remote devbox`")
			r.Install()
			equal(r, "the host", sitesOf(r, devbox), folders{"claude": "work/claude", "pi": "work/pi"})
			equal(r, "the old folder", devbox.Run("ls", "-A", ".pi/agent"), "")
			devbox.Write(".bashrc", bashrc)
		})
		r.Step("--agent", func() {
			contains(r, r.Install("--agent", "opencode,claude"), "devbox: it is set up for opencode, Claude Code; --agent leaves out pi")
			contains(r, r.Install(), "Nothing to change.")
			equal(r, "the laptop", sitesOf(r, laptop.User), folders{})
			equal(r, "the host", sitesOf(r, devbox), folders{"opencode": ".config/opencode", "claude": "work/claude"})
			equal(r, "doctor misses an agent", strings.Contains(laptop.Run("lacode", "doctor"), "is not set up"), false)
			r.Install("--agent", "all")
			equal(r, "the agents", []int{len(sitesOf(r, laptop.User)), len(sitesOf(r, devbox))}, []int{1, 3})
		})
		r.Step("a stream that is stuck", func() {
			laptop.Systemctl("stop", unit)
			mirror := laptop.Find(state + "/hosts/*/sessions")
			laptop.Sh(`rm -r "$1"; mkdir -m 500 "$1"`, mirror)
			laptop.Systemctl("start", unit)
			contains(r, laptop.Run("lacode", "doctor", "devbox"), "warning  board", "its sessions do not arrive")
			laptop.Run("chmod", "700", mirror)
			laptop.Systemctl("restart", unit)
		})
		r.Step("an uninstall under a busy agent", func() {
			agent := devbox.StartAgent()
			agent.Begin("busy")
			laptop.AwaitState("busy", "working")
			laptop.Run("lacode", "mute", "--host", "devbox")
			uninstall := laptop.Start("lacode", "uninstall", "--remote", "devbox")
			turn := 0
			r.Await("the uninstall", func() bool {
				turn++
				agent.Begin(fmt.Sprint("turn ", turn))
				return uninstall.Ended()
			})
			equal(r, "its status", uninstall.Result().Status, 0)
			contains(r, uninstall.Result().Stdout, "! devbox: opencode (process ", "restart it")
			equal(r, "the host is still muted", strings.Contains(laptop.Run("lacode", "status"), "devbox"), false)
			laptop.Run("lacode", "mute", "1h")
			laptop.Run("lacode", "uninstall")

			agent.Begin("after")
			agent.Finish("after", "done")
			agent.Kill(false)
			hook := devbox.Command(rig.Binary, "hook", "claude")
			hook.Stdin = strings.NewReader(`{"hook_event_name": "Stop", "session_id": "a", "cwd": "/"}`)
			equal(r, "a hook", devbox.StartCommand(hook).Result(), rig.Result{})
			r.Await("lacode's processes to leave", func() bool { return len(slices.Concat(laptop.PIDs("bin/lacode"), devbox.PIDs("bin/lacode"))) == 0 })
			equal(r, "the host", devbox.Snapshot("shop"), there)
			equal(r, "the laptop", laptop.Snapshot(".local"), here)
			equal(r, "what is left of the state", laptop.Run("ls", "-A", state), "inbox\n")
		})
	})
}

func TestATunnelKeyTakesMessagesOnlyByItsOwnGrant(t *testing.T) {
	rig.Run(t, rig.Options{Laptops: []string{"bob"}}, func(r *rig.Rig) {
		ada, bob, devbox := r.Laptop, r.LaptopOf("bob"), r.Devbox
		contains(r, r.Install("--tunnel-key", "--dry-run"), "devbox: take no messages or stops from this laptop")
		contains(r, r.Install("--tunnel-key"), "this link takes no messages or stops", "--allow-send")
		adasLink := filepath.Base(filepath.Dir(linksOn(devbox)[0]))
		bob.Run(rig.Binary, "install", "--remote", "devbox")
		agent := devbox.StartAgent()
		agent.Begin("work")

		// The laptop passes any request on, so each refusal is the host's.
		refused := func(from *rig.Laptop) {
			r.T.Helper()
			s := from.AwaitSession("a session that takes no message", func(s rig.Session) bool { return !s.Stale && !slices.Contains(s.Can, "send") })
			calls := len(agent.Calls("send")) + len(agent.Calls("abort"))
			failsWith(r, from.Try("lacode", "send", s.ID, "refused"), "may not send", "--allow-send")
			failsWith(r, from.Try("lacode", "stop", s.ID), "may not send")
			equal(r, "the agent's calls", len(agent.Calls("send"))+len(agent.Calls("abort")), calls)
		}
		taken := func(from *rig.Laptop, text string) {
			r.T.Helper()
			agent.Finish("work", "done")
			s := from.AwaitSession("a session that takes a message", func(s rig.Session) bool {
				return !s.Stale && s.State == "done" && slices.Contains(s.Can, "send")
			})
			from.Run("lacode", "send", s.ID, text)
			r.Await("the message", func() bool {
				return slices.ContainsFunc(agent.Calls("send"), func(c rig.Call) bool { return c.Data.Text == text })
			})
		}
		refused(ada)
		taken(bob, "by bob's own key")
		contains(r, ada.Run("lacode", "doctor", "devbox"), "this link takes no messages", "--remote devbox --allow-send")

		r.Step("the key starts its own link, whichever it asks for", func() {
			bobsLink := filepath.Base(filepath.Dir(slices.DeleteFunc(linksOn(devbox), func(path string) bool { return strings.Contains(path, adasLink) })[0]))
			checkup := func(key string) string {
				cmd := ada.Command("ssh", "-F", "none", "-p", "2200", "-o", "IdentitiesOnly=yes", "-i", key, "dev@127.0.0.1", link.FarEndCommand(bobsLink))
				cmd.Stdin = strings.NewReader(`lacode-tunnel/1 {"body": {"do": "check"}}` + "\n")
				return ada.StartCommand(cmd).Result().Stdout
			}
			contains(r, checkup(ada.Path(".ssh/id_ed25519")), `"takes_messages":true`)
			contains(r, checkup(ada.Find(state+"/hosts/*/key")), `"takes_messages":false`)
		})
		r.Step("--allow-send is remembered, and can be taken back", func() {
			contains(r, r.Install("--allow-send", "--verbose"), "take messages and stops from this laptop")
			contains(r, r.Install(), "Nothing to change.")
			taken(ada, "by ada's tunnel key")
			r.Install("--allow-send=false")
			refused(ada)
		})
		r.Step("a retired key that stays listed gets no grant", func() {
			devbox.Run("chmod", "a-w", ".ssh/authorized_keys")
			contains(r, r.Install("--tunnel-key=false", "--allow-send"), "another tunnel key that could send them")
			refused(ada)
			devbox.Run("chmod", "u+w", ".ssh/authorized_keys")
			r.Install()
			taken(ada, "by ada's own key")
		})
	})
}

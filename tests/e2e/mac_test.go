package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/platform"
	"github.com/lacode-dev/lacode/tests/macos"
	"github.com/lacode-dev/lacode/tests/rig"
)

const (
	macStandIn = "mac-standin"
	agentLabel = "dev.lacode.tunnel.devbox"
	agentPlist = "Library/LaunchAgents/" + agentLabel + ".plist"
)

// A macLaptop is ada's, while it plays a Mac.
type macLaptop struct {
	*rig.User
	macos.Mac
	r *rig.Rig
}

func TestALaptopThatPlaysAMac(t *testing.T) {
	rig.Need(t)
	if !rig.Inside() {
		if err := macos.Build(filepath.Join(rig.BuildDir(), macStandIn)); err != nil {
			t.Fatal(err)
		}
	}
	rig.Run(t, rig.Options{Release: true}, func(r *rig.Rig) {
		m := playMac(r)
		before := m.Snapshot(macos.Folder)
		r.Step("with nobody at the screen, the install says so and leaves nothing", func() {
			m.Write("mac/logged-out", "yes")
			failsWith(r, m.Try("Downloads/link", "install", "--remote", "devbox"), "log in at this Mac's screen")
			m.Write("mac/logged-out", "")
			equal(r, "the laptop", m.Snapshot(macos.Folder), before)
		})
		r.Step("install", func() {
			m.Run("Downloads/link", "install", "--remote", "devbox")
			contains(r, m.Read(agentPlist), "<string>devbox</string>")
			contains(r, m.Read(state+"/install.json"), agentPlist, ".local/lib/lacode/lacode-linux-amd64")
			equal(r, "the host's connection", m.Status().Hosts[0].Connected, true)
		})
		r.Step("a notice", func() {
			r.Devbox.Run("lacode", "notify", "Built", "All of it.")
			p := m.popup("Built")
			equal(r, "the popup", []string{p.Program, p.Title, p.Body}, []string{"alerter", "[devbox] Built", "All of it."})
		})
		r.Step("a prompt", func() {
			asker := r.Devbox.Start("lacode", "notify", "-A", "go=Deploy", "-A", "stop=Cancel", "Deploy now?")
			r.Must(m.Press(m.popup("Deploy now?"), "Deploy"))
			chose(r, asker, "go")
		})
		r.Step("a click jumps", m.clickJumps)
		r.Step("doctor, and an install that mends what it finds", m.doctorAndMend)
		unlink := func() {
			m.Run("lacode", "uninstall", "--remote", "devbox")
			equal(r, "the plist", m.Read(agentPlist), "")
			equal(r, "the tunnels", m.PIDs(nearEnd), nil)
		}
		r.Step("the plist goes with its link, also when the record is lost", func() {
			m.Run("rm", state+"/install.json")
			unlink()
		})
		r.Step("uninstall", func() {
			m.Run("lacode", "install", "--remote", "devbox")
			unlink()
			m.Run("lacode", "uninstall")
			equal(r, "the laptop", m.Snapshot(macos.Folder, ".local/state"), before)
			equal(r, "the host's binary", r.Devbox.Read(".local/bin/lacode") != "", false)
		})
		equal(r, "the popups over D-Bus", len(r.Laptop.Popups("")), 0)
	})
}

// playMac unpacks a release, and leaves ada's key in her ssh agent alone, whose socket only launchd and the terminal know.
func playMac(r *rig.Rig) macLaptop {
	ada := r.User("ada")
	socket := "SSH_AUTH_SOCK=/tmp/first-login"
	m := macLaptop{ada.With(platform.PlayMac, socket), macos.Mac{Home: ada.Home}, r}
	standIn := filepath.Join(filepath.Dir(rig.Binary), macStandIn)
	m.Sh(`mkdir -p Library .local/bin mac/popups; file=$1; shift; for name; do ln -s "$file" ".local/bin/$name"; done`, append([]string{standIn}, macos.Programs()...)...)
	m.Sh(`mkdir -p Downloads/release; cd Downloads; cp "$1" release/lacode; ln release/lacode release/lacode-linux-amd64; ln -s release/lacode link`, rig.Binary)
	m.Sh(`ssh-agent -a "$SSH_AUTH_SOCK" >/dev/null; ssh-add -q .ssh/id_ed25519; rm .ssh/id_ed25519; launchctl setenv SSH_AUTH_SOCK "$SSH_AUTH_SOCK"`)
	m.Sh(`mkdir -p Term.app/Contents/MacOS; ln -s "$(command -v xterm)" Term.app/Contents/MacOS/Term`)
	return m
}

func (m macLaptop) popup(text string) macos.Popup {
	m.r.T.Helper()
	m.r.Await("a popup with "+text, func() bool { return len(m.Popups(text)) > 0 })
	return m.Popups(text)[0]
}

func (m macLaptop) clickJumps() {
	r, host := m.r, m.r.Devbox
	pane := strings.TrimSpace(host.Run("tmux", "new-session", "-dPF", "#{pane_id}", "sh"))
	variable := strings.TrimSpace(host.Run("tmux", "display-message", "-p", "#{socket_path},#{pid},0"))
	agent := host.With("TMUX="+variable, "TMUX_PANE="+pane).StartAgent()
	finishAndClick := func(reply string) {
		agent.Begin("Fix the cart")
		agent.Finish("Fix the cart", reply)
		m.AwaitSession("that result", func(s rig.Session) bool { return s.Text == reply && s.Pane != "" && !s.Stale })
		r.Must(m.Click(m.popup(reply)))
	}
	finishAndClick("First result.")
	r.Await("Terminal to be opened", func() bool { return m.Get("scripted") != "" })
	equal(r, "its command", m.Get("scripted"), m.User.Path(".local/bin/lacode")+"\nattach\n--host=devbox\n--window")

	m.With("DISPLAY=:61").Start(m.User.Path("Term.app/Contents/MacOS/Term"), "-e", "ssh", "-t", "devbox", "tmux", "attach")
	r.Await("a tmux client", func() bool { return host.Run("tmux", "list-clients") != "" })
	finishAndClick("Second result.")
	r.Await("an app to be raised", func() bool { return m.Get("opened") != "" })
	equal(r, "the app", m.Get("opened"), "-a "+m.User.Path("Term.app"))
}

func (m macLaptop) doctorAndMend() {
	r := m.r
	contains(r, m.Run("lacode", "doctor"), agentLabel+" is running", "alerter is installed")
	m.Sh(`launchctl disable "gui/$(id -u)/$1"; mv .local/bin/alerter mac/aside`, agentLabel)
	contains(r, m.Run("lacode", "doctor"), agentLabel+" will not start at your next login", "alerter is not installed")
	m.Sh(`mv mac/aside .local/bin/alerter`)

	// The agent has another socket now, as after a new login, and the plist stays as it is.
	m.Sh(`mv "$SSH_AUTH_SOCK" /tmp/second-login; launchctl setenv SSH_AUTH_SOCK /tmp/second-login`)
	plist := m.Read(agentPlist)
	m.Sh(`launchctl enable "gui/$(id -u)/$1"; launchctl bootout "gui/$(id -u)/$1"`, agentLabel)
	r.Await("the next login's tunnel", func() bool {
		return m.Try("sh", "-c", `launchctl bootstrap "gui/$(id -u)" "$0"`, agentPlist).Status == 0
	})
	r.Devbox.Run("lacode", "notify", "After a login")
	m.popup("After a login")

	m.Env = append(m.Env, "SSH_AUTH_SOCK=/tmp/second-login")
	tunnel := m.Get("jobs/" + agentLabel)
	m.Sh(`launchctl disable "gui/$(id -u)/$1"`, agentLabel)
	m.Run("lacode", "install", "--remote", "devbox")
	equal(r, "the plist", m.Read(agentPlist), plist)
	equal(r, "that the tunnel is a new one", m.Get("jobs/"+agentLabel) != tunnel, true)
	equal(r, "the binary for hosts", m.Read(".local/lib/lacode/lacode-linux-amd64") != "", true)
}

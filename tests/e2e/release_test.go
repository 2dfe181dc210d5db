package e2e

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/lacode-dev/lacode/internal/version"
	"github.com/lacode-dev/lacode/tests/rig"
)

// These tests run the real first release beside this one.
const (
	firstVersion = "0.1.0"
	firstCommit  = "2643136"
)

var (
	firstRelease      = filepath.Join(filepath.Dir(rig.Binary), "lacode-"+firstVersion)
	buildFirstRelease = sync.OnceValue(func() error { return rig.BuildCommit(filepath.Base(firstRelease), firstCommit) })
)

// besideFirstRelease runs a test in a rig that has firstRelease, and nothing
// installed. The test must end with an uninstall that gives the host's home back.
func besideFirstRelease(t *testing.T, o rig.Options, test func(*rig.Rig)) {
	if rig.Need(t); !rig.Inside() {
		if err := buildFirstRelease(); err != nil {
			t.Fatal(err)
		}
	}
	rig.Run(t, o, func(r *rig.Rig) {
		// The log stays after an uninstall, and with it the folders above it.
		laptopFiles := func() map[string]string { return r.Laptop.Snapshot(".local") }
		laptop, host := laptopFiles(), r.Devbox.Snapshot()
		test(r)
		equal(r, "the host's home", r.Devbox.Snapshot(), host)
		equal(r, "the laptop's home", laptopFiles(), laptop)
	})
}

// besideFirstReleaseWithBothServers gives test the flag for each way to receive.
func besideFirstReleaseWithBothServers(t *testing.T, test func(r *rig.Rig, server string)) {
	t.Parallel()
	for name, server := range map[string]string{"embedded": "--sshd=false", "sshd": "--sshd"} {
		t.Run(name, func(t *testing.T) {
			besideFirstRelease(t, rig.Options{}, func(r *rig.Rig) { test(r, server) })
		})
	}
}

func installFirstRelease(r *rig.Rig, flags ...string) {
	r.T.Helper()
	r.Laptop.Run(append([]string{firstRelease, "install", "--remote", "devbox"}, flags...)...)
}

func versionsAre(r *rig.Rig, laptop, host string) {
	r.T.Helper()
	contains(r, r.Laptop.Run("lacode", "version"), laptop)
	contains(r, r.Devbox.Run("lacode", "version"), host)
}

func uninstallEverywhere(r *rig.Rig) {
	r.T.Helper()
	r.Laptop.Run("lacode", "uninstall", "--remote", "devbox")
	r.Laptop.Run("lacode", "uninstall")
}

// askOfAnyRelease starts a question on the host, and returns its id as the laptop's own lacode lists it.
func askOfAnyRelease(r *rig.Rig, title string) (asker *rig.Process, id string) {
	r.T.Helper()
	asker = r.Devbox.Start("lacode", "notify", "-A", "go=Deploy", "-A", "stop=Cancel", title)
	r.Laptop.AwaitPopup(title)
	r.Await("the prompt to be listed", func() bool {
		var status rig.Status
		r.Must(json.Unmarshal([]byte(r.Laptop.Run("lacode", "status", "--json")), &status))
		for _, prompt := range status.Waiting {
			if prompt.Title == title {
				id = prompt.ID
			}
		}
		return id != ""
	})
	return asker, id
}

func TestALinkBacklogAndPromptsOfTheFirstReleaseSurviveTheUpgrade(t *testing.T) {
	besideFirstReleaseWithBothServers(t, func(r *rig.Rig, server string) {
		installFirstRelease(r, server)
		versionsAre(r, firstVersion, firstVersion)
		key := r.Devbox.Read(r.Devbox.Find(state + "/laptops/*/key"))
		send(r, r.Devbox, "old", 1, 3)
		arrived(r, r.Devbox, r.Laptop, "old", 3)
		clicked, _ := askOfAnyRelease(r, "Clicked later?")
		typed, typedID := askOfAnyRelease(r, "Typed later?")

		r.Laptop.Systemctl("stop", unit)
		r.Await("the far end to leave", func() bool { return len(r.Devbox.PIDs(farEnd)) == 0 })
		send(r, r.Devbox, "old", 4, 30)
		unseen := r.Devbox.Start("lacode", "notify", "-A", "go=Deploy", "-A", "stop=Cancel", "Never shown?")
		r.Await("the prompt to be queued", func() bool {
			return strings.Count(r.Devbox.Sh("find "+state+" -name entry.json"), "\n") == 3
		})

		r.Install()
		versionsAre(r, version.Number, version.Number)
		equal(r, "the host's key", r.Devbox.Read(r.Devbox.Find(state+"/laptops/*/key")), key)
		equal(r, "a key for the laptop's sshd", strings.Contains(r.Laptop.Read(".ssh/authorized_keys"), "lacode"), server == "--sshd")
		r.Laptop.Press(r.Laptop.AwaitPopups("Clicked later?", 2), "Deploy")
		chose(r, clicked, "go")
		r.Laptop.Run("lacode", "answer", typedID, "stop")
		chose(r, typed, "stop")
		r.Laptop.Press(r.Laptop.AwaitPopup("Never shown?"), "Cancel")
		chose(r, unseen, "stop")
		arrived(r, r.Devbox, r.Laptop, "old", 30)
		settled(r)
		r.Laptop.Run("lacode", "doctor")
		uninstallEverywhere(r)
	})
}

func TestAPromptOnTheScreenSurvivesTheUpgradeOfARunningLink(t *testing.T) {
	besideFirstReleaseWithBothServers(t, func(r *rig.Rig, server string) {
		installFirstRelease(r, server)
		asker, _ := askOfAnyRelease(r, "Across the upgrade?")
		r.Install()
		r.Laptop.AwaitClosed(r.Laptop.AwaitPopup("Across the upgrade?"))
		// The host may be back before the laptop's tunnel has been replaced, so the popup can return twice.
		var open []rig.Popup
		r.Await("the prompt to be on the screen once", func() bool {
			open = slices.DeleteFunc(r.Laptop.Popups("Across the upgrade?"), func(p rig.Popup) bool { return p.Closed || p.ID == 0 })
			return len(open) == 1
		})
		r.Laptop.Press(open[0], "Deploy")
		chose(r, asker, "go")
		uninstallEverywhere(r)
	})
}

func TestAChoiceMadeUnderTheFirstReleaseCarriesOver(t *testing.T) {
	besideFirstRelease(t, rig.Options{Release: true}, func(r *rig.Rig) {
		const settings = ".config/lacode/config.json"
		poolIs := func(when string, laptop, host bool) {
			r.T.Helper()
			for u, want := range map[*rig.User]bool{r.Laptop.User: laptop, r.Devbox: host} {
				// An agent's environment may name a settings folder that the install never saw.
				for _, env := range []string{"XDG_CONFIG_HOME=", "XDG_CONFIG_HOME=" + u.Path("elsewhere")} {
					var status struct{ On bool }
					r.Must(json.Unmarshal([]byte(u.With(env).Run(rig.Binary, "pool", "status", "--json")), &status))
					equal(r, u.Name+"'s pool "+when+", with "+env, status.On, want)
				}
			}
		}
		for _, choice := range []struct {
			name, flag string
			// onHost is a script by which the user then changes the host's settings.
			onHost       string
			laptop, host bool
		}{
			{"yes", "--yes", "", true, true},
			{"no", "--notify-only", "", false, false},
			{"no, then true by hand", "--notify-only", "sed -i s/false/true/g " + settings, false, true},
			{"yes, then false by hand", "--yes", "sed -i s/true/false/g " + settings, true, false},
			{"no, then no settings", "--notify-only", "rm " + settings, false, false},
		} {
			r.Step(choice.name, func() {
				installFirstRelease(r, choice.flag)
				r.Devbox.Sh(choice.onHost)
				poolIs("before the upgrade", choice.laptop, choice.host)
				r.Install()
				poolIs("after the upgrade", choice.laptop, choice.host)
				uninstallEverywhere(r)
				poolIs("after the uninstall", false, false)
				if choice.onHost != "" {
					r.Devbox.Run("rm", "-rf", ".config") // an uninstall leaves what the user has changed
				}
				// Each `pool status` takes the ledger's lock.
				r.Devbox.Run("rm", "-rf", ".local")
			})
		}
	})
}

func TestALaptopOfTheFirstReleaseWorksWithANewHost(t *testing.T) {
	besideFirstReleaseWithBothServers(t, func(r *rig.Rig, server string) {
		installFirstRelease(r, server, "--binary", rig.Binary, "--yes")
		versionsAre(r, firstVersion, version.Number)
		contains(r, r.Devbox.Run("lacode", "pool", "status", "--json"), `"on":true`)
		mixedLinkWorks(r)
		r.Step("the host drops a phone that this laptop could never turn off", func() {
			stored := r.Devbox.Find(state+"/laptops/*") + "/phone.json"
			r.Devbox.Write(stored, `{"format":1,"server":"http://127.0.0.1:1"}`)
			r.Laptop.Systemctl("restart", unit)
			r.Await("the settings to go", func() bool { return r.Devbox.Read(stored) == "" })
			delivers(r, r.Devbox, "devbox")
		})
		r.Step("an agent's popups need no board", func() {
			agent := r.Devbox.StartAgent()
			agent.Begin("mixed")
			agent.Ask("mixed", "make deploy")
			r.Laptop.Press(r.Laptop.AwaitPopup("make deploy"), "Allow once")
			r.Await("the answer", func() bool { return len(agent.Calls("permit")) == 1 })
			agent.Finish("mixed", "It is deployed.")
			r.Laptop.AwaitPopup("Done: mixed")
			agent.Kill(false)
			r.Devbox.Run("rm", "-r", "shop")
		})
		installFirstRelease(r, "--notify-only")
		versionsAre(r, firstVersion, version.Number)
		contains(r, r.Devbox.Run("lacode", "pool", "status"), "The pool is off")
		uninstallEverywhere(r)
	})
}

func TestANewLaptopWorksWithAHostOfTheFirstRelease(t *testing.T) {
	besideFirstReleaseWithBothServers(t, func(r *rig.Rig, server string) {
		installFirstRelease(r, server, "--yes")
		r.Laptop.Run(rig.Binary, "install")
		equal(r, "a kit's refusal", r.Laptop.Try("lacode", "kit", "on", "team", "--remote", "devbox").Stderr,
			"lacode: devbox: its lacode is too old for kits; run `lacode install --remote devbox`\n")
		versionsAre(r, version.Number, firstVersion)
		mixedLinkWorks(r)
		// The near end only says so in place of opening a stream, which 0.1.0 would leave waiting until the link is closed.
		r.Step("ls and doctor say why there are no sessions", func() {
			r.Await("the cause", func() bool { return strings.Contains(r.Laptop.Run("lacode", "ls"), "too old to list sessions") })
			contains(r, r.Laptop.Try("lacode", "doctor").Stdout, "warning  board", "too old")
		})
		r.Step("pool status says to upgrade the host", func() {
			contains(r, r.Laptop.Try("lacode", "pool", "status", "--remote", "devbox").Stderr, "devbox has an older lacode", "lacode install --remote devbox")
		})
		r.Step("the phone's status names the host as too old", func() {
			r.Laptop.Write(state+"/phone.json", `{"format":1,"server":"http://127.0.0.1:1","seed":"seed"}`)
			r.Await("the cause", func() bool { return strings.Contains(r.Laptop.Run("lacode", "phone", "status"), "too old to ring") })
			contains(r, r.Laptop.Run("lacode", "phone", "off"), "off on: devbox")
		})
		r.Install("--binary", firstRelease, "--notify-only")
		versionsAre(r, version.Number, firstVersion)
		contains(r, r.Devbox.Read(".config/lacode/config.json"), `"pool": false`, `"context_map": false`)
		uninstallEverywhere(r)
	})
}

// mixedLinkWorks uses all that crosses a link whose ends are of different releases.
func mixedLinkWorks(r *rig.Rig) {
	r.Step("a notice", func() { delivers(r, r.Devbox, "devbox") })
	r.Step("a click", func() {
		asker, _ := askOfAnyRelease(r, "Clicked?")
		r.Laptop.Press(r.Laptop.AwaitPopup("Clicked?"), "Cancel")
		chose(r, asker, "stop")
	})
	r.Step("a typed answer", func() {
		asker, id := askOfAnyRelease(r, "Typed?")
		r.Laptop.Run("lacode", "answer", id, "go")
		chose(r, asker, "go")
	})
	r.Step("the asker dies", func() {
		asker, _ := askOfAnyRelease(r, "Killed?")
		r.Must(asker.Kill())
		r.Laptop.AwaitClosed(r.Laptop.AwaitPopup("Killed?"))
	})
	r.Step("a backlog and a prompt outlast the link", func() {
		asker, _ := askOfAnyRelease(r, "Across the cut?")
		r.Laptop.Systemctl("stop", unit)
		r.Await("the far end to leave", func() bool { return len(r.Devbox.PIDs(farEnd)) == 0 })
		send(r, r.Devbox, "queued", 1, 12)
		r.Laptop.Systemctl("start", unit)
		contains(r, r.Laptop.AwaitPopup("12 notices").Body, "queued 12")
		r.Laptop.Press(r.Laptop.AwaitPopups("Across the cut?", 2), "Deploy")
		chose(r, asker, "go")
		arrived(r, r.Devbox, r.Laptop, "queued", 12)
	})
	r.Step("doctor names the versions", func() {
		result := r.Laptop.Try("lacode", "doctor")
		contains(r, result.Stdout, "ok       login", "ok       far end")
		contains(r, result.Stdout+result.Stderr, "versions", firstVersion, version.Number)
		healthy := "ok       install"
		if strings.Contains(r.Devbox.Run("lacode", "version"), firstVersion) {
			healthy = "ok       plugin"
		}
		contains(r, r.Devbox.Run("lacode", "doctor"), healthy)
	})
	for _, popup := range r.Laptop.Popups("lacode/1") {
		r.T.Errorf("one end showed the other's protocol as text: %+v", popup)
	}
}

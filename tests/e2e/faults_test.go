package e2e

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/tests/rig"
)

func TestUS14_ASilentCutLosesNothingAndBlocksNobody(t *testing.T) {
	withBothServers(t, func(r *rig.Rig) {
		r.Wire.Down()
		// They all return while the link is down, so none of them waited for it.
		fill(r, "cut", 949)
		r.Devbox.Run("lacode", "notify", "-i", "dialog-error", "cut 950")
		send(r, r.Devbox, "cut", 951, 1000)
		r.Laptop.AwaitLink(false)
		equal(r, "the queue", r.Devbox.Status().Queued, 1000)
		r.Wire.Up()
		arrived(r, r.Devbox, r.Laptop, "cut", 1000)
		r.Laptop.AwaitPopup("cut ")
		popups := r.Laptop.Popups("cut ")
		equal(r, "the number of popups", len(popups), 1)
		equal(r, "the summary", popups[0].Title+"\n"+popups[0].Body,
			"[devbox] 1000 notices, 1 failed\n✗ cut 950\n• cut 1000\n• cut 999\n• cut 998\nAll of them: lacode log")
		r.Await("the old far end to leave", func() bool { return len(r.Devbox.PIDs(farEnd)) == 1 })
	})
}

// steadily sends from "name 1" on, until the function that it returns has said how many there were.
func steadily(r *rig.Rig, name string) (stop func() int) {
	sender := r.Devbox.Start("sh", "-ec", `i=0; until [ -e "stop-$1" ]; do i=$((i+1)); lacode notify "$1 $i"; sleep 0.02; done; echo $i`, "sh", name)
	return func() int {
		r.Devbox.Write("stop-"+name, "")
		count, err := strconv.Atoi(strings.TrimSpace(sender.Result().Stdout))
		r.Must(err)
		return count
	}
}

// awaitTraffic waits until one more notice has come through.
func awaitTraffic(r *rig.Rig) {
	r.T.Helper()
	last := func() string { return r.Laptop.Run("lacode", "log", "--json", "-n", "1") }
	before := last()
	r.Await("another notice", func() bool { return last() != before })
}

func TestAFlappingLinkLosesNothing(t *testing.T) {
	// With a round trip, a cut falls between a notice and its reply.
	rig.Run(t, rig.Options{RTT: 30 * time.Millisecond}, func(r *rig.Rig) {
		r.Install()
		stop := steadily(r, "flap")
		for flap := range 10 {
			awaitTraffic(r)
			if flap%5 != 0 {
				r.Wire.Reset()
				continue
			}
			r.Wire.Down()
			r.Laptop.AwaitLink(false)
			r.Wire.Up()
		}
		arrived(r, r.Devbox, r.Laptop, "flap", stop())
	})
}

func TestThirtyRefusedConnectionsLoseNothing(t *testing.T) {
	rig.Run(t, rig.Options{}, func(r *rig.Rig) {
		r.Install()
		r.Wire.Refuse(30)
		r.Wire.Reset()
		send(r, r.Devbox, "refused", 1, 20)
		r.Await("a cause in the status", func() bool { return strings.Contains(r.Laptop.Status().Hosts[0].Error, "cannot reach devbox") })
		r.Await("the refusals to end", func() bool { return r.Wire.Refusals() == 0 })
		arrived(r, r.Devbox, r.Laptop, "refused", 20)
	})
}

func TestKilledProcessesLoseNothing(t *testing.T) {
	withBothServers(t, func(r *rig.Rig) {
		stop := steadily(r, "kill")
		for range 3 {
			awaitTraffic(r)
			r.Laptop.Signal(nearEnd, syscall.SIGKILL)
			awaitTraffic(r)
			r.Devbox.Signal(farEnd, syscall.SIGKILL)
		}
		arrived(r, r.Devbox, r.Laptop, "kill", stop())

		// Senders are killed at every stage of their short lives. Those that exited 0 must arrive.
		var acknowledged []string
		for i := range 150 {
			title := fmt.Sprintf("racer %03d", i)
			sender := r.Devbox.Start("lacode", "notify", title, strings.Repeat("x", 20_000))
			time.Sleep(time.Duration(i) * 100 * time.Microsecond) // when to kill, not a wait
			_ = sender.Kill()
			if sender.Result().Status == 0 {
				acknowledged = append(acknowledged, title)
			}
		}
		r.Devbox.Run("lacode", "notify", "--wait", "after the racers")
		log := titles(r.Laptop.Log("racer"))
		for i := 1; i < len(log); i++ {
			if log[i-1] >= log[i] {
				r.T.Fatalf("%s came before %s", log[i-1], log[i])
			}
		}
		contains(r, strings.Join(log, ","), acknowledged...)
	})
}

func TestARestartWithAFullAndDamagedOutboxLosesOnlyTheOverflow(t *testing.T) {
	rig.Run(t, rig.Options{}, func(r *rig.Rig) {
		r.Install()
		r.Laptop.Systemctl("stop", unit)
		outbox := fill(r, "full", 10_020)
		equal(r, "the queue", r.Devbox.Status().Queued, 10_000)
		// What a power cut leaves: a stale tally, half an entry, an empty one, and a send that never finished.
		r.Devbox.Sh(`cd "$1"; sed -i 's/"boot":"[^"]*"/"boot":"earlier"/; s/"next":[0-9]*/"next":5/' tally.json
			printf '{"format":1,"queu' >queue/0000000000000003; : >queue/0000000000000004; echo junk >incoming`, outbox)
		r.Laptop.Systemctl("start", unit)
		r.Devbox.AwaitDrained()

		log := titles(r.Laptop.Log("full "))
		equal(r, "the number that arrived", len(log), 10_000)
		for i, title := range log {
			if want := fmt.Sprint("full ", i+21); title != want {
				t.Fatalf("got %q in place of %q", title, want)
			}
		}
		r.Laptop.AwaitPopup("20 older notices were dropped")
		equal(r, "the summaries", len(r.Laptop.Popups("10000 notices")), 1)
		equal(r, "what was set aside", r.Devbox.Run("ls", outbox+"/aside"), "0000000000000003\n0000000000000004\n")
		delivers(r, r.Devbox, "devbox")
	})
}

func TestNoticesOutlastTheNotificationServer(t *testing.T) {
	withBothServers(t, func(r *rig.Rig) {
		// Both a remote's notices and the laptop's own are logged at once, and shown once it is back.
		outlasts := func(name string, mend func()) {
			send(r, r.Devbox, name, 1, 3)
			send(r, r.Laptop.User, name+"-here", 1, 1)
			r.Await("the log", func() bool { return len(r.Laptop.Log(name)) == 4 })
			mend()
			arrived(r, r.Devbox, r.Laptop, name, 3)
			arrived(r, r.Laptop.User, r.Laptop, name+"-here", 1)
			r.Laptop.AwaitPopups(name, 4)
			equal(r, "the number of popups", len(r.Laptop.Popups(name)), 4)
		}
		r.Step("absent", func() {
			r.Laptop.Systemctl("mask", "--runtime", "--now", "dunst")
			outlasts("absent", func() { r.Laptop.Systemctl("unmask", "--runtime", "dunst") })
		})
		r.Step("frozen", func() {
			r.Laptop.Signal("bin/dunst", syscall.SIGSTOP)
			outlasts("frozen", func() { r.Laptop.Signal("bin/dunst", syscall.SIGCONT) })
		})
		r.Step("frozen, and then killed", func() {
			r.Laptop.Signal("bin/dunst", syscall.SIGSTOP)
			r.Devbox.Run("lacode", "notify", "doomed 1")
			r.Devbox.Run("lacode", "notify", "doomed 2")
			r.Await("the log", func() bool { return len(r.Laptop.Log("doomed")) == 2 })
			r.Laptop.Signal("bin/dunst", syscall.SIGKILL)
			r.Await("the next server to have taken both", func() bool {
				return len(slices.DeleteFunc(r.Laptop.Popups("doomed"), func(p rig.Popup) bool { return p.ID == 0 })) == 2
			})
			arrived(r, r.Devbox, r.Laptop, "doomed", 2)
		})
		r.Step("restarted, and the bus too", func() {
			stop := steadily(r, "restart")
			awaitTraffic(r)
			r.Laptop.Systemctl("restart", "dunst")
			awaitTraffic(r)
			r.Laptop.Systemctl("restart", "dbus.service")
			awaitTraffic(r)
			arrived(r, r.Devbox, r.Laptop, "restart", stop())
		})
	})
}

func TestAFloodLeavesTheDesktopUsable(t *testing.T) {
	rig.Run(t, rig.Options{}, func(r *rig.Rig) {
		r.Install()
		asker, prompt, _ := ask(r, "Still usable?")
		fill(r, "flood", 5000)
		r.Laptop.Press(prompt, "Deploy")
		chose(r, asker, "go")
		arrived(r, r.Devbox, r.Laptop, "flood", 5000)
		distinct := map[uint32]bool{}
		for _, popup := range r.Laptop.Popups("flood") {
			distinct[popup.ID] = true
		}
		if len(distinct) > 30 {
			t.Errorf("%d popups", len(distinct))
		}
	})
}

func TestManySendersLaptopsAndHosts(t *testing.T) {
	rig.Run(t, rig.Options{Laptops: []string{"bea"}, Remotes: []string{"web", "db"}}, func(r *rig.Rig) {
		bea := r.LaptopOf("bea")
		r.Step("one laptop with three hosts", func() {
			r.Install("--remote", "webbox", "--remote", "dbbox")
			for _, name := range []string{"dev", "web", "db"} {
				delivers(r, r.User(name), name+"box")
			}
			r.Laptop.Run("lacode", "uninstall", "--remote", "webbox")
			equal(r, "the hosts left", len(r.Laptop.Status().Hosts), 2)
			delivers(r, r.User("db"), "dbbox")
		})
		r.Step("two laptops both get everything, and the first answer wins", func() {
			bea.Run(rig.Binary, "install", "--remote", "devbox")
			asker, popup, _ := ask(r, "Who first?")
			bea.Press(bea.AwaitPopup("Who first?"), "Cancel")
			chose(r, asker, "stop")
			r.Laptop.AwaitClosed(popup)
		})
		r.Step("twenty senders keep each their order", func() {
			var senders []*rig.Process
			for i := range 20 {
				senders = append(senders, startSending(r.Devbox, fmt.Sprint("sender", i), 1, 15))
			}
			for i, sender := range senders {
				equal(r, "a sender", sender.Result(), rig.Result{})
				arrived(r, r.Devbox, r.Laptop, fmt.Sprint("sender", i), 15)
				arrived(r, r.Devbox, bea, fmt.Sprint("sender", i), 15)
			}
		})
		r.Step("one laptop leaves, and the other stays", func() {
			bea.Run("lacode", "uninstall", "--remote", "devbox")
			send(r, r.Devbox, "after", 1, 1)
			arrived(r, r.Devbox, r.Laptop, "after", 1)
		})
		r.Step("a copy of a home is no alias", func() {
			web := r.User("web")
			web.Write(state+"/identity.json", r.Devbox.Read(state+"/identity.json"))
			failsWith(r, install(r, "--remote", "webbox"), "the home on webbox is a copy of the one on devbox")
			web.Run(rig.Binary, "uninstall")
			r.Laptop.Run("lacode", "install", "--remote", "webbox")
			r.Laptop.Run("lacode", "uninstall", "--remote", "webbox")
		})
		r.Step("a second alias is a rename", func() {
			r.Laptop.Run("lacode", "uninstall", "--remote", "dbbox")
			r.Laptop.Write(".ssh/config", r.Laptop.Read(".ssh/config")+"Host dev-box.example\n HostName 127.0.0.1\n Port 2200\n User dev\n")
			contains(r, install(r, "--remote", "dev-box.example").Stdout, "rename devbox to dev-box.example")
			send(r, r.Devbox, "alias", 1, 2)
			arrived(r, r.Devbox, r.Laptop, "alias", 2)
			equal(r, "the host", r.Laptop.Log("alias")[0].Host, "dev-box.example")
			equal(r, "hosts, tunnels and keys", []int{len(r.Laptop.Status().Hosts), len(r.Laptop.PIDs(nearEnd)), strings.Count(r.Laptop.Read(relayKeys), "\n")}, []int{1, 1, 1})
		})
	})
}

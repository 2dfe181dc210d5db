package e2e

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/tests/rig"
)

// onScreen lists the popups with text that dunst has not closed.
func onScreen(r *rig.Rig, text string) []rig.Popup {
	return slices.DeleteFunc(r.Laptop.Popups(text), func(p rig.Popup) bool { return p.Closed })
}

func TestAStoppedOrKilledTunnelLeavesNoDeadOrDoublePopup(t *testing.T) {
	withBothServers(t, func(r *rig.Rig) {
		var askers []*rig.Process
		for i := range 3 {
			asker, _, _ := ask(r, fmt.Sprintf("Open %d?", i))
			askers = append(askers, asker)
		}
		r.Laptop.Systemctl("stop", unit)
		r.Await("the popups to go", func() bool { return len(onScreen(r, "Open ")) == 0 })
		r.Laptop.Systemctl("start", unit)
		r.Laptop.AwaitPopups("Open ", 6)

		// With the link down, no prompt comes again to take its old popup's place.
		r.Wire.Down()
		r.Laptop.Signal(nearEnd, syscall.SIGKILL)
		r.Await("the dead popups to go", func() bool { return len(onScreen(r, "Open ")) == 0 })
		r.Wire.Up()
		r.Laptop.AwaitPopups("Open ", 9)
		equal(r, "the popups", len(onScreen(r, "Open ")), 3)
		for i, asker := range askers {
			r.Laptop.Press(r.Laptop.AwaitPopups(fmt.Sprintf("Open %d?", i), 3), "Deploy")
			chose(r, asker, "go")
		}
		r.Await("the answered popups to go", func() bool { return len(onScreen(r, "Open ")) == 0 })
	})
}

// askUnseen starts a question that no desktop shows yet. Its stderr is in the file of its title's name.
func askUnseen(r *rig.Rig, title string) *rig.Process {
	r.T.Helper()
	before := len(r.Devbox.Status().Waiting)
	asker := r.Devbox.Start("sh", "-c", `exec "$0" notify -A go=Deploy -A stop=Cancel "$1" 2>"/tmp/$1"`, rig.Binary, title)
	r.Await("the prompt to be queued", func() bool { return len(r.Devbox.Status().Waiting) > before })
	return asker
}

func TestAPromptIsNeverLeftWaitingUnseen(t *testing.T) {
	rig.Run(t, rig.Options{}, func(r *rig.Rig) {
		r.Step("asked before the first link", func() {
			asker := askUnseen(r, "Early")
			r.Install()
			r.Laptop.Press(r.Laptop.AwaitPopup("Early"), "Deploy")
			chose(r, asker, "go")
		})
		r.Step("eight that are asked while the link is down", func() {
			r.Laptop.Systemctl("stop", unit)
			var askers []*rig.Process
			var want, got []string
			for i := range 8 {
				askers, want = append(askers, askUnseen(r, fmt.Sprint("Queued ", i))), append(want, fmt.Sprint("[devbox] Queued ", i))
			}
			r.Laptop.Systemctl("start", unit)
			r.Laptop.AwaitPopups("Queued ", 8)
			for _, popup := range r.Laptop.Popups("Queued ") {
				got = append(got, popup.Title)
			}
			equal(r, "the order", got, want)
			// They are answered on the host that asked.
			for i, prompt := range r.Devbox.Status().Waiting {
				contains(r, r.Devbox.Run("lacode", "answer", prompt.ID), fmt.Sprint("Queued ", i))
				r.Devbox.Run("lacode", "answer", prompt.ID, "cancel")
				chose(r, askers[i], "stop")
			}
			settled(r)
			r.Await("the popups to go", func() bool { return len(onScreen(r, "Queued ")) == 0 })
			equal(r, "the late answers", titles(r.Laptop.Log("Your answer")), nil)
		})
		r.Step("the far end runs out of descriptors", func() {
			asker, popup, _ := ask(r, "Starved?")
			far := fmt.Sprint(r.Devbox.PIDs(farEnd)[len(r.Devbox.PIDs(farEnd))-1])
			r.Devbox.Run("prlimit", "--pid", far, "--nofile=0:")
			r.Devbox.Run("lacode", "notify", "starved 1")
			fresh := askUnseen(r, "Meanwhile")
			r.Await("the far end to fail", func() bool { return strings.Contains(r.Laptop.Status().Hosts[0].Error, "too many open files") })
			r.Devbox.Run("prlimit", "--pid", far, "--nofile=1024:")
			r.Laptop.Press(r.Laptop.AwaitPopup("Meanwhile"), "Cancel")
			chose(r, fresh, "stop")
			r.Laptop.Press(popup, "Deploy")
			chose(r, asker, "go")
			arrived(r, r.Devbox, r.Laptop, "starved", 1)
		})
		r.Step("there is no notification server", func() {
			r.Laptop.Systemctl("mask", "--runtime", "--now", "dunst")
			asker := askUnseen(r, "Serverless")
			reportedEverywhere(r, "Serverless", "no notification server")
			contains(r, r.Laptop.Read(r.Laptop.Find(state+"/hosts/*/trouble.log")), "cannot show a prompt", "host=devbox")
			r.Laptop.Systemctl("unmask", "--runtime", "dunst")
			popup := r.Laptop.AwaitPopup("Serverless")
			r.Await("the trouble to clear", func() bool { return !strings.Contains(r.Laptop.Run("lacode", "status"), "no notification") })
			r.Laptop.Press(popup, "Deploy")
			chose(r, asker, "go")
		})
		r.Step("open during the uninstall", func() {
			asker, popup, _ := ask(r, "Uninstalled?")
			r.Laptop.Run("lacode", "uninstall", "--remote", "devbox")
			failsWith(r, asker.Result(), "uninstalled")
			r.Laptop.AwaitClosed(popup)
		})
	})
}

// reportedEverywhere wants the cause for which a prompt has no popup at its asker, and in status and doctor on both machines.
func reportedEverywhere(r *rig.Rig, title, cause string) {
	r.T.Helper()
	r.Await("the asker to be told", func() bool { return strings.Contains(r.Devbox.Read("/tmp/"+title), cause) })
	for _, machine := range []*rig.User{r.Laptop.User, r.Devbox} {
		r.Await(machine.Name+"'s status to say so", func() bool { return strings.Contains(machine.Run("lacode", "status"), cause) })
		contains(r, machine.Try("lacode", "doctor").Stdout, cause)
	}
	contains(r, r.Devbox.Read(r.Devbox.Find(state+"/laptops/*/outbox/trouble.log")), "cannot deliver a prompt", cause)
}

func TestAFullDiskOnTheLaptopIsReportedAndShowsNothingTwice(t *testing.T) {
	rig.Run(t, rig.Options{}, func(r *rig.Rig) {
		dir := r.Laptop.Path(state)
		r.Laptop.MountDisk(state, "1m")
		r.Install()
		r.Laptop.Try("sh", "-c", "cat /dev/zero >"+state+"/filler")
		asker := askUnseen(r, "Crowded")
		r.Devbox.Run("lacode", "notify", "crowded 1")
		contains(r, r.Laptop.AwaitPopup("held up").Body, "disk is full")
		reportedEverywhere(r, "Crowded", "disk is full")
		r.Must(os.Remove(dir + "/filler"))
		r.Laptop.Press(r.Laptop.AwaitPopup("Crowded"), "Deploy")
		chose(r, asker, "go")
		arrived(r, r.Devbox, r.Laptop, "crowded", 1)
		equal(r, "the popups", []int{len(r.Laptop.Popups("crowded 1")), len(r.Laptop.Popups("held up")), len(r.Laptop.Log("Crowded"))}, []int{1, 1, 1})
	})
}

func TestNoServerIsStartedWithoutADisplay(t *testing.T) {
	rig.Run(t, rig.Options{}, func(r *rig.Rig) {
		r.Install()
		for name, display := range map[string]string{"none": "", "stale": ":9"} {
			r.Laptop.Systemctl("stop", "dunst")
			r.Laptop.Systemctl("set-environment", "DISPLAY="+display)
			started := r.Laptop.Systemctl("show", "-P", "ExecMainStartTimestampMonotonic", "dunst")
			r.Devbox.Run("lacode", "notify", name+" 1")
			r.Await("the cause", func() bool { return strings.Contains(r.Laptop.Status().Hosts[0].Error, "no notification server") })
			equal(r, "when dunst last started", r.Laptop.Systemctl("show", "-P", "ExecMainStartTimestampMonotonic", "dunst"), started)
			r.Laptop.Systemctl("set-environment", "DISPLAY=:61")
			r.Laptop.Run("notify-send", "another program")
			arrived(r, r.Devbox, r.Laptop, name, 1)
			r.Await("the cause to clear", func() bool { return r.Laptop.Status().Hosts[0].Error == "" })
		}
	})
}

func TestAStockClientsIdIsAskedAgainForAnotherText(t *testing.T) {
	withBothServers(t, func(r *rig.Rig) {
		askAs := func(title string) *rig.Process {
			cmd := r.Devbox.Command(stockSSH(r, "127.0.0.1", title+"\n\n\n\n"+`lacode/1 {"id":"deploy","choices":[{"key":"y"},{"key":"n"}]}`)...)
			_, err := cmd.StdinPipe()
			r.Must(err)
			return r.Devbox.StartCommand(cmd)
		}
		staging := askAs("Staging?")
		popup := r.Laptop.AwaitPopup("Staging?")
		r.Laptop.Run("lacode", "answer", "deploy")
		r.Laptop.Press(popup, "y")
		contains(r, staging.Result().Stdout, `"choice":"y"`)
		production := askAs("Production?")
		r.Laptop.AwaitPopup("Production?")
		failsWith(r, r.Laptop.Try("lacode", "answer", "deploy", "y"), "another prompt than the one that you read")
		contains(r, r.Laptop.Run("lacode", "answer", "deploy"), "Production?")
		r.Laptop.Run("lacode", "answer", "deploy", "n")
		contains(r, production.Result().Stdout, `"choice":"n"`)
		equal(r, "the log", len(r.Laptop.Log("Production?")), 1)
	}, "--port", "4700")
}

func TestALaptopsSshdMayAllowOneSession(t *testing.T) {
	rig.Run(t, rig.Options{}, func(r *rig.Rig) {
		const config = "/run/rig/laptop_sshd_config"
		r.Must(os.WriteFile(config, []byte("MaxSessions 1\n"+r.Laptop.Read(config)), 0o644))
		pid, err := strconv.Atoi(strings.TrimSpace(r.Laptop.Read("/run/rig/laptop_sshd.pid")))
		r.Must(err)
		r.Must(syscall.Kill(pid, syscall.SIGHUP))
		r.Await("sshd to listen again", func() bool { return strings.Count(r.Laptop.Read("/run/rig/laptop_sshd.log"), "Server listening") == 2 })
		r.Install("--sshd")
		manyPromptsAtOnce(r, 4)
		send(r, r.Devbox, "single", 1, 20)
		arrived(r, r.Devbox, r.Laptop, "single", 20)
	})
}

func TestAHostListsItsLaptopsWithWhenEachWasLastHeard(t *testing.T) {
	rig.Run(t, rig.Options{Laptops: []string{"bea"}}, func(r *rig.Rig) {
		bea := r.LaptopOf("bea")
		r.Install()
		bea.Run(rig.Binary, "install", "--remote", "devbox")
		bea.Systemctl("stop", unit)
		r.Await("one far end to be left", func() bool { return len(r.Devbox.PIDs(farEnd)) == 1 })
		stopped := time.Now()
		heard := map[string]time.Time{}
		r.Await("ada's laptop to be heard again", func() bool {
			for _, laptop := range r.Devbox.Status().Linked {
				heard[laptop.User] = laptop.Heard
			}
			return heard["ada"].After(stopped)
		})
		equal(r, "bea's was heard, but not since", !heard["bea"].IsZero() && !heard["bea"].After(stopped), true)
		contains(r, r.Devbox.Run("lacode", "status"), "bea@", "last heard", "uninstall --laptop")
	})
}

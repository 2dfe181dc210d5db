package e2e

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/lacode-dev/lacode/tests/rig"
)

const watcher = "lacode watch"

func messages(agent *rig.ScriptedAgent) (texts []string) {
	for _, call := range agent.Calls("send") {
		texts = append(texts, call.Data.Text)
	}
	return texts
}

func awaitMessages(r *rig.Rig, agent *rig.ScriptedAgent, count int) {
	r.T.Helper()
	r.Await(fmt.Sprint("message ", count), func() bool { return len(agent.Calls("send")) >= count })
}

func TestTheLaptopListsAndSteersAHostsSessions(t *testing.T) {
	withBothServers(t, func(r *rig.Rig) {
		laptop, agent := r.Laptop, r.Devbox.StartAgent()
		contains(r, laptop.Run("lacode", "ls"), "No sessions")
		equal(r, "an empty bar", laptop.Run("lacode", "ls", "--bar"), "")
		var builds, breaks, asks rig.Session

		r.Step("what needs the user comes first", func() {
			for _, title := range []string{"Works", "Builds", "Breaks", "Asks"} {
				agent.Begin(title)
			}
			agent.Finish("Builds", "# Result\n\nIt builds.\n\n```\nmake\n```")
			agent.Fail("Breaks", "Invalid API key")
			agent.Ask("Asks", "rm -rf build")
			builds, breaks = laptop.AwaitSteerable("Builds", "done"), laptop.AwaitState("Breaks", "failed")
			laptop.AwaitSteerable("Asks", "waiting")
			asks = laptop.AwaitPrompt("Asks")
			var order []string
			for _, s := range laptop.Sessions() {
				order = append(order, s.Title)
			}
			equal(r, "the order", order, []string{"Asks", "Breaks", "Builds", "Works"})
			equal(r, "a finish", builds, rig.Session{
				ID: builds.ID, Since: builds.Since, Host: "devbox", Agent: "opencode", Title: "Builds", Project: "shop", Branch: "main",
				State: "done", Unseen: true, Text: "It builds.", Prompts: []string{}, Can: []string{"send", "stop"},
			})
			for _, u := range []*rig.User{laptop.User, r.Devbox} {
				equal(r, "the bar", u.Run("lacode", "ls", "--bar"), "1 waiting · 1 failed · 1 done · 1 working\n")
				contains(r, u.Run("lacode", "ls"), builds.ID, "done*", "shop (main)", "Builds: It builds.")
				contains(r, u.Run("lacode", "show", asks.ID), "rm -rf build", "lacode answer "+asks.Prompts[0])
			}
			failsWith(r, laptop.Try("lacode", "ls", "--host", "nowhere"), "no host nowhere", "devbox")
			contains(r, laptop.Run("lacode", "__complete", "stop", ""), builds.ID+"\tdone on devbox in shop")
		})

		r.Step("showing a result marks it as seen on both machines", func() {
			contains(r, laptop.Run("lacode", "show", builds.ID[:6]), "# Result", "    make")
			for _, u := range []*rig.User{laptop.User, r.Devbox} {
				u.AwaitSession("a seen result", func(s rig.Session) bool { return s.ID == builds.ID && !s.Unseen })
			}
		})

		r.Step("messages wait for a dialog and a turn, and keep their order", func() {
			want := []string{"first", "-rf two words", "$(reboot)\n\t日本語 'x'"}
			contains(r, laptop.Run("lacode", "send", asks.ID, "--help"), "Usage:")
			contains(r, laptop.Run("lacode", "send", asks.ID, "--", "first"), "number 1")
			contains(r, r.Devbox.Run("lacode", "send", asks.ID, "-rf", "two", "words"), "number 2")
			laptop.Write("message.txt", "\ufeff"+strings.ReplaceAll(want[2], "\n", "\r\n")+"\r\n")
			contains(r, laptop.Sh(`lacode send "$1" - <message.txt`, asks.ID), "number 3")
			equal(r, "the queue", laptop.AwaitState("Asks", "waiting").Queued, 3)
			equal(r, "the calls so far", len(agent.Calls("permit"))+len(agent.Calls("send")), 0)
			laptop.Run("lacode", "answer", asks.Prompts[0][:6], "once")
			laptop.AwaitState("Asks", "working")
			for i := range want {
				agent.Finish("Asks", "Next.")
				awaitMessages(r, agent, i+1)
				laptop.AwaitSession("the next turn", func(s rig.Session) bool { return s.ID == asks.ID && s.State == "working" && s.Queued == 2-i })
			}
			equal(r, "the messages", messages(agent), want)
			failsWith(r, laptop.Try("sh", "-c", `yes | lacode send "$0" -`, asks.ID), "64 KiB")
		})

		r.Step("a stop interrupts in silence", func() {
			contains(r, laptop.Run("lacode", "stop", asks.ID), "Stopped.")
			laptop.AwaitState("Asks", "idle")
			contains(r, laptop.Run("lacode", "stop", asks.ID), "nothing to stop")
			equal(r, "the stops", len(agent.Calls("abort")), 1)
		})

		r.Step("with the link down the board is stale, and nothing is sent", func() {
			laptop.Systemctl("stop", unit)
			agent.Finish("Works", "Meanwhile.")
			stale := laptop.AwaitSession("the last that was heard", func(s rig.Session) bool { return s.Title == "Works" })
			equal(r, "its state", []any{stale.State, stale.Stale}, []any{"working", true})
			contains(r, laptop.Run("lacode", "ls"), "working, stale", "devbox: the link is down")
			contains(r, laptop.Run("lacode", "show", breaks.ID), "Invalid API key")
			failsWith(r, laptop.Try("lacode", "send", builds.ID, "lost"), "nothing was sent")
			laptop.Systemctl("start", unit)
			laptop.AwaitState("Works", "done")
			equal(r, "the messages", len(messages(agent)), 3)
		})

		r.Step("a new watcher notices a death, and only unseen results stay", func() {
			agent.Begin("Dies")
			laptop.AwaitState("Dies", "working")
			r.Devbox.Signal(watcher, syscall.SIGKILL)
			agent.Kill(true)
			dies := laptop.AwaitState("Dies", "failed")
			laptop.AwaitPopup("Cut off: Dies")
			r.Await("the others to go", func() bool { return len(laptop.Sessions()) == 3 })
			failsWith(r, laptop.Try("lacode", "send", dies.ID, "anyone?"), "has ended")
			for _, s := range laptop.Sessions() {
				equal(r, s.Title+" stays", slices.Contains([]string{"Dies", "Works", "Breaks"}, s.Title), true)
				laptop.Run("lacode", "show", s.ID)
			}
			r.Await("an empty board", func() bool { return len(laptop.Sessions()) == 0 })
			r.Await("the watcher to end", func() bool { return len(r.Devbox.PIDs(watcher)) == 0 })
			equal(r, "the reports of the death", len(laptop.Log("Cut off")), 1)
		})
	})
}

func TestAMessageThatMeetsASilentCutArrivesOnce(t *testing.T) {
	rig.Run(t, rig.Options{}, func(r *rig.Rig) {
		r.Install()
		agent := r.Devbox.StartAgent()
		agent.Begin("Cut")
		agent.Finish("Cut", "Ready.")
		id := r.Laptop.AwaitSteerable("Cut", "done").ID
		// The message waits for a frozen far end, which may still take it once the laptop has given up.
		r.Devbox.Signal(farEnd, syscall.SIGSTOP)
		sender := r.Laptop.Start("lacode", "send", id, "only once")
		failsWith(r, sender.Result(), "may or may not have arrived", "will not arrive twice")
		r.Devbox.Signal(farEnd, syscall.SIGCONT)
		r.Laptop.AwaitSession("the link", func(s rig.Session) bool { return !s.Stale })
		r.Laptop.Run("lacode", "send", id, "only once")
		r.Laptop.Run("lacode", "send", id, "the next")
		r.Laptop.AwaitState("Cut", "working")
		agent.Finish("Cut", "One.")
		awaitMessages(r, agent, 2)
		equal(r, "the messages", messages(agent), []string{"only once", "the next"})
	})
}

func TestTheBarFollowsTheLaptopsOwnSessions(t *testing.T) {
	rig.Run(t, rig.Options{}, func(r *rig.Rig) {
		r.Laptop.Run(rig.Binary, "install")
		r.Laptop.Start("sh", "-c", "exec lacode ls --bar -f >bar")
		awaitBar := func(want string) { r.Await(want, func() bool { return r.Laptop.Read("bar") == want }) }
		awaitBar("\n")
		agent := r.Laptop.StartAgent()
		agent.Begin("Here")
		awaitBar("\n1 working\n")
		agent.Finish("Here", "Done here.")
		awaitBar("\n1 working\n1 done\n")
		contains(r, r.Laptop.Run("lacode", "send", r.Laptop.AwaitSteerable("Here", "done").ID, "again"), "Sent.")
		awaitBar("\n1 working\n1 done\n1 working\n")
	})
}

package e2e

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jezek/xgb"
	"github.com/jezek/xgb/xproto"

	"github.com/lacode-dev/lacode/internal/machine"
	"github.com/lacode-dev/lacode/internal/presence"
	"github.com/lacode-dev/lacode/tests/phone"
	"github.com/lacode-dev/lacode/tests/rig"
)

// A phoneRig is a laptop with two hosts, and the ntfy server to which its user's phone listens.
type phoneRig struct {
	*rig.Rig
	ntfy   *phone.Server
	screen *xgb.Conn
	// topics has the topic of each host.
	topics map[string]string
}

// states runs `lacode phone status`, and notes the topics.
func (r *phoneRig) states() map[string]string {
	r.T.Helper()
	var status struct {
		Hosts []struct{ Name, Topic, State string }
	}
	r.Must(json.Unmarshal([]byte(r.Laptop.Run("lacode", "phone", "status", "--json")), &status))
	states := map[string]string{}
	for _, h := range status.Hosts {
		states[h.Name] = h.State
		if h.Topic != "" {
			r.topics[h.Name] = h.Topic
		}
	}
	return states
}

func (r *phoneRig) awaitReady(host string) {
	r.T.Helper()
	r.Await(host+" to have the settings", func() bool { return r.states()[host] == "ready" })
}

func (r *phoneRig) push(host, title string) (found phone.Push) {
	pushes := r.ntfy.Pushes(r.topics[host])
	if i := slices.IndexFunc(pushes, func(p phone.Push) bool { return strings.Contains(p.Title+p.Message, title) }); i >= 0 {
		found = pushes[i]
	}
	return found
}

func (r *phoneRig) awaitPush(host, title string) phone.Push {
	r.T.Helper()
	r.Await("the push of "+title, func() bool { return r.push(host, title).Title != "" })
	return r.push(host, title)
}

// be blanks or wakes the X server's screen, and waits until a host has heard of it.
func (r *phoneRig) be(want presence.State, host *rig.User) {
	r.T.Helper()
	mode := map[presence.State]byte{presence.Locked: xproto.ScreenSaverActive, presence.Present: xproto.ScreenSaverReset}[want]
	r.Must(xproto.ForceScreenSaverChecked(r.screen, mode).Check())
	r.states() // X announces no change, and this makes the tunnels look
	word := presence.Word{Dir: host.Find(state + "/laptops/*")}
	r.Await("the host to hear "+string(want), func() bool { return word.State(time.Now()) == want })
}

func (r *phoneRig) link(verb, host string) {
	r.T.Helper()
	r.Laptop.Systemctl(verb, "lacode-tunnel@"+host+".service")
}

// holds reports whether any file of a user's state has the text.
func holds(u *rig.User, text string) bool {
	return u.Try("grep", "-rqF", "--devices=skip", text, state).Status == 0
}

func TestThePhoneRingsWhenTheLaptopCannot(t *testing.T) {
	phone.Need(t)
	rig.Run(t, rig.Options{Remotes: []string{"web"}}, func(inner *rig.Rig) {
		screen, err := xgb.NewConnDisplay(":61")
		inner.Must(err)
		r := &phoneRig{Rig: inner, ntfy: phone.Start(t, phone.Private()...), screen: screen, topics: map[string]string{}}
		laptop, devbox, web := r.Laptop, r.Devbox, r.User("web")
		r.Install()

		r.Step("setup", func() {
			laptop.Write("token", "\uFEFF"+phone.Token+"\r\n")
			said := laptop.Run("lacode", "phone", "setup", r.ntfy.URL, "--answers", "--token-file", "token")
			r.awaitReady("devbox")
			contains(inner, said, "Who can approve", "devbox: "+r.ntfy.URL+"/"+r.topics["devbox"])
			equal(inner, "the test push", r.push("devbox", "set up").Title, "[devbox] lacode is set up")
			equal(inner, "the mode", devbox.Sh(`stat -c %a `+state+`/laptops/*/phone.json`), "600\n")
			equal(inner, "whether the token is printed", strings.Contains(said+devbox.Run("lacode", "phone", "status"), phone.Token), false)
			failsWith(inner, devbox.Try("lacode", "phone", "off"), "this is a host")
		})
		r.Step("a host that is linked later, through sshd and a tunnel key", func() {
			laptop.Write(".config/lacode/config.json", `{"phone": {"command": ["laptops-own-program"]}}`)
			said := laptop.Run(rig.Binary, "install", "--remote", "webbox", "--sshd", "--tunnel-key")
			r.awaitReady("webbox")
			contains(inner, said, "webbox: "+r.ntfy.URL+"/"+r.topics["webbox"])
			r.awaitPush("webbox", "[webbox] lacode is set up")
			var stored struct{ Seed string }
			r.Must(json.Unmarshal([]byte(laptop.Read(state+"/phone.json")), &stored))
			for text, want := range map[string]bool{r.topics["webbox"]: true, r.topics["devbox"]: false, stored.Seed: false, "laptops-own-program": false} {
				equal(inner, "whether webbox has "+text, holds(web, text), want)
			}
			laptop.Write(".config/lacode/config.json", `{}`)
		})
		r.Step("locked", func() {
			r.be(presence.Locked, devbox)
			contains(inner, devbox.Try("lacode", "doctor").Stdout, "took a test push", "the desktop is locked")
			asker := devbox.Start("lacode", "notify", "-A", "go=Deploy", "-A", "stop=Cancel", "While locked")
			popup := laptop.AwaitPopup("While locked")
			r.ntfy.Press(r.awaitPush("devbox", "While locked").Button("Deploy"))
			equal(inner, "the asker", asker.Result(), rig.Result{Stdout: "go\n"})
			laptop.AwaitClosed(popup)

			laptop.Run("lacode", "notify", "From the laptop itself")
			r.awaitPush(machine.Name(), "From the laptop itself")
		})
		r.Step("the lid shuts while the user is present, with one host muted", func() {
			laptop.Write(".config/lacode/config.json", `{"phone": {"after": "0s"}}`) // so only the mute holds a prompt back
			r.awaitReady("webbox")
			r.Await("webbox to have the mute", func() bool {
				return laptop.Run("lacode", "mute", "--host", "webbox") == "Muted: webbox, until you unmute it\n"
			})
			r.be(presence.Present, devbox)
			r.link("stop", "devbox")
			r.link("stop", "webbox")
			web.Start("lacode", "notify", "-A", "go=Deploy", "While muted")
			r.Await("the muted prompt", func() bool { return len(web.Status().Waiting) == 1 })
			devbox.Run("lacode", "notify", "Lid shut")
			r.awaitPush("devbox", "Lid shut")
			equal(inner, "the muted push", r.push("webbox", "While muted").Title, "")

			contains(inner, laptop.Run("lacode", "unmute"), "webbox has not heard of this")
			r.link("start", "webbox")
			r.awaitPush("webbox", "While muted")
		})
		r.Step("a server that refuses the token shows in doctor", func() {
			r.ntfy.Restart("--auth-file=empty.db", "--auth-default-access=deny-all")
			said := laptop.Try("lacode", "doctor", "webbox")
			equal(inner, "the status", said.Status, 1)
			contains(inner, said.Stdout, "broken   phone", "refuses the token")
		})
		r.Step("off, also on a host that was away", func() {
			r.Await("webbox to confirm", func() bool {
				return strings.Contains(laptop.Run("lacode", "phone", "off"), "off on: webbox, this machine")
			})
			equal(inner, "the states", r.states(), map[string]string{"devbox": "away"})
			equal(inner, "whether devbox still has the token", holds(devbox, phone.Token), true)
			r.link("start", "devbox")
			r.Await("devbox to confirm", func() bool { return len(r.states()) == 0 })
			for _, u := range []*rig.User{laptop.User, devbox, web} {
				equal(inner, "whether "+u.Name+" has the token", holds(u, phone.Token), false)
			}
		})
		r.Step("an uninstall of the laptop silences its hosts", func() {
			r.ntfy.Restart()
			laptop.Run("lacode", "phone", "setup", r.ntfy.URL)
			r.awaitReady("devbox")
			r.awaitReady("webbox")
			stored := filepath.Join(devbox.Find(state+"/laptops/*"), "phone.json")
			contains(inner, devbox.Read(stored), r.ntfy.URL)
			r.link("stop", "webbox")
			contains(inner, laptop.Run("lacode", "uninstall"), "webbox keeps the phone's settings")
			equal(inner, "devbox's settings", devbox.Read(stored), "")
		})
	})
}

//go:build desktops

package desktops

import (
	"fmt"
	"image"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/tests/opencode"
	"github.com/lacode-dev/lacode/tests/rig"
)

func TestOpencodesPromptIsWholeSurvivesTheLockAndIsAnsweredByAClick(t *testing.T) {
	for _, name := range []string{"gnome", "plasma"} {
		for _, g := range []opencode.Generation{1, 2} {
			t.Run(fmt.Sprint(name, "-v", g), func(t *testing.T) {
				on(t, name, g, func(d *desktop) { answerOpencode(d, g) })
			})
		}
	}
}

func answerOpencode(d *desktop, g opencode.Generation) {
	home := opencode.OnDevbox(d.Rig, g, map[string]any{"permission": map[string]any{"bash": "ask"}})
	session := home.ServeOnDevbox(d.Rig).Session(d.T, d.Devbox.Path("shop"), "Fix the build")
	d.rest()
	session.Prompt(opencode.Call(g.Shell("touch allowed && echo the release notes are ready for staging and for production")))
	d.see("touch", "production", "Allow")
	d.lock(true)
	d.seeNo("production")
	d.lock(false)
	allow := d.see("touch", "production", "Allow")
	d.keep(fmt.Sprint("opencode-", g))
	d.clickAt(allow)
	session.Wait()
	d.Devbox.Run("test", "-e", "shop/allowed")
	d.Laptop.AwaitPopup("Done")
	if d.name != "plasma" {
		return
	}

	// The Done has expired by the time of the session's next prompt.
	d.seeNo("Done")
	session.Prompt(opencode.Call(g.Shell("touch rejected")))
	d.typeReply(d.see("rejected", "why"), "use the staging folder")
	if heard := fmt.Sprint(session.Wait().ToolResults()); !strings.Contains(heard, "use the staging folder") {
		d.T.Errorf("the model heard %s", heard)
	}
	d.Devbox.Run("test", "!", "-e", "shop/rejected")

	session.Prompt(opencode.Call(g.Ask(opencode.Question{Text: "Which database?", Options: []string{"Postgres", "SQLite"}})))
	d.typeReply(d.see("database", "Type"), "plain files")
	if reply := session.Wait().Reply(); !strings.Contains(reply, "plain files") {
		d.T.Errorf("the model heard %q", reply)
	}

	d.Laptop.AwaitPopups("Done", 3)
	d.seeNo("Done")
	d.catch(func() { session.Prompt(opencode.Step{Text: "The tests pass."}) })
	d.see("Done")
	d.typeReply(plasmasField, "then publish it")
	d.Await("the model to get the instruction", func() bool { return strings.Contains(fmt.Sprint(home.Model.Requests()), "then publish it") })
}

func (d *desktop) typeReply(button image.Point, text string) {
	d.T.Helper()
	d.pointAt(button)
	before := d.still("")
	d.xdotool("click", "1")
	d.Await("the text field", func() bool { return d.pixels() != before })
	d.xdotool("type", text)
	d.glimpse(strings.Fields(text)[1])
	d.keep("inline-reply")
	d.xdotool("key", "Return")
	d.rest()
}

func TestGNOME(t *testing.T) {
	on(t, "gnome", 1, func(d *desktop) {
		d.clearProof()
		d.Step("typing under the pointer answers nothing", func() {
			asker, popup := d.ask("Typing")
			d.pointAt(d.see("Deploy", "Typing"))
			d.Await("a space to press a button", func() bool {
				d.xdotool("type", "git status")
				return !d.Laptop.Now(popup).Pressed.IsZero()
			})
			d.keep("typing")
			d.xdotool("type", "git st\t\n") // a completion, which reaches the second button
			d.rest()
			d.see("Typing", "Deploy")
			d.equal("the asker has ended", asker.Ended(), false)
			d.clickUntilAnswered(asker, "Typing", "Cancel")
			d.chose(asker, "stop")
		})
		d.Step("twelve lines get no buttons", func() { d.tooLong(strings.Repeat("step\n", 11) + "END") })
		d.Step("a prompt outlasts notices, a click on its text, the lock and the calendar", func() {
			asker, _ := d.ask("Lasting")
			for i := range 5 {
				d.notify(fmt.Sprint("Notice ", i))
			}
			d.notify("-u", "critical", "Failed")
			d.click("Deploy", "Lasting")
			d.see("Lasting", "Deploy")
			d.lock(true)
			d.lock(false)
			d.awaitTurn("Lasting", "Deploy")
			d.clickAt(image.Pt(683, 15))
			d.seeNo("Deploy")
			d.xdotool("key", "Escape")
			d.click("Lasting", "Deploy")
			d.chose(asker, "go")
		})
		d.Step("one that is asked while the screen is locked", func() {
			d.lock(true)
			asker, _ := d.ask("Meanwhile")
			d.lock(false)
			d.awaitTurn("Meanwhile", "Deploy")
			d.click("Meanwhile", "Deploy")
			d.chose(asker, "go")
		})
		d.Step("one that is put away comes back", func() {
			d.Laptop.Write(".config/lacode/config.json", `{"notify": {"remind": "5s"}}`)
			asker, popup := d.ask("Dismissed")
			d.awaitTurn("Dismissed")
			d.pointAt(d.see("Deploy", "Dismissed"))
			d.still("")
			d.clickAt(image.Pt(909, 59))
			d.Laptop.AwaitClosed(popup)
			d.click("Dismissed", "Deploy")
			d.chose(asker, "go")
		})
		d.Step("a third choice is on a second page", func() {
			asker, _ := d.ask("Paged", "-A", "later=Tomorrow")
			d.click("Paged", "Cancel", "More")
			d.clickUntilAnswered(asker, "Paged", "Tomorrow")
			d.chose(asker, "later")
		})
		d.Step("a killed tunnel leaves no dead popup", d.killTunnel)
	})
}

// awaitTurn keeps moving the pointer until the words show, since a notice's banner on GNOME stays until there is input.
func (d *desktop) awaitTurn(words ...string) {
	d.T.Helper()
	d.Await(fmt.Sprint("the turn of ", words), func() bool {
		d.rest()
		_, found := d.find(words...)
		return found
	})
}

// clickUntilAnswered is for a click soon after a press of the first button, which does not count.
func (d *desktop) clickUntilAnswered(asker *rig.Process, words ...string) {
	d.T.Helper()
	d.Await("a click to count", func() bool {
		if at, found := d.find(words...); found && d.readPixels == d.pixels() {
			d.clickAt(at)
			time.Sleep(2 * time.Second) // how long the user pauses, not a wait
		}
		return asker.Ended()
	})
}

// tooLong wants a prompt that the desktop cannot show whole to have no answers on it.
func (d *desktop) tooLong(body string) {
	d.T.Helper()
	asker, popup := d.ask("Overlong", body)
	d.equal("it has a Deploy", slices.Contains(popup.Buttons, "Deploy"), false)
	d.see("Overlong", "answer")
	d.keep("too-long")
	d.Laptop.Run("lacode", "answer", d.Laptop.Status().Waiting[0].ID, "stop")
	d.chose(asker, "stop")
	d.seeNo("Overlong")
}

func (d *desktop) killTunnel() {
	asker, popup := d.ask("Killed")
	d.see("Killed", "Deploy")
	d.Laptop.Signal("bin/lacode tunnel", syscall.SIGKILL)
	d.Laptop.AwaitPopups("Killed", 2)
	// GNOME tells of a close only a sender that is alive. There the old banner, if it stayed, would take the click.
	if d.name != "gnome" {
		d.Laptop.AwaitClosed(popup)
	}
	d.rest()
	d.click("Killed", "Deploy")
	d.chose(asker, "go")
	d.seeNo("Killed")
}

func TestTwentyPromptsAmongFiftyNoticesEachGetTheirTurnOnGNOME(t *testing.T) {
	names := strings.Fields("Apple Birch Cedar Daisy Elder Fern Grape Hazel Orchid Juniper Kale Lemon Maple Nettle Oak Poppy Quince Rose Sage Thyme")
	on(t, "gnome", 1, func(d *desktop) {
		var askers []*rig.Process
		notices := 0
		for i, name := range names {
			askers = append(askers, d.start(name, fmt.Sprintf("prompt %d of 20", i+1)))
			d.Await("the prompt to arrive", func() bool { return len(d.Laptop.Status().Waiting) == i+1 })
			for ; notices < (i+1)*50/len(names); notices++ {
				d.notify(fmt.Sprint("Notice ", notices))
			}
		}
		for i, name := range names {
			label, key := []string{"Deploy", "Cancel"}[i%2], []string{"go", "stop"}[i%2]
			d.awaitTurn(name, label)
			button := d.see(name, label)
			d.keep(fmt.Sprintf("turn-%02d", i+1))
			d.clickAt(button)
			d.chose(askers[i], key)
		}
		d.equal("the notices in the log", len(d.Laptop.Log("Notice ")), 50)
	})
}

func TestPlasma(t *testing.T) {
	on(t, "plasma", 1, func(d *desktop) {
		d.rest()
		d.Step("doctor's notice shows after the install's has expired", func() {
			d.seeNo("works")
			doctor := d.Laptop.Start("lacode", "doctor")
			d.Laptop.AwaitPopups("lacode works", 2)
			d.glimpse("works")
			d.equal("doctor's exit status", doctor.Result().Status, 0)
			d.seeNo("works")
		})
		d.Step("a Done that nobody saw is in the history, with an icon", func() {
			d.notify("-i", "emblem-default", "Finished")
			green := func() string {
				d.root("screenshot", "/run/shot.ppm")
				return d.root("convert", "/run/shot.ppm", "-crop", d.crop(), "-fuzz", "15%", "-fill", "black", "+opaque", "rgb(80,180,0)", "-format", "%[fx:mean>0]", "info:")
			}
			d.Await("a green tick", func() bool { return green() == "1" })
			d.Await("the popup to expire", func() bool { return green() == "0" })
			d.openPlasmasHistory()
			d.see("Finished")
			d.keep("history")
			d.equal("it is in the history", green(), "1")
			d.xdotool("key", "Escape")
			d.seeNo("Finished")
		})
		d.Step("twelve lines get no buttons", func() { d.tooLong(strings.Repeat("step\n", 11) + "END") })
		d.Step("typing under the pointer answers nothing", func() {
			asker, _ := d.ask("Typing")
			d.pointAt(d.see("Typing", "Deploy"))
			d.xdotool("type", "git st\t\n")
			d.click("Typing", "Cancel")
			d.chose(asker, "stop")
		})
		d.Step("prompts among notices get their turns", func() {
			names := []string{"Apple", "Birch", "Cedar", "Daisy"}
			var askers []*rig.Process
			for i, name := range names {
				askers = append(askers, d.Devbox.Start("lacode", "notify", "-A", "go="+name, "-A", "stop=Cancel", "Turn"+fmt.Sprint(i)))
				d.Await("the prompt to arrive", func() bool { return len(d.Laptop.Status().Waiting) == i+1 })
				d.notify(fmt.Sprint("Notice ", i))
			}
			d.see("Apple", "Birch")
			d.keep("turns")
			d.seeNo("Notice") // they move the prompts as they go
			for i, name := range names {
				d.click(name)
				d.chose(askers[i], "go")
				d.still("")
			}
		})
		d.Step("a killed tunnel leaves no dead popup", d.killTunnel)
	})
}

// openPlasmasHistory clicks on the bell, which is the first icon in the tray.
func (d *desktop) openPlasmasHistory() { d.clickAt(image.Pt(1137, 746)) }

func TestMako(t *testing.T) {
	on(t, "sway", 1, func(d *desktop) {
		d.Step("150 characters get no Allow, and the way to answer shows", func() { d.tooLong(strings.Repeat("make deploy ", 12) + "ENV=QA") })
		d.Step("notices do not push a prompt out of sight", func() {
			asker, _ := d.ask("Buried")
			for i := range 8 {
				d.notify(fmt.Sprint("Notice ", i))
			}
			d.see("Buried", "answer")
			d.keep("among-notices")
			open := d.open("Buried")
			d.equal("its popups", len(open), 1)
			d.Laptop.Run("makoctl", "invoke", "-n", fmt.Sprint(open[0].ID), open[0].Keys[0])
			d.chose(asker, "go")
		})
	})
}

package prompts

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/internal/desktopentry"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
)

func TestAllowIsOfferedOnlyBesideTheWholeRequest(t *testing.T) {
	onEach(t, func(w *world) {
		requests := []string{
			"git status", "rm 'two  spaces' <b>&amp;", strings.Repeat("DEPLOY_ENV=PROD ", 10), strings.Repeat("make deploy ", 8) + "END",
			strings.Repeat("x", 400), strings.Repeat("line\n", 11) + "END", strings.Repeat("line\n", 60) + "END", "one\ntwo",
		}
		var allowed []bool
		for i, request := range requests {
			a := w.ask(permission(fmt.Sprint("Request ", i), request))
			p := w.see(a.title)
			seen := strings.Contains(strings.ReplaceAll(p.body, " ⏎ ", "\n"), request)
			if allowed = append(allowed, slices.Contains(p.labels, "Allow")); allowed[i] && !seen {
				w.t.Errorf("Allow stands beside %q", p.body)
			} else if !allowed[i] && !strings.Contains(p.body, "lacode answer ") {
				w.t.Errorf("%q does not say how to read the rest", p.body)
			}
			w.press(a.title, "Reject")
			w.got(a, wire.Answer{Choice: "reject"})
		}
		w.equal([]bool{allowed[0], allowed[1], allowed[6], allowed[7]}, []bool{true, true, false, true})
	})
}

func TestATitleThatIsTheRequestIsShownWhole(t *testing.T) {
	onEach(t, func(w *world) {
		n := permission("Deploy the shop and the blog to staging, then to production?", "")
		n.Heading = false
		a := w.ask(n)
		w.await("the popup", func() bool { return len(w.screen()) == 1 })
		p := w.screen()[0]
		w.equal([]bool{strings.Contains(p.body, a.title), slices.Contains(p.labels, "Allow")}, []bool{true, true})
	}, "GNOME", "mako", "unknown")
}

func TestTheButtonWithTheKeyboardAnswersNothing(t *testing.T) {
	onEach(t, func(w *world) {
		a := w.ask(permission("Typing", "rm -rf src"))
		p := w.see(a.title)
		w.equal(p.labels[:3], []string{"Keep open", "Reject", "Allow"})
		w.invoke(p, p.keys[0])
		if !w.isGNOME() {
			p = w.seeAfter(p, a.title) // this server closes a popup at any press
		}
		w.pressAfterTyping(a, "Reject")
		w.got(a, wire.Answer{Choice: "reject"})
	}, "GNOME", "unknown")
}

// pressAfterTyping presses again if need be, since no answer counts while the user may still be typing.
func (w *world) pressAfterTyping(a *asker, label string) {
	w.t.Helper()
	w.await("a press to count", func() bool {
		w.press(a.title, label)
		ctx, cancel := context.WithTimeout(w.t.Context(), 2*time.Second) // how long the user pauses
		defer cancel()
		_ = wait.Until(ctx, func() bool { return !w.isWaiting(a.title) })
		return !w.isWaiting(a.title)
	})
}

func TestTabAndEnterAfterASpaceAnswerNothing(t *testing.T) {
	onEach(t, func(w *world) {
		a := w.ask(wire.Notice{Title: "Deploy?", Choices: []wire.Choice{{Key: "go"}, {Key: "stop"}}})
		p := w.see(a.title)
		w.do(func() {
			w.emit("ActionInvoked", p.id, p.keys[0])
			w.emit("ActionInvoked", p.id, p.keys[1])
		})
		w.seeAfter(p, a.title) // with the keyboard on no button
		w.pressAfterTyping(a, "stop")
		w.got(a, wire.Answer{Choice: "stop"})
	}, "GNOME")
}

func TestChoicesWithoutRoomAreOnAnotherPage(t *testing.T) {
	onEach(t, func(w *world) {
		a := w.ask(wire.Notice{Title: "Which?", Choices: []wire.Choice{{Key: "a"}, {Key: "b"}, {Key: "c"}}})
		w.equal(w.see(a.title).labels, []string{"More…", "a", "b", ""})
		w.press(a.title, "More…")
		w.pressAfterTyping(a, "c")
		w.got(a, wire.Answer{Choice: "c"})
	}, "GNOME")
}

func TestAPromptOutlastsNoticesAnEvictionAndTheLock(t *testing.T) {
	onEach(t, func(w *world) {
		a := w.ask(permission("Lasting", "make"))
		for i := range 6 {
			w.notice(wire.Notice{Title: fmt.Sprint("Notice ", i)})
		}
		var p popup
		w.await("an eviction", func() (evicted bool) {
			p = w.see(a.title)
			w.do(func() {
				evicted = w.index(p.id) >= 0
				w.close(p.id, expired)
			})
			return evicted
		})
		again := w.seeAfter(p, a.title)
		if again.keys[1] == p.keys[1] || again.hints["suppress-sound"].Value() != true {
			w.t.Errorf("the second showing has the first one's keys, or its sound: %+v", again)
		}
		w.lock(true)
		w.lock(false)
		w.see(a.title)
		w.must(w.inbox.Answer(w.t.Context(), w.inbox.Waiting()[0], "Allow"))
		w.got(a, wire.Answer{Choice: "once"})
		w.await("the popup to go", func() bool { return len(titled(w.screen(), a.title)) == 0 })
	})
}

func TestGNOMEsPromptReturnsAfterAClickOnItsTextAndAfterTheCalendar(t *testing.T) {
	onEach(t, func(w *world) {
		a := w.ask(permission("Lasting", "make"))
		p := w.see(a.title)
		w.notice(wire.Notice{Title: "Failed", Urgency: wire.Critical}) // it must not get the banner in between
		w.invoke(p, "default")
		w.seeAfter(p, a.title)
		w.openCalendar()
		w.press(a.title, "Allow")
		w.got(a, wire.Answer{Choice: "once"})
	}, "GNOME")
}

func TestTwentyPromptsAmongFiftyNoticesGetTheirTurnsInOrder(t *testing.T) {
	onEach(t, func(w *world) {
		var askers []*asker
		for i := range 20 {
			askers = append(askers, w.ask(permission(fmt.Sprint("Prompt ", i), "make")))
			for range 2 + i%2 {
				w.must(w.outbox.Sender().Send(w.t.Context(), wire.Notice{Title: "Notice"}))
			}
		}
		w.await("the notices", func() bool { return w.outbox.Len() == len(askers) })
		var turns, want []string
		for _, a := range askers {
			w.press(a.title, "Allow")
			w.got(a, wire.Answer{Choice: "once"})
			want = append(want, "[box] "+a.title)
		}
		for _, p := range w.calls() {
			if p.timeout == 0 && !slices.Contains(turns, p.title) {
				turns = append(turns, p.title)
			}
		}
		w.equal(turns, want)
	}, "GNOME", "Plasma")
}

func TestAPromptThatIsPutAwayYieldsItsTurnAndComesBack(t *testing.T) {
	onEach(t, func(w *world) {
		w.remind = 3 * time.Second
		first, second := w.ask(permission("First", "make")), w.ask(permission("Second", "make"))
		p := w.see(first.title)
		w.do(func() { w.close(p.id, dismissed) })
		w.press(second.title, "Reject")
		w.got(second, wire.Answer{Choice: "reject"})
		w.press(first.title, "Allow")
		w.got(first, wire.Answer{Choice: "once"})
	}, "GNOME", "dunst")
}

func TestWithoutAReminderItStaysAwayAlsoAfterAReconnect(t *testing.T) {
	onEach(t, func(w *world) {
		first, second := w.ask(permission("First", "make")), w.ask(permission("Second", "make"))
		p := w.see(first.title)
		w.do(func() { w.close(p.id, dismissed) })
		p = w.see(second.title)
		w.cut(false)
		w.seeAfter(p, second.title)
		w.await("both sessions", func() bool { return w.isWaiting(first.title) })
		w.press(second.title, "Reject")
		third := w.ask(permission("Third", "make"))
		w.see(third.title) // the first would be ahead of it
		w.equal(len(titled(w.calls(), first.title)), 1)
	}, "GNOME")
}

func TestPlasmaShowsWhatFollowsAnExpiredPopupAndKeepsItInItsHistory(t *testing.T) {
	onEach(t, func(w *world) {
		w.notice(wire.Notice{Title: "Done", Group: "session", Icon: wire.IconDone})
		done := w.see("Done")
		w.equal([]any{done.icon, done.hints["desktop-entry"].Value()}, []any{"dialog-positive", desktopentry.ID})
		w.expireNotices()
		w.notice(wire.Notice{Title: "Failed", Group: "session"})
		w.see("Failed")
		w.expireNotices()
		prompt := permission("Asked", "make")
		prompt.Group = "session"
		w.see(w.ask(prompt).title)
	}, "Plasma")
}

// GNOME 46 would destroy the notices of an app that it recognises when their sender leaves the bus.
func TestOnlyPlasmaIsToldOfTheDesktopEntry(t *testing.T) {
	onEach(t, func(w *world) {
		w.notice(wire.Notice{Title: "Done"})
		p := w.see("Done")
		w.equal([]bool{p.hints["desktop-entry"].Value() == nil, p.app == desktopentry.ID}, []bool{true, false})
	}, "GNOME 48", "unknown")
}

func TestPlasmasTextFieldTakesAReasonOrAnAnswer(t *testing.T) {
	onEach(t, func(w *world) {
		refused := w.ask(permission("Refused", "make"))
		w.reply(w.see(refused.title), "use staging")
		w.got(refused, wire.Answer{Choice: "reject", Reason: "use staging"})

		asked := w.ask(wire.Notice{Title: "Which?", FreeText: true, Choices: []wire.Choice{{Key: "1", Label: "Yes"}, {Key: "2", Label: "No"}}})
		p := w.see(asked.title)
		w.reply(p, "3")
		p = w.seeAfter(p, asked.title)
		w.equal([]bool{strings.Contains(p.title, "Answer again"), strings.Contains(p.body, "not one of the choices")}, []bool{true, true})
		w.reply(p, "only on Fridays")
		w.got(asked, wire.Answer{Choice: "only on Fridays"})

		// A text that was cut takes no typed answer, which could be a yes.
		long := w.ask(wire.Notice{Title: "Long?", Body: strings.Repeat("word ", 200), FreeText: true})
		w.equal(w.see(long.title).keys, []string(nil))
		// Nor does a question that its host keeps off the screen.
		withheld := w.ask(wire.Notice{Kind: wire.KindQuestion, Title: "Question", FreeText: true})
		w.equal(w.see(withheld.title).keys, []string(nil))
	}, "Plasma")
}

func TestAnIdThatIsUsedAgainIsAskedAgain(t *testing.T) {
	onEach(t, func(w *world) {
		for i, request := range []string{"staging", "production", "production"} {
			n := permission(request, "deploy")
			n.ID = "deploy"
			a := w.askAsStockClient("box", n)
			w.press(request, []string{"Allow", "Reject"}[i%2])
			w.got(a, wire.Answer{Choice: []string{"once", "reject"}[i%2]})
		}
	}, "dunst")
}

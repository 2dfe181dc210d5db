package receiver

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/fit"
	"github.com/lacode-dev/lacode/internal/macpopup"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
)

// macPromptLife is how long one showing lasts. A Mac may move a popup out of sight with no signal.
const macPromptLife = 10 * time.Minute

// macProfile returns the limits assumed for a Mac, which are not measured. It is the strict
// profile, narrowed to the least that a Mac's popup is said to show.
func macProfile() profile {
	p := strictProfile()
	p.title, p.body = fit.Box{Width: 1700, Lines: 1, Font: fit.AnyFont}, fit.Box{Width: 1700, Lines: 2, Font: fit.AnyFont}
	// All of alerter's processes pose as one app, and tell their popups apart only by an address in memory.
	// With one prompt at a time, no press can be taken for another prompt's.
	p.hiddenButtons, p.seats = false, 1
	return p
}

// Hold implements Desktop. A popup whose text or labels might be cut has no buttons.
func (m *Mac) Hold(ctx context.Context, p Popup, shown func(error), pressed func(button int)) {
	holdOn(ctx, m, p, shown, pressed)
}

func (m *Mac) holdPrompt(ctx context.Context, prompt *heldPrompt) outcome {
	return m.prompts.hold(ctx, prompt, m.showOnce)
}

// showOnce shows a prompt with alerter, or else as a banner, and returns how that showing ended.
func (m *Mac) showOnce(ctx context.Context, prompt *heldPrompt) (outcome, error) {
	if m.alerter.Check(ctx) == nil {
		if _, err := prompt.takeSeat(ctx, macProfile(), macpopup.Remove); err != nil || ctx.Err() != nil {
			return ended, err
		}
		if result, err := m.showAlert(ctx, prompt); err == nil {
			return result, nil
		}
	}
	// A banner has no buttons, so it needs no seat.
	prompt.leaveSeat()
	if err := showBanner(ctx, prompt.text.pointingToTerminal()); err != nil {
		return ended, err
	}
	prompt.markShown()
	wait.Sleep(ctx, macPromptLife)
	return showAgain, nil
}

func (m *Mac) showAlert(ctx context.Context, prompt *heldPrompt) (outcome, error) {
	popup, buttons := prompt.text.forAlerter()
	options := macpopup.Options{Replaces: prompt.text.Replaces, Timeout: macPromptLife}
	for _, b := range buttons {
		options.Buttons = append(options.Buttons, b.label)
	}
	alert, err := m.startAlert(ctx, popup, options)
	if err != nil {
		return ended, err
	}
	prompt.notePopup(alert.Group)
	defer prompt.notePopup("")
	prompt.markShown()
	select {
	case <-alert.Done:
	case <-ctx.Done():
		alert.Withdraw()
		return ended, nil
	}
	if alert.Err != nil {
		macpopup.Remove(alert.Group)
		return ended, alert.Err
	}
	return prompt.afterAlert(ctx, alert.Ending, buttons), nil
}

// afterAlert acts on the end of a popup. Only the press of an answer's own button answers.
func (p *heldPrompt) afterAlert(ctx context.Context, end macpopup.Ending, buttons []button) outcome {
	switch {
	case end.Cause == macpopup.Closed:
		return dismissed
	case end.Cause == macpopup.Unclear:
		return evicted
	case end.Cause == macpopup.Clicked && p.click != nil:
		p.click()
	case end.Cause == macpopup.Pressed && buttons[end.Button].effect == giveAnswer:
		err := p.answer(wire.Answer{Choice: buttons[end.Button].choice})
		if err == nil {
			return answered
		}
		p.text.noteUnusedAnswer(err.Error())
	}
	// The second half of a double click must not land on the next popup.
	wait.Sleep(ctx, handOverPause)
	return showAgain
}

// forAlerter returns the popup and buttons for alerter. There is a button that grants only if all
// of the request is sure to show.
func (t promptText) forAlerter() (macpopup.Popup, []button) {
	p := macProfile()
	fitted := p.layOut(t)
	buttons := macButtons(p.offered(t.choices, fitted.whole))
	// The first button answers nothing, so every choice has a button only if there is one more
	// button than choices.
	if !fitted.whole || len(buttons) != 1+len(t.choices) {
		return t.pointingToTerminal(), buttons
	}
	return macpopup.Popup{Title: fitted.title, Body: fitted.body, Sound: t.Sound != ""}, buttons
}

// pointingToTerminal returns a popup that shows the command to answer with. It grants nothing, so
// macOS may cut its text.
func (t promptText) pointingToTerminal() macpopup.Popup {
	lines := []string{wire.Cut(t.Body, maxPopupBody), t.setback, t.place, t.age}
	return macpopup.Popup{
		Title: t.prefix + wire.Cut(t.Title, maxPopupTitle), Subtitle: t.command,
		Body: otherDesktopProfile().join(lines), Sound: t.Sound != "",
	}
}

// macButtons returns the buttons for choices, which must have the refusals first. alerter
// identifies a press by its label, so if two labels read the same, only the refusals are kept.
// alerter reports a press that it cannot identify as one of the first button, so that button
// answers nothing.
func macButtons(choices []wire.Choice) []button {
	buttons := []button{{label: "Keep open", effect: keepOpen}}
	refusalsEnd, ambiguous := len(buttons), false
	for _, choice := range choices {
		label := macpopup.Label(choice.Label)
		if label == "" || slices.ContainsFunc(buttons, func(b button) bool { return strings.EqualFold(b.label, label) }) {
			ambiguous = true
			continue
		}
		buttons = append(buttons, button{label: label, choice: choice.Key})
		if choice.Refuses {
			refusalsEnd = len(buttons)
		}
	}
	if ambiguous {
		buttons = buttons[:refusalsEnd]
	}
	if len(buttons) == 1 {
		return nil
	}
	return buttons
}

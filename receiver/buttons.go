package receiver

import (
	"slices"

	"github.com/lacode-dev/lacode/internal/fit"
	"github.com/lacode-dev/lacode/internal/wire"
)

const (
	// maxButtons is what GNOME draws. A prompt with more choices is answered in the terminal.
	maxButtons = 3
	// maxLabel is the width of the widest label, which Plasma's popup just holds.
	maxLabel fit.Width = 2100
	// buttonPadding is the room that a button takes besides its label.
	buttonPadding fit.Width = 200
)

// An effect is what a button does.
type effect int

const (
	giveAnswer effect = iota
	// keepOpen does nothing. Its button takes the keyboard focus, so that no answer has it.
	keepOpen
	// turnPage shows the choices that had no room.
	turnPage
	putAway
	// typeAnswer opens a text field, for the user's own words or for the reason of a refusal.
	typeAnswer
)

type button struct {
	label  string
	effect effect
	// choice is the key that giveAnswer sends, or that typeAnswer sends with a reason.
	choice string
}

// buttons returns the buttons for one showing of a prompt. whole says whether all of the request
// shows, and page counts the presses of turnPage so far.
func (p profile) buttons(text promptText, whole bool, page int) []button {
	if p.noButtons {
		return nil
	}
	choices := p.offered(text.choices, whole)
	var buttons []button
	for _, choice := range choices {
		buttons = append(buttons, button{label: choice.Label, choice: choice.Key})
	}
	refusal := slices.IndexFunc(choices, func(c wire.Choice) bool { return c.Refuses && c.TakesReason })
	switch {
	case p.focusesButton:
		return p.guarded(buttons, page)
	case p.inlineReply && text.freeText && whole:
		return append(buttons, button{label: "Type an answer", effect: typeAnswer})
	case p.inlineReply && refusal >= 0:
		return append(buttons, button{label: "Say why not", effect: typeAnswer, choice: choices[refusal].Key})
	case len(buttons) == 1:
		// dunst treats its default gesture as a press if there is only one button, so add a second.
		return append(buttons, button{label: "Not now", effect: putAway})
	}
	return buttons
}

// offered returns the choices that get a button. Nobody approves what they did
// not see, so with a cut text or a cut label only the refusals are left.
func (p profile) offered(choices []wire.Choice, whole bool) []wire.Choice {
	tooWide := func(c wire.Choice) bool { return fit.Box{}.Measure(c.Label) > maxLabel }
	onlyRefusals := !whole || slices.ContainsFunc(choices, tooWide)
	choices = slices.DeleteFunc(slices.Clone(choices), func(c wire.Choice) bool { return onlyRefusals && !c.Refuses || tooWide(c) })
	if !p.focusesButton {
		return choices
	}
	// Put the refusals first. Tab, as typed for a shell's completion, moves the focus to the second
	// button, which should grant nothing either.
	refusals := slices.DeleteFunc(slices.Clone(choices), func(c wire.Choice) bool { return !c.Refuses })
	return append(refusals, slices.DeleteFunc(choices, func(c wire.Choice) bool { return c.Refuses })...)
}

// guarded returns a button that answers nothing, followed by the answers. If they do not fit in one
// row, it returns one page of them, and the first button turns the page.
func (p profile) guarded(answers []button, page int) []button {
	if len(answers) == 0 {
		return nil
	}
	first := button{label: "Keep open", effect: keepOpen}
	if p.holdsRow(first, answers) {
		return append([]button{first}, answers...)
	}
	first = button{label: "More…", effect: turnPage}
	var pages [][]button
	for len(answers) > 0 {
		count := len(answers)
		for count > 1 && !p.holdsRow(first, answers[:count]) {
			count--
		}
		pages, answers = append(pages, answers[:count]), answers[count:]
	}
	if len(pages) == 1 {
		first = button{label: "Keep", effect: keepOpen}
	}
	return append([]button{first}, pages[page%len(pages)]...)
}

// holdsRow reports whether the buttons fit in one row of the server's popup.
func (p profile) holdsRow(first button, others []button) bool {
	width := fit.Box{}.Measure(first.label) + buttonPadding
	for _, b := range others {
		width += fit.Box{}.Measure(b.label) + buttonPadding
	}
	return len(others) < maxButtons && width <= p.buttonRow
}

package pi

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lacode-dev/lacode/internal/session/approval"
	"github.com/lacode-dev/lacode/internal/wire"
)

const (
	// maxButtons is the most choices that get buttons, and maxOptions the most that are offered at all.
	maxButtons, maxOptions = 3, 20
	maxLabel               = 120
)

// A dialog is an extension's confirmation, or its list of options of which one may grant something.
type dialog struct {
	Text string
	// Options is empty for a confirmation.
	Options []approval.Option
	// Calls are the tool calls that are under way. Nothing says which of them the dialog guards, if any.
	Calls []toolCall
}

func dialogNotice(data json.RawMessage) wire.Notice {
	var d dialog
	if err := json.Unmarshal(data, &d); err != nil || len(d.Options) > maxOptions {
		return approval.Form{{Text: d.Text}}.Announcement("Permission")
	}
	n := approval.Confirmation{Text: d.whole()}.Notice("Permission")
	if len(d.Options) > 0 {
		n.Choices = d.choices(n.Choices)
	}
	return n
}

// whole is the dialog's text and its options, followed by each call that the text does not already say.
func (d dialog) whole() string {
	// Guards like to open with this sign. Its invisible second half would keep every button off the popup.
	text := d.Text
	if rest, hasSign := strings.CutPrefix(text, "⚠\ufe0f"); hasSign {
		text = "⚠" + rest
	}
	for i, o := range d.Options {
		text += "\n" + strings.TrimSuffix(fmt.Sprintf("%d) %s: %s", i+1, o.Label, o.Description), ": ")
	}
	said := text
	for _, c := range d.Calls {
		if !c.saidBy(said) {
			text += "\nUnder way: " + approval.Request{Type: c.Tool, Calls: []approval.Call{c.call()}}.Text()
		}
	}
	return text
}

// saidBy reports whether text already shows the whole call: every field of its
// input is a string that text contains.
func (c toolCall) saidBy(text string) bool {
	fields := approval.Fields(c.Input)
	return len(fields) > 0 && !slices.ContainsFunc(fields, func(f approval.Field) bool {
		value, isString := f.Text()
		return !isString || !strings.Contains(text, value)
	})
}

// choices puts the options in place of a confirmation's yes. Any of them may grant,
// whatever its label, so each is offered only where that yes would be.
func (d dialog) choices(ofConfirmation []wire.Choice) (choices []wire.Choice) {
	cancel := wire.Choice{Key: approval.Reject, Label: "Cancel", Refuses: true}
	yes := slices.IndexFunc(ofConfirmation, func(c wire.Choice) bool { return c.Key == approval.Yes })
	if yes < 0 {
		return []wire.Choice{cancel}
	}
	hidden := ofConfirmation[yes].Hidden || len(d.Options) > maxButtons
	for i, o := range d.Options {
		choices = append(choices, wire.Choice{Key: strconv.Itoa(i + 1), Label: wire.Cut(wire.CleanLine(o.Label), maxLabel), Hidden: hidden})
	}
	cancel.Hidden = !hidden && len(d.Options) == maxButtons
	return append(choices, cancel)
}

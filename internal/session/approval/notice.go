package approval

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/lacode-dev/lacode/internal/wire"
)

// The keys of a permission's choices.
const Once, Always, Reject = "once", "always", "reject"

const (
	// maxOnPopup is the most characters that a button may approve, not counting up to maxType of the type.
	// A newer laptop also checks what its desktop can show, but 0.1.0 relies on this.
	maxOnPopup, maxType = 160, 24
	// maxDetail bounds each long text of a prompt. Escaping can double it, and a payload holds 64 KiB.
	maxDetail = 24 << 10
	maxScope  = 1000
)

// Notice builds the prompt for r. waiting is the number of requests that a refusal would reject.
func (r Request) Notice(title string, waiting int) wire.Notice {
	text := r.Text()
	printed, escaped := revealed(text)
	n := wire.Notice{Kind: wire.KindPermission, Icon: wire.IconWarning, Title: title, Heading: true, Body: wire.CleanLine(text)}
	onPopup := !escaped
	limit := maxOnPopup + min(maxType, utf8.RuneCountInString(r.Type+": "))
	if characters := []rune(n.Body); len(characters) > limit {
		n.Body, onPopup = string(characters[:limit])+"…", false
	}

	var detail []string
	switch {
	case escaped:
		detail = append(detail, "The request, with each unusual character as <U+CODE>:\n"+shorten(printed, maxDetail))
	case !onPopup:
		detail = append(detail, "The request:\n"+shorten(printed, maxDetail))
	}
	if edit := r.edit(); edit != "" && len(printed) < maxDetail/8 {
		detail = append(detail, shorten(wire.Clean(edit), maxDetail))
	}
	switch {
	case len(r.Calls) == 0:
		detail = append(detail, "lacode cannot see all that this would do, so it can be allowed only in the agent itself.")
	// Not even `lacode answer` approves a request that it cannot print.
	case len(printed) <= maxDetail:
		n.Choices = append(n.Choices, wire.Choice{Key: Once, Label: "Allow once", Hidden: !onPopup})
		if scope, _ := revealed(word(r.Type) + " for: " + words(r.Always)); len(r.Always) > 0 && len(scope) <= maxScope {
			detail = append(detail, "Always would allow "+scope)
			n.Choices = append(n.Choices, wire.Choice{Key: Always, Label: "Always", Hidden: true})
		}
	}
	refusal := wire.Choice{Key: Reject, Label: "Reject", Refuses: true, TakesReason: true}
	if waiting > 1 {
		refusal.Label = fmt.Sprintf("Reject all %d", waiting)
	}
	n.Choices, n.Detail = append(n.Choices, refusal), strings.Join(detail, "\n\n")
	return n
}

// edit is the content that the text leaves out: the diff, or else the input of a call that edits.
func (r Request) edit() string {
	if r.Diff == "" && len(r.Calls) == 1 && len(r.Calls[0].Changes) > 0 {
		return string(r.Calls[0].Input)
	}
	return r.Diff
}

// revealed writes out each character that a desktop would replace, draw as a plain space or not draw at all.
func revealed(text string) (printed string, escaped bool) {
	var out strings.Builder
	for _, r := range text {
		ordinary := unicode.IsPrint(r) && r != utf8.RuneError && r != '⏎' && r != blankBraille &&
			!unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
		if ordinary || r == '\n' || r == '\t' {
			out.WriteRune(r)
			continue
		}
		fmt.Fprintf(&out, "<%U>", r)
		escaped = true
	}
	return out.String(), escaped
}

const blankBraille = '\u2800'

func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return wire.Cut(text, limit) + "\n(The rest is too long to send. Read it in the agent itself.)"
}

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

// A showing is the text of a request, as a popup and a terminal get it.
type showing struct {
	// body is for the popup, and onPopup says that it is the whole text as it is.
	body    string
	onPopup bool
	// printed is the text for a terminal, and detail has it if the popup does not.
	printed string
	detail  []string
}

// show prepares a text, of which a popup takes limit characters.
func show(text string, limit int) showing {
	printed, escaped := revealed(text)
	s := showing{body: wire.CleanLine(text), onPopup: !escaped, printed: printed}
	if characters := []rune(s.body); len(characters) > limit {
		s.body, s.onPopup = string(characters[:limit])+"…", false
	}
	switch {
	case escaped:
		s.detail = []string{"The request, with each unusual character as <U+CODE>:\n" + shorten(printed, maxDetail)}
	case !s.onPopup:
		s.detail = []string{"The request:\n" + shorten(printed, maxDetail)}
	}
	return s
}

// grant returns a choice that approves the request. The choice is hidden from a popup that cannot
// show the whole text, and left out if even `lacode answer` cannot print it.
func (s showing) grant(key, label string) []wire.Choice {
	if len(s.printed) > maxDetail {
		return nil
	}
	return []wire.Choice{{Key: key, Label: label, Hidden: !s.onPopup}}
}

func (s showing) notice(title string, choices []wire.Choice) wire.Notice {
	return wire.Notice{
		Kind: wire.KindPermission, Icon: wire.IconWarning, Title: title, Heading: true,
		Body: s.body, Detail: strings.Join(s.detail, "\n\n"), Choices: choices,
	}
}

// Notice builds the prompt for r. waiting is the number of requests that a refusal would reject.
func (r Request) Notice(title string, waiting int) wire.Notice {
	s := show(r.Text(), maxOnPopup+min(maxType, utf8.RuneCountInString(r.Type+": ")))
	if edit := r.edit(); edit != "" && len(s.printed) < maxDetail/8 {
		s.detail = append(s.detail, shorten(wire.Clean(edit), maxDetail))
	}
	choices := s.grant(Once, "Allow once")
	if len(r.Calls) == 0 {
		choices = nil
		s.detail = append(s.detail, "lacode cannot see all that this would do, so it can be allowed only in the agent itself.")
	}
	if scope, _ := revealed(r.scope()); choices != nil && scope != "" && len(scope) <= maxScope {
		s.detail = append(s.detail, "Always would allow "+scope)
		choices = append(choices, wire.Choice{Key: Always, Label: "Always", Hidden: true})
	}
	refusal := wire.Choice{Key: Reject, Label: "Reject", Refuses: true, TakesReason: !r.NoReason}
	if waiting > 1 {
		refusal.Label = fmt.Sprintf("Reject all %d", waiting)
	}
	return s.notice(title, append(choices, refusal))
}

// scope says what "always" would allow. It is empty where the agent has no such choice.
func (r Request) scope() string {
	if r.Scope != "" || len(r.Always) == 0 {
		return r.Scope
	}
	return word(r.Type) + " for: " + words(r.Always)
}

// edit returns the content that the text leaves out: the diff, or else the input of a call that
// edits.
func (r Request) edit() string {
	if r.Diff == "" && len(r.Calls) == 1 && len(r.Calls[0].Changes) > 0 {
		return string(r.Calls[0].Input)
	}
	return r.Diff
}

// revealed spells out, as <U+CODE>, each character that a desktop would replace, draw as a plain
// space or not draw at all. It reports whether there was one.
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

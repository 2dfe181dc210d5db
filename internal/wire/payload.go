package wire

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	// MaxPayload is the size of the largest payload, in bytes.
	MaxPayload = 64 << 10
	// MaxMembers is the most notices that one summary may bring.
	MaxMembers = 10_000
	// MaxChoices is the most choices that one prompt may offer.
	MaxChoices = 64
	// MaxSetback is the size of the longest Notice.Setback, in bytes.
	MaxSetback = 300
	// Probe asks whether a receiver is listening. A shell takes it for a comment.
	Probe = "#lacode-probe"
	// DesktopProbe asks whether a popup could be shown. 0.1.0 would show it as
	// text, so it is sent only to a receiver that has replied UntilDesktop.
	DesktopProbe = Probe + " desktop"

	tag     = "lacode/1 "
	maxName = 64
)

// ErrTooLarge refuses a notice whose payload would pass MaxPayload.
var ErrTooLarge = errors.New("a notice can hold at most 64 KiB; send less, such as the last lines")

// Encode cleans a notice and turns it into a payload.
func Encode(n Notice) (string, error) {
	if len(n.Choices) > MaxChoices {
		return "", fmt.Errorf("a prompt can offer at most %d choices", MaxChoices)
	}
	if len(n.Questions) > MaxChoices || slices.ContainsFunc(n.Questions, func(q Question) bool { return len(q.Choices) > MaxChoices }) {
		return "", fmt.Errorf("a form can hold at most %d questions, with %[1]d choices each", MaxChoices)
	}
	n, _ = n.cleaned()
	line, _, multiline := strings.Cut(n.Body, "\n")
	if multiline {
		line = Cut(line, 200) // only for receivers that read four lines
	} else {
		n.Body = ""
	}
	payload := strings.Join([]string{n.Title, line, n.Urgency, n.Icon, tagged(n)}, "\n")
	if len(payload) > MaxPayload {
		return "", ErrTooLarge
	}
	return payload, nil
}

// Check lists the values that Encode would replace.
func Check(n Notice) []string {
	_, replaced := n.cleaned()
	return replaced
}

// Decode makes a clean notice of any payload, and lists what it had to replace.
func Decode(payload string) (n Notice, replaced []string) {
	lines := strings.Split(strings.ReplaceAll(payload, "\r\n", "\n"), "\n")
	lines = append(lines, "", "", "", "")
	if extension, ok := strings.CutPrefix(lines[4], tag); ok {
		if err := json.Unmarshal([]byte(extension), &n); err != nil {
			n, replaced = Notice{}, []string{"unreadable fifth line"}
		}
	}
	n.Title, n.Urgency, n.Icon = lines[0], lines[2], lines[3]
	if n.Body == "" {
		n.Body = lines[1]
	}
	n, more := n.cleaned()
	return n, append(replaced, more...)
}

// tagged writes a value as a `lacode/1 {json}` line, without the line end.
func tagged(value any) string {
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // this package's types always encode
	return tag + strings.TrimSuffix(line.String(), "\n")
}

func (n Notice) cleaned() (clean Notice, replaced []string) {
	listed := func(field, value string, list []string, fallback string) string {
		word := strings.ToLower(strings.TrimSpace(value))
		if slices.Contains(list, word) {
			return word
		}
		if word != "" {
			replaced = append(replaced, fmt.Sprintf("unknown %s: %s", field, Cut(CleanLine(value), 200)))
		}
		return fallback
	}
	n.Urgency = listed("urgency", n.Urgency, Urgencies(), Normal)
	n.Icon = listed("icon", n.Icon, Icons(), IconTerminal)
	n.Settled = listed("settlement", n.Settled, []string{Taken, Withdrawn}, "")
	n.Outcome.Where = listed("place of an answer", n.Outcome.Where, []string{OnHost, OnOtherLaptop, OnPhone}, "")
	n.Outcome.Answer = Answer{Choice: Cut(Clean(n.Outcome.Answer.Choice), MaxAnswer), Reason: Cut(Clean(n.Outcome.Answer.Reason), MaxAnswer)}
	// A popup tells the user to type the id into a shell.
	if !IsName(n.ID) {
		n.ID, replaced = "", append(replaced, "unusable id")
	}
	if !IsName(n.Kind) || n.Kind == "" {
		n.Kind = KindNotice
	}
	if !IsName(n.Agent) || !IsName(n.Session) {
		n.Agent, n.Session, replaced = "", "", append(replaced, "unusable agent or session")
	}
	n.Title, n.Body, n.Detail = CleanLine(n.Title), Clean(n.Body), Clean(n.Detail)
	n.Place, n.Group = Cut(CleanLine(n.Place), 256), Cut(CleanLine(n.Group), 256)
	n.Age, n.Members = max(n.Age, 0), max(n.Members, 0)
	n.Setback, n.Choices = Cut(CleanLine(n.Setback), MaxSetback), cleanChoices(n.Choices)
	n.Questions = slices.Clone(n.Questions[:min(len(n.Questions), MaxChoices)])
	for i, q := range n.Questions {
		n.Questions[i].Text, n.Questions[i].Choices = CleanLine(q.Text), cleanChoices(q.Choices)
	}
	return n, replaced
}

func cleanChoices(choices []Choice) []Choice {
	choices = slices.Clone(choices[:min(len(choices), MaxChoices)])
	for i, c := range choices {
		choices[i].Key, choices[i].Label = CleanLine(c.Key), CleanLine(c.Label)
	}
	return choices
}

// IsName reports whether text is empty, or short and safe to type into a shell.
func IsName(text string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.:-"
	return len(text) <= maxName && strings.Trim(text, allowed) == "" && !strings.HasPrefix(text, "-")
}

type member struct {
	Payload string `json:"payload"`
}

// MaxMemberLine is the longest line that EncodeMember makes, since JSON escapes a byte as at most
// six.
const MaxMemberLine = 6*MaxPayload + 64

// EncodeMember turns a payload into a line that follows a summary on stdin.
func EncodeMember(payload string) string { return tagged(member{payload}) + "\n" }

// DecodeMember returns the payload in such a line, if the line is whole.
func DecodeMember(line string) (payload string, ok bool) {
	var m member
	fields, ok := strings.CutPrefix(line, tag)
	if !ok {
		return "", false
	}
	err := json.Unmarshal([]byte(fields), &m)
	return m.Payload, err == nil
}

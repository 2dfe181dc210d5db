package wire

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// An Answer is what the user said to a prompt.
type Answer struct {
	// Choice is a choice's key or the user's own words. For a form it has one line for each question.
	Choice string `json:"choice"`
	// Reason comes only with a choice that takes one.
	Reason string `json:"reason,omitempty"`
}

// Undelivered wraps the error of an answer that did not reach whoever needs it. The prompt then stays open.
type Undelivered struct{ Err error }

func (u Undelivered) Error() string { return u.Err.Error() }
func (u Undelivered) Unwrap() error { return u.Err }

// Find returns the choice that text names: by its exact key, else by its exact label, else by either in any letter case.
func (q Question) Find(text string) (Choice, bool) {
	word := strings.TrimSpace(text)
	for _, names := range []func(Choice) bool{
		func(c Choice) bool { return c.Key == text },
		func(c Choice) bool { return word != "" && c.Label == word },
		func(c Choice) bool {
			return word != "" && (strings.EqualFold(c.Key, word) || strings.EqualFold(c.Label, word))
		},
	} {
		if i := slices.IndexFunc(q.Choices, names); i >= 0 {
			return q.Choices[i], true
		}
	}
	return Choice{}, false
}

// Resolve checks what the user typed for one question, and returns it with each choice as its key.
func (q Question) Resolve(typed string) (string, error) {
	items := []string{typed}
	if _, known := q.Find(typed); q.Multiple && !known {
		items = strings.FieldsFunc(typed, func(r rune) bool { return r == ',' || r == '\n' })
		items = slices.DeleteFunc(items, func(item string) bool { return strings.TrimSpace(item) == "" })
	}
	if len(items) == 0 {
		return "", errEmpty
	}
	for i, item := range items {
		var err error
		items[i], err = q.resolveOne(item)
		if err != nil {
			return "", err
		}
	}
	return strings.Join(items, ","), nil
}

var errEmpty = errors.New("the answer is empty")

func (q Question) resolveOne(text string) (string, error) {
	if choice, known := q.Find(text); known {
		return choice.Key, nil
	}
	keys := make([]string, len(q.Choices))
	for i, c := range q.Choices {
		keys[i] = c.Key
	}
	switch {
	case strings.TrimSpace(text) == "":
		return "", errEmpty
	// Where the choices are numbered, any other number is a typo, not free text.
	case !q.FreeText, isNumber(text) && slices.ContainsFunc(keys, isNumber):
		return "", fmt.Errorf("%q is not one of the choices: %s", strings.TrimSpace(text), strings.Join(keys, ", "))
	}
	return text, nil
}

func isNumber(text string) bool {
	_, err := strconv.Atoi(strings.TrimSpace(text))
	return err == nil
}

// 0.1.0 sends no Questions. Only these sentences in its Detail tell how its answer is split.
const oldFormHint, oldMultipleHint = "Give one argument for each question, in order.", "You can choose several, with commas between them."

// IsForm reports whether the answer has several parts, one on each line.
func (n Notice) IsForm() bool {
	return len(n.Questions) > 1 || len(n.Questions) == 0 && strings.HasSuffix(n.Detail, oldFormHint)
}

// question is the one question of a prompt that is no form.
func (n Notice) question() Question {
	if len(n.Questions) == 1 {
		return n.Questions[0]
	}
	return Question{Choices: n.Choices, FreeText: n.FreeText, Multiple: n.FreeText && strings.HasSuffix(n.Detail, oldMultipleHint)}
}

// Join makes one answer of a command line's words. Each is a part of a form, or
// one of several choices; otherwise they are a sentence.
func (n Notice) Join(words []string) string {
	q := n.question()
	q.FreeText = false
	_, notAllChoices := q.Resolve(strings.Join(words, ","))
	switch {
	case n.IsForm():
		return strings.Join(words, "\n")
	case q.Multiple && notAllChoices == nil:
		return strings.Join(words, ",")
	}
	return strings.Join(words, " ")
}

// Resolve checks an answer as the user typed it, and returns it as the asker takes it.
func (n Notice) Resolve(typed Answer) (resolved Answer, err error) {
	typed = Answer{Choice: Clean(typed.Choice), Reason: strings.TrimSpace(Clean(typed.Reason))}
	if len(typed.Choice)+len(typed.Reason) > MaxAnswer {
		return Answer{}, errors.New("an answer can hold at most 8 KiB")
	}
	if n.IsForm() {
		resolved.Choice, err = n.resolveForm(typed.Choice)
	} else {
		resolved.Choice, err = n.question().Resolve(typed.Choice)
	}
	if err != nil {
		return Answer{}, err
	}
	resolved.Reason = typed.Reason
	if resolved.Reason != "" && !n.Chosen(resolved).TakesReason {
		return Answer{}, errors.New("this asker takes no reason with that answer; leave the reason out")
	}
	return resolved, nil
}

func (n Notice) resolveForm(typed string) (string, error) {
	parts := strings.Split(typed, "\n")
	if len(n.Questions) == 0 && len(parts) > 1 {
		return typed, nil // 0.1.0 does not say what its questions take
	}
	if len(parts) != len(n.Questions) {
		count := "several"
		if len(n.Questions) > 0 {
			count = strconv.Itoa(len(n.Questions))
		}
		return "", fmt.Errorf("this prompt has %s questions, not %d; give one argument for each, with quotes around one of several words", count, len(parts))
	}
	for i, q := range n.Questions {
		var err error
		parts[i], err = q.Resolve(parts[i])
		if err != nil {
			return "", fmt.Errorf("question %d: %w", i+1, err)
		}
	}
	return strings.Join(parts, "\n"), nil
}

// Chosen is the choice that an answer names, or the zero Choice for the user's own words.
func (n Notice) Chosen(a Answer) Choice {
	if i := slices.IndexFunc(n.Choices, func(c Choice) bool { return c.Key == a.Choice }); i >= 0 {
		return n.Choices[i]
	}
	return Choice{}
}

// Refusal reports whether a choice grants nothing. 0.1.0 does not set Refuses, so its "reject" key
// counts too.
func (n Notice) Refusal(c Choice) bool {
	return c.Refuses || n.Kind == KindPermission && c.Key == "reject"
}

// TextSum returns a hash of all that the user reads in a prompt. An answer is valid for only one
// such sum. It leaves out the kind and the flags of choices, which 0.1.0 did not store, so that a
// prompt is the same after an upgrade.
func (n Notice) TextSum() string {
	texts := []string{n.Title, n.Place, n.Body, n.Detail}
	for _, c := range n.Choices {
		texts = append(texts, c.Key, c.Label)
	}
	for _, q := range n.Questions {
		texts = append(texts, q.Text, strconv.Itoa(len(q.Choices)))
		for _, c := range q.Choices {
			texts = append(texts, c.Key, c.Label)
		}
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %d %t", texts, len(n.Choices), n.FreeText)))
}

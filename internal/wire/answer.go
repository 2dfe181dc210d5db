package wire

import (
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

// Find returns the choice that text names: by its exact key, or else by its key or label in any letter case.
func (q Question) Find(text string) (Choice, bool) {
	i := slices.IndexFunc(q.Choices, func(c Choice) bool { return c.Key == text })
	if text = strings.TrimSpace(text); i < 0 && text != "" {
		i = slices.IndexFunc(q.Choices, func(c Choice) bool { return strings.EqualFold(c.Key, text) || strings.EqualFold(c.Label, text) })
	}
	if i < 0 {
		return Choice{}, false
	}
	return q.Choices[i], true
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
		if items[i], err = q.resolveOne(item); err != nil {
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
	// Where the choices are numbered, another number is a slip and not the user's own words.
	case !q.FreeText, isNumber(text) && slices.ContainsFunc(keys, isNumber):
		return "", fmt.Errorf("%q is not one of the choices: %s", strings.TrimSpace(text), strings.Join(keys, ", "))
	}
	return text, nil
}

func isNumber(text string) bool {
	_, err := strconv.Atoi(strings.TrimSpace(text))
	return err == nil
}

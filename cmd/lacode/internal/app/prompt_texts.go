package app

import (
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/wire"
)

// PromptTexts returns a prompt's body and detail for a terminal, which shows both. The body is written
// for a popup, which shows no detail, so the two overlap. This leaves out what they say twice.
func PromptTexts(n wire.Notice) (body, detail string) {
	detail = strings.TrimPrefix(n.Detail, "The request:\n")
	if detail != n.Detail && strings.HasPrefix(wire.CleanLine(detail), strings.TrimSuffix(n.Body, "…")) {
		return "", detail
	}
	if len(n.Questions) == 0 {
		return n.Body, detail
	}
	// These hints are for 0.1.0's `answer`, which gives no example of its own.
	detailLines := slices.DeleteFunc(strings.Split(strings.TrimRight(detail, "\n"), "\n"), func(text string) bool {
		return text == "Give one argument for each question, in order." || text == "  You can choose several, with commas between them."
	})
	repeats := slices.Clone(detailLines)
	for _, q := range n.Questions {
		var labels []string
		for _, c := range q.Choices {
			labels = append(labels, c.Label)
		}
		repeats = append(repeats, "  "+strings.Join(labels, " / "))
	}
	bodyLines := slices.DeleteFunc(strings.Split(n.Body, "\n"), func(text string) bool { return text != "" && slices.Contains(repeats, text) })
	return strings.Join(bodyLines, "\n"), strings.Join(detailLines, "\n")
}

package claude

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/session/approval"
	"github.com/lacode-dev/lacode/internal/wire"
)

// The tools whose dialogs are no plain permissions.
const questionTool, planTool = "AskUserQuestion", "ExitPlanMode"

// A dialog is what Claude Code asks, and how an answer becomes its hook's decision.
type dialog struct {
	notice wire.Notice
	decide func(wire.Answer) (decision, error)
}

type decision struct {
	Behavior    string          `json:"behavior"`
	Input       json.RawMessage `json:"updatedInput,omitempty"`
	Permissions json.RawMessage `json:"updatedPermissions,omitempty"`
	Message     string          `json:"message,omitempty"`
	Interrupt   bool            `json:"interrupt,omitempty"`
}

const allow, deny = "allow", "deny"

// dialogOf words a request that was made in a session's directory.
func dialogOf(e event, directory string) dialog {
	switch e.Tool {
	case questionTool:
		return questionDialog(e.Input)
	case planTool:
		// Claude Code ignores an approval that does not repeat the plan.
		return permissionDialog(e, plan(e.Input).Notice("Plan"), decision{Behavior: allow, Input: e.Input})
	}
	return permissionDialog(e, request(e, directory).Notice("Permission", 1), decision{Behavior: allow})
}

func permissionDialog(e event, n wire.Notice, once decision) dialog {
	return dialog{notice: n, decide: func(answer wire.Answer) (decision, error) {
		switch reason := strings.TrimSpace(answer.Reason); {
		case !n.Accepts(answer.Choice):
			return decision{}, errors.New("it is not one of the prompt's choices")
		case answer.Choice == approval.Once:
			return once, nil
		case answer.Choice == approval.Always:
			return decision{Behavior: allow, Permissions: e.Suggestions}, nil
		default:
			// As with No in the terminal, a refusal ends the turn unless it says what to do instead.
			return decision{Behavior: deny, Message: cmp.Or(reason, "The user rejected this."), Interrupt: reason == "" && e.Subagent == ""}, nil
		}
	}}
}

func plan(input json.RawMessage) approval.Plan {
	fields := approval.Fields(input)
	text, _ := approval.Find(fields, "plan").Text()
	return approval.Plan{Text: text, Facts: slices.DeleteFunc(fields, func(f approval.Field) bool {
		return f.Name == "plan" || f.Name == "planFilePath"
	})}
}

type question struct {
	Question, Header string
	MultiSelect      bool
	Options          []struct{ Label, Description, Preview string }
}

func questionDialog(input json.RawMessage) dialog {
	var questions []question
	unknown := approval.DecodeWhole(approval.Find(approval.Fields(input), "questions").Value, &questions)
	var form approval.Form
	for _, q := range questions {
		asked := approval.Question{Text: q.Question, Multiple: q.MultiSelect, Custom: true}
		for _, o := range q.Options {
			asked.Options = append(asked.Options, approval.Option{Label: o.Label, Description: strings.TrimSpace(o.Description + "\n" + o.Preview)})
		}
		form = append(form, asked)
	}
	// A question of a kind that lacode does not know may take another kind of answer.
	if unknown != nil || len(form) == 0 {
		return dialog{notice: form.Announcement("Question")}
	}
	return dialog{notice: form.Notice("Question"), decide: func(answer wire.Answer) (decision, error) {
		chosen, err := form.Parse(answer.Choice)
		if err != nil {
			return decision{}, err
		}
		answers, updated := map[string]string{}, map[string]any{}
		for i, q := range form {
			answers[q.Text] = strings.Join(chosen[i], ", ")
		}
		for _, f := range approval.Fields(input) {
			updated[f.Name] = f.Value
		}
		updated["answers"] = answers
		answered, err := json.Marshal(updated)
		return decision{Behavior: allow, Input: answered}, err
	}}
}

package codex

import (
	"encoding/json"
	"strings"

	"github.com/lacode-dev/lacode/internal/session/approval"
	"github.com/lacode-dev/lacode/internal/wire"
)

// A question is one that stops the turn.
type question struct {
	ID, Header, Question string
	IsOther, IsSecret    bool
	Options              []approval.Option
}

// isAnswerable reports whether the question may be answered through lacode. A
// secret may not, since it would pass through lacode's log. Nor may the
// permission for an MCP tool that Codex words as a question, since that lacks
// the tool's input.
func (q question) isAnswerable() bool {
	return q.ID != "" && !q.IsSecret && !strings.HasPrefix(q.ID, "mcp_tool_call_approval")
}

// questions is the dialog for questions that stop the turn.
func (r request) questions() dialog {
	var questions []question
	answerable := approval.DecodeWhole(r.value("questions"), &questions) == nil && len(r.shownFields()) == 0
	_ = decode(r.value("questions"), &questions) // what can be read is still announced
	var form approval.Form
	for _, q := range questions {
		form = append(form, approval.Question{Text: q.Question, Options: q.Options, Custom: q.IsOther})
		answerable = answerable && q.isAnswerable()
	}
	if len(form) == 0 {
		return announce("Codex waits for an answer in its terminal.")
	}
	if !answerable {
		return dialog{notice: form.Announcement("Question")}
	}
	return dialog{notice: form.Notice("Question"), respond: func(answer wire.Answer) (any, error) {
		chosen, err := form.Parse(answer.Choice)
		answers := params{}
		for i, labels := range chosen {
			answers[questions[i].ID] = params{"answers": labels}
		}
		return params{"answers": answers}, err
	}}
}

// announce is the dialog for a question that only the terminal can answer.
func announce(text string) dialog {
	return dialog{notice: approval.Form{{Text: text}}.Announcement("Question")}
}

// An asyncQuestion is one that the model asks while it goes on working.
type asyncQuestion struct {
	Title   string
	Options []string
}

func (it item) form() (form approval.Form) {
	for _, q := range it.Questions {
		asked := approval.Question{Text: q.Title, Custom: true}
		for _, label := range q.Options {
			asked.Options = append(asked.Options, approval.Option{Label: label})
		}
		form = append(form, asked)
	}
	return form
}

// The terminal answers such questions with a message that holds a list of replies between these marks.
const replyStart, replyEnd = "<send_user_message_question_reply>", "</send_user_message_question_reply>"

type asyncReply struct {
	Answer   string `json:"answer"`
	Question string `json:"question"`
	// QuestionItemID is itself JSON: the tool's name, the item's id and the question's index.
	QuestionItemID string `json:"questionItemId"`
}

// replyTo is the message that answers the item's questions.
func (it item) replyTo(answers [][]string) string {
	replies := make([]asyncReply, len(answers))
	for i, labels := range answers {
		id, _ := json.Marshal([]any{"request_user_input_async", it.ID, i}) // texts and numbers always encode
		replies[i] = asyncReply{strings.Join(labels, ", "), it.Questions[i].Title, string(id)}
	}
	list, _ := json.Marshal(replies)
	return replyStart + "\n" + string(list) + "\n" + replyEnd
}

// answers reports whether the item is a message that answers a question of the item with this id.
func (it item) answers(id string) bool {
	var inputs []input
	if it.Type != "userMessage" || decode(it.Content, &inputs) != nil {
		return false
	}
	for _, in := range inputs {
		_, list, _ := strings.Cut(in.Text, replyStart)
		var replies []asyncReply
		_ = json.NewDecoder(strings.NewReader(list)).Decode(&replies) // most messages hold none
		for _, reply := range replies {
			var parts []any
			if json.Unmarshal([]byte(reply.QuestionItemID), &parts) == nil && len(parts) > 1 && parts[1] == id {
				return true
			}
		}
	}
	return false
}

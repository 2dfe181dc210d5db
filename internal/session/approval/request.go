// Package approval words what an agent asks of its user, and decides where it may be
// approved. It knows nothing of any one agent.
//
// The rule is that nobody approves what they did not see. The text of a request is made from
// the tool's whole input, so a tool or a field that nobody has heard of is shown, never dropped.
// An adapter can only say which field is the subject, which is a mere label, and which hold an edit.
package approval

import (
	"encoding/json"
	"slices"
	"strings"
)

// A Request asks for a permission.
type Request struct {
	// Type is the agent's name for the permission. Any tool may use any name, so it proves nothing.
	Type string
	// Patterns is what the agent matched against its rules, and Always what "always" would allow.
	Patterns, Always []string
	// Scope describes what "always" would allow, where Always cannot. Without either, that choice
	// is not offered.
	Scope string
	// NoReason means that the agent cannot pass the reason for a refusal on.
	NoReason bool
	// Facts is what else the agent says of the request.
	Facts []Field
	// Calls holds the tool call that asks, or each one that might. Without any, the request cannot be allowed.
	Calls []Call
	// Diff is the edit as a unified diff, if the agent has worked it out.
	Diff string
}

// A Call is one use of a tool. Only Tool and Input are known of every call.
type Call struct {
	Tool  string
	Input json.RawMessage
	// Type is the permission that the tool asks for its own work, if that is not its name.
	Type string
	// Subject names the field of the input that says most, such as a command.
	Subject string
	// Label names a field in which the model only describes the call. The text leaves it out.
	Label string
	// Changes lists each thing that an edit does. The text shows them instead of the input's fields
	// named in Edit.
	Changes []Change
	Edit    []string
}

// Text says what is asked for, as
//
//	TYPE (FIELDS): SUBJECT                         where a tool asks for its own work,
//	TYPE: PATTERNS, for TOOL (FIELDS): SUBJECT     where it asks for something else.
//
// Only the subject, which comes last, is text as the model wrote it, so it cannot pose as a field.
func (r Request) Text() string {
	facts := slices.DeleteFunc(slices.Clone(r.Facts), r.repeats)
	patterns := slices.DeleteFunc(slices.Clone(r.Patterns), func(pattern string) bool { return pattern == "*" })
	if len(r.Calls) == 1 && (r.Calls[0].Tool == r.Type || r.Calls[0].Type == r.Type) {
		call := r.Calls[0]
		subject, others := call.describe(r.Diff)
		notes := fieldNotes(append(others, facts...))
		if unsaid := slices.DeleteFunc(patterns, call.says); len(unsaid) > 0 {
			notes = slices.Insert(notes, 0, "for "+words(unsaid))
		}
		return phrase(r.Type, notes, subject)
	}
	var parts []string
	if len(patterns) > 0 {
		parts = append(parts, words(patterns))
	}
	for _, call := range r.Calls {
		subject, others := call.describe(r.Diff)
		if len(r.Calls) > 1 {
			subject, others = string(call.Input), nil // free text may only come last, so use the JSON
		}
		parts = append(parts, "for "+phrase(call.Tool, fieldNotes(others), subject))
	}
	return phrase(r.Type, fieldNotes(facts), strings.Join(parts, ", "))
}

// repeats reports whether a fact only says again what a call's input says.
func (r Request) repeats(fact Field) bool {
	return slices.ContainsFunc(r.Calls, func(call Call) bool {
		return SameJSON(fact.Value, call.Input) || slices.ContainsFunc(Fields(call.Input), func(f Field) bool {
			return f.Name == fact.Name && SameJSON(f.Value, fact.Value)
		})
	})
}

// describe splits a call into its subject and its other fields. The subject of an unknown tool is its whole input.
func (c Call) describe(diff string) (subject string, others []Field) {
	fields := Fields(c.Input)
	if len(c.Changes) > 0 {
		return describeChanges(c.Changes, diff), slices.DeleteFunc(fields, func(f Field) bool { return slices.Contains(c.Edit, f.Name) })
	}
	if subject, known := c.subject(); known {
		return subject, slices.DeleteFunc(fields, func(f Field) bool { return f.Name == c.Subject || c.isLabel(f) })
	}
	return string(c.Input), nil
}

func (c Call) isLabel(f Field) bool {
	_, isString := f.Text()
	return isString && c.Label != "" && f.Name == c.Label
}

func (c Call) subject() (text string, known bool) {
	if c.Subject == "" {
		return "", false
	}
	return Find(Fields(c.Input), c.Subject).Text()
}

// says reports whether a pattern is a part of the call's subject, or the value of a field that is shown.
func (c Call) says(pattern string) bool {
	if subject, known := c.subject(); known && strings.Contains(subject, pattern) {
		return true
	}
	return slices.ContainsFunc(Fields(c.Input), func(f Field) bool {
		value, isString := f.Text()
		return isString && value == pattern && !c.isLabel(f) && !slices.Contains(c.Edit, f.Name)
	})
}

func phrase(name string, notes []string, subject string) string {
	text := word(name)
	if len(notes) > 0 {
		text += " (" + strings.Join(notes, ", ") + ")"
	}
	if subject != "" {
		text += ": " + subject
	}
	return text
}

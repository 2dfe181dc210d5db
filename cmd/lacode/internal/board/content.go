package board

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/cmd/lacode/internal/app"
	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/wire"
)

// shortLabel is the widest label that a menu shows whole at any size.
const shortLabel = minWidth - 12

// promptDocument builds the text that the user must read before answering p.
// Two prompts with the same key have the same text.
func promptDocument(p *prompt) (d document) {
	d.add(say(strong, p.Title))
	d.add(joined(say(faint, p.Host), say(faint, p.Agent), say(faint, p.Place))...)
	if p.Setback != "" {
		d.gap()
		d.addText(bad, "Your last answer was not used: "+p.Setback)
	}
	body, detail := app.PromptTexts(p.Notice)
	isPlan := strings.HasPrefix(p.Body, "plan") && (strings.HasPrefix(detail, "plan:\n") || strings.HasPrefix(detail, "plan ("))
	if _, heading, _ := strings.Cut(body, ": "); isPlan && strings.Contains(detail, heading) {
		body, detail = "", strings.TrimPrefix(detail, "plan:\n")
	}
	for _, text := range []string{body, detail} {
		if text == "" {
			continue
		}
		d.gap()
		switch {
		case isPlan:
			d.addMarkdown(text)
		case p.Kind == wire.KindQuestion && len(p.Questions) > 0:
			d.addText(plain, text)
		default:
			d.addCode(text)
		}
	}
	// A menu may cut a label or a question, so a long one is here as well.
	var unsaid []string
	for _, q := range questionsOf(p) {
		texts := []string{q.Text}
		for _, c := range q.Choices {
			texts = append(texts, c.Label)
		}
		said := wire.CleanLine(body + "\n" + detail)
		if slices.ContainsFunc(texts, func(text string) bool {
			return cells(drawable(text)) > shortLabel && !strings.Contains(said, strings.TrimSuffix(text, "…"))
		}) {
			unsaid = append(unsaid, cmp.Or(q.Text, "The choices:")+strings.Join(append([]string{""}, texts[1:]...), "\n- "))
		}
	}
	for _, text := range unsaid {
		d.gap()
		d.addText(plain, text)
	}
	return d
}

// sessionDocument builds the text for a session that has no prompt to answer.
// reply is the text of its last result.
func sessionDocument(r *row, reply string) (d document) {
	d.add(say(strong, r.title()))
	d.add(joined(say(faint, r.Host), say(faint, r.Agent), say(faint, r.Place()), say(faint, r.ID))...)
	d.gap()
	switch r.State {
	case session.Done:
		d.addMarkdown(cmp.Or(reply, r.Text, "It finished without a reply."))
		return d
	case session.Failed:
		d.addText(bad, cmp.Or(reply, r.Text))
		return d
	case session.Waiting:
		d.addCode(r.Text)
		d.gap()
		d.addText(attention, "It waits for this in its terminal.")
	case session.Limited:
		d.addText(special, r.Text)
	case session.Working:
		d.addText(accent, "It is at work.")
	default:
		d.addText(faint, "It is idle.")
	}
	if reply != "" {
		d.gap()
		d.addText(faint, "Its last turn ended with:")
		d.addMarkdown(reply)
	}
	return d
}

func hostDocument(r *row) (d document) {
	d.add(say(strong, r.Host))
	d.gap()
	d.addText(bad, r.Title)
	if r.State == down {
		d.gap()
		d.addMarkdown("Its sessions are marked stale: they are the last that was heard. `lacode doctor " + r.Host + "` checks each hop.")
	}
	return d
}

func emptyDocument(filter string, hosts int) (d document) {
	d.add()
	if filter != "" {
		d.addText(strong, "Nothing matches “"+filter+"”.")
		d.addText(plain, "Esc shows every session again.")
		return d
	}
	d.addText(strong, "No sessions yet.")
	d.gap()
	d.addMarkdown("Start an agent, and it appears here. One that ran before `lacode install` needs a restart.")
	d.gap()
	if hosts == 0 {
		d.add(say(special, "lacode install --remote HOST"), say(faint, "  on the laptop, adds a host"))
	}
	d.add(say(special, "lacode doctor"), spaces(15), say(faint, "  says why an agent is missing"))
	return d
}

func helpDocument() (d document) {
	for _, entry := range [][2]string{
		{"↑ ↓  j k", "Select a row; g and G go to the first and the last"},
		{"tab", "Go to the next thing that needs you"},
		{"← →  h l", "Go through a session's prompts"},
		{"space  b", "Scroll the text by a page; J and K by a line"},
		{"z", "Give the text the whole screen, or bring the list back"},
		{"/", "Filter by host, agent, project, title or state; esc clears it"},
		{},
		{"1 to 9", "Pick an answer, which enter then gives"},
		{"enter", "Answer the prompt, or else write a message"},
		{"s", "Write a message; ctrl+j starts a new line, esc keeps a draft"},
		{"x", "Stop the turn"},
		{"o", "Jump to the session's pane"},
		{"m", "Mute or unmute the popups of a session, a host or all"},
		{"q", "Quit"},
		{},
		{"*", "A result that you have not seen"},
		{"stale", "The last that was heard from a host whose link is down"},
	} {
		d = append(d, paragraph{append(line{say(hotkey, entry[0])}.fit(11), say(plain, entry[1])), spaces(11)})
	}
	d.add()
	d.addText(faint, "You can approve a request once all of it has been on the screen.")
	return d
}

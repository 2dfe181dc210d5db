package board

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/lacode-dev/lacode/internal/wire"
)

// progress is how far the user has come with one prompt.
type progress struct {
	// read is the offset in its document up to which everything has been drawn,
	// and whole means that this is the end.
	read  int
	whole bool
	// typed keeps the user's words, by the title of their editor, for when it is opened again.
	typed map[string]string
	// answering means that an answer is on its way or was given, and answered is when that succeeded.
	answering bool
	answered  time.Time
}

func (m *model) progressOf(p *prompt) *progress {
	if m.progress[p.key] == nil {
		m.progress[p.key] = &progress{typed: map[string]string{}}
	}
	return m.progress[p.key]
}

// wasRead reports whether the whole of the shown prompt has been on the screen.
func (m *model) wasRead() bool { return m.prompt != nil && m.progressOf(m.prompt).whole }

// forgetSettled drops the progress of prompts that have gone. One that is
// still listed after its answer was taken has been asked again, and starts anew.
func (m *model) forgetSettled() {
	open := map[promptKey]*progress{}
	for _, r := range m.snapshot.rows {
		for _, p := range r.prompts {
			if known := m.progress[p.key]; known != nil && (known.answered.IsZero() || known.answered.After(m.snapshot.taken)) {
				open[p.key] = known
			}
		}
	}
	m.progress = open
}

// questionsOf returns a prompt's questions. A prompt with plain choices counts
// as one question.
func questionsOf(p *prompt) []wire.Question {
	if len(p.Questions) > 0 {
		return p.Questions
	}
	return []wire.Question{{Choices: p.Choices, FreeText: p.FreeText}}
}

// A form is a prompt with the answers to its first questions.
type form struct {
	*model
	prompt  *prompt
	answers []string
}

func (m *model) openAnswer() {
	if m.progressOf(m.prompt).answering {
		m.tell(attention, "This prompt has your answer already.")
		return
	}
	form{model: m, prompt: m.prompt}.ask()
}

func (f form) question() wire.Question { return questionsOf(f.prompt)[len(f.answers)] }

// ask opens the next question. One that only takes words needs no menu.
func (f form) ask() {
	f.menu = f.options()
	if len(f.question().Choices) == 0 && f.wasRead() {
		f.ownWords(nil)
	}
}

// options is the menu of the next question.
func (f form) options() *menu {
	q, count := f.question(), len(questionsOf(f.prompt))
	u := &menu{verb: "answer", cursor: noOption, toggles: q.Multiple && len(q.Choices) > 0}
	if count > 1 {
		u.title = strings.TrimSuffix(fmt.Sprintf("%d of %d: %s", len(f.answers)+1, count, q.Text), ": ")
	}
	if len(f.answers) < count-1 {
		u.verb = "next"
	}
	if len(f.answers) > 0 {
		u.back = form{f.model, f.prompt, f.answers[:len(f.answers)-1]}.ask
	}
	u.finish = func(ticked []option) tea.Cmd { return f.next(strings.Join(valuesOf(ticked), ","), "") }
	var withReasons, wider []option
	for i, c := range q.Choices {
		// The asker gets only the key, so the marks are those of the first choice that has it.
		marks, label := f.prompt.Chosen(wire.Answer{Choice: c.Key}), cmp.Or(strings.TrimSpace(c.Label), c.Key)
		grants := count > 1 || !f.prompt.Refusal(marks)
		o := option{label: label, value: c.Key, grants: grants, choose: func() tea.Cmd { return f.next(c.Key, "") }}
		// Only some permissions offer Always. It goes last, so that the digit that rejects one never allows another.
		if f.prompt.Kind == wire.KindPermission && grants && i > 0 {
			wider = append(wider, o)
		} else {
			u.options = append(u.options, o)
		}
		if marks.TakesReason && count == 1 {
			withReasons = append(withReasons, option{label: label + ", and say why…", grants: grants, opensDialog: true, choose: func() tea.Cmd {
				f.write(label+": why?", false, func(reason string) (tea.Cmd, error) { return f.next(c.Key, reason), nil })
				return nil
			}})
		}
	}
	u.options = slices.Concat(u.options, withReasons, wider)
	if q.FreeText || len(u.options) == 0 {
		u.options = append(u.options, option{label: "Your own words…", grants: true, opensDialog: true, choose: func() tea.Cmd {
			f.ownWords(valuesOf(u.ticked()))
			return nil
		}})
	}
	return u
}

func valuesOf(options []option) (values []string) {
	for _, o := range options {
		values = append(values, o.value)
	}
	return values
}

// ownWords takes a typed answer, in addition to the choices that were ticked.
func (f form) ownWords(ticked []string) {
	q, title := f.question(), "Your answer"
	switch {
	case len(f.prompt.Questions) > 1:
		title = f.options().title
	case f.prompt.IsForm():
		title = "Your answers, one line for each question"
	}
	f.write(title, len(f.prompt.Questions) > 1, func(text string) (tea.Cmd, error) {
		answer := strings.Join(append(slices.Clip(ticked), strings.TrimSpace(text)), ",")
		if _, err := q.Resolve(answer); err != nil {
			return nil, err
		}
		return f.next(answer, ""), nil
	})
}

func (f form) write(title string, oneLine bool, submit func(string) (tea.Cmd, error)) {
	typed := f.progressOf(f.prompt).typed
	f.openEditor(&editor{
		title: title, verb: f.options().verb, before: typed[title], limit: wire.MaxAnswer, multiline: !oneLine, boundTo: toPrompt,
		changed: func(text string) { typed[title] = text },
		submit:  submit, cancel: func(string) {},
	})
}

// next takes the answer to one question. After the last it sends them all.
func (f form) next(answer, reason string) tea.Cmd {
	f.answers = append(slices.Clip(f.answers), answer)
	if len(f.answers) < len(questionsOf(f.prompt)) {
		f.ask()
		return nil
	}
	ctx, src, p, progress := f.ctx, f.src, f.prompt.Prompt, f.progressOf(f.prompt)
	progress.answering = true
	return func() tea.Msg {
		src.MarkRead(p)
		err := src.Answer(ctx, p, f.answers, reason)
		return event(func(m *model) tea.Cmd {
			if err != nil {
				progress.answering = false
				m.tell(bad, "“"+wire.Cut(p.Title, 48)+"” was not answered: "+err.Error())
			} else {
				progress.answered = m.now()
				m.tell(good, p.AnswerWords())
			}
			m.refresh()
			return nil
		})
	}
}

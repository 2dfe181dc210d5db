package receiver

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/fit"
	"github.com/lacode-dev/lacode/internal/wire"
)

// A promptText is all that a prompt's popup could say, before a server's limits apply.
type promptText struct {
	// Popup has the parts that do not depend on the layout. Its Body is the request.
	Popup
	// prefix goes before the title and names the host.
	prefix string
	// heading means that the title is no part of the request.
	heading bool
	// withheld means that a setting keeps the request off the screen.
	withheld bool
	// These are the less important lines, which are dropped when there is no room for them.
	setback, place, age, command string
	// agent is also at the start of place.
	agent string

	choices []wire.Choice
	// freeText means that one line of the user's own words is an answer.
	freeText bool
}

func (r Receiver) promptText(from origin, n wire.Notice) promptText {
	text := promptText{
		Popup: r.popup(from, n, ""), prefix: titlePrefix(from, n), heading: n.Heading,
		place: n.Source(), agent: n.Agent, age: ageLine(n), command: "lacode answer " + n.ID,
		withheld: r.TitlesOnly && n.Body != "",
	}
	text.Title, text.Body, text.Urgency = cmp.Or(n.Title, noTitle), n.Body, wire.Critical
	if n.Setback != "" {
		text.noteUnusedAnswer(n.Setback)
	}
	if r.TitlesOnly {
		text.Body, text.setback = "", ""
	}
	if r.NoButtons || text.withheld {
		return text
	}
	for _, choice := range n.Choices {
		if !choice.Hidden {
			choice.Label, choice.Refuses = cmp.Or(choice.Label, choice.Key), n.Refusal(choice)
			text.choices = append(text.choices, choice)
		}
	}
	if len(text.choices) > maxButtons {
		text.choices = slices.DeleteFunc(text.choices, func(c wire.Choice) bool { return !c.Refuses })
		text.choices = text.choices[:min(len(text.choices), maxButtons)]
	}
	// A host that keeps its texts off the screen sends an agent's question with its title alone.
	text.freeText = n.FreeText && !n.IsForm() && (n.Body != "" || n.Kind != wire.KindQuestion)
	return text
}

// noteUnusedAnswer makes the popup say that the last answer was not used, and why. It also changes
// the title, since there may be no room for the cause.
func (t *promptText) noteUnusedAnswer(cause string) {
	const again = "Answer again: "
	t.prefix, t.setback = strings.TrimSuffix(t.prefix, again)+again, "Your answer was not used: "+wire.Cut(wire.CleanLine(cause), wire.MaxSetback)
}

// A layout is a prompt as one server will show it.
type layout struct {
	title, body string
	// whole means that all of the request shows. Otherwise the popup grants nothing.
	whole bool
}

// layOut fits a prompt into a server's popup. If there is not room for everything, it moves the
// request to the top, then drops the less important lines, and only then cuts the request.
func (p profile) layOut(text promptText) layout {
	fullTitle := p.drawable(text.prefix + text.Title)
	title := fit.Shorten(wire.Cut(fullTitle, len(text.prefix)+maxPopupTitle), p.title.Holds)
	request := text.Body
	if title != fullTitle && !text.heading && !text.withheld {
		request = strings.TrimSuffix(text.Title+"\n"+request, "\n")
	}
	request = p.drawable(request)

	box := p.body
	if p.sharedLines {
		box.Lines -= box.Count(title)
	}
	holds := func(lines ...string) bool { return box.Holds(p.join(lines)) }
	if len(request) <= maxPopupBody {
		for _, lines := range p.arrangements(text, request) {
			if !holds(lines...) {
				continue
			}
			if !slices.Contains(lines, text.place) && !slices.Contains(lines, p.shortPlace(text)) {
				title = p.withAgent(title, text)
			}
			return layout{title, p.join(lines), !text.withheld}
		}
	}
	command := "See all: " + text.command
	if text.command == "" {
		command = ""
	}
	request = fit.Shorten(wire.Cut(request, maxPopupBody), func(start string) bool { return holds(start, command) })
	return layout{title: p.withAgent(title, text), body: p.join([]string{request, command})}
}

// withAgent adds the agent's name to the title, for a popup that has no line for it. It leaves the
// title alone if the name would not fit, or would take room from the request.
func (p profile) withAgent(title string, text promptText) string {
	named := title + " (" + text.agent + ")"
	if text.agent == "" || !p.title.Holds(named) || p.sharedLines && p.body.Count(named) > p.body.Count(title) {
		return title
	}
	return named
}

// shortPlace returns the place, shortened to one line.
func (p profile) shortPlace(text promptText) string {
	line := p.body
	line.Lines = 1
	return fit.Shorten(text.place, line.Holds)
}

// arrangements lists the bodies that hold the whole request, the fullest first.
func (p profile) arrangements(text promptText, request string) [][]string {
	short := p.shortPlace(text)
	all := [][]string{
		{text.setback, text.place, request, text.age, text.command},
		{request, text.setback, text.place, text.command},
		{request, text.setback, short, text.command},
		{request, text.place, text.command},
		{request, short, text.command},
	}
	// Where no buttons are drawn, the command is the way to answer.
	if p.hiddenButtons || p.noButtons || len(text.choices) == 0 {
		return append(all, []string{request, text.command})
	}
	return append(all, []string{request, text.place}, []string{request, short}, []string{request, text.command}, []string{request})
}

func (p profile) join(lines []string) string {
	lines = slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return line == "" })
	if p.joinsLines {
		return strings.Join(lines, " ⏎ ")
	}
	return strings.Join(lines, "\n")
}

// drawable replaces the white space that a server would lose or draw at a width of its own.
func (p profile) drawable(text string) string {
	if p.body.Width == 0 {
		return text
	}
	text = strings.ReplaceAll(text, "\t", "⇥")
	if p.collapsesSpaces && (strings.Contains(text, "  ") || strings.Contains("\n"+text, "\n ")) {
		text = regexp.MustCompile(`(?m)^ +| {2,}`).ReplaceAllStringFunc(text, func(run string) string {
			return strings.Repeat(noBreakSpace, len(run))
		})
	}
	if p.joinsLines {
		text = strings.ReplaceAll(text, "\n", " ⏎ ")
	}
	return text
}

const noBreakSpace = "\u00a0"

package kit

import (
	"errors"
	"fmt"
	"strings"
)

// FitsSession reports whether a running session can be given an item of this kind.
func FitsSession(kind Kind) bool { return kind == Rule || kind == Skill }

// SessionText is an item as part of the system prompt of one of an agent's sessions. A skill is there in
// full, since it has no file that the agent could read later. An error says why the session does not get the item.
func SessionText(agent string, all []Agent, item Item) (text string, notes []string, err error) {
	if !FitsSession(item.Kind) {
		return "", nil, errors.New("a running session takes only rules and skills")
	}
	takeSkill := func(d *Draft) error {
		d.TakeSkill()
		return nil
	}
	r := Renderer{Agent: Agent{Name: agent, Title: "a running session", Dialect: Dialect{Adapt: takeSkill}}, All: all}
	d, err := r.adapt(Kit{}, item)
	if err != nil {
		return "", nil, err
	}
	text = strings.TrimSpace(d.Body)
	if item.Kind == Skill {
		text = fmt.Sprintf("<skill name=%q>\nFollow this skill when its description fits the task: %s\n\n%s\n</skill>", d.Name, d.Description(), text)
	}
	if len(item.Extras) > 0 {
		d.Note("it comes without the other files in its folder")
	}
	return text, d.notes, nil
}

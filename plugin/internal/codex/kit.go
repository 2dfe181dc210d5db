package codex

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/lacode-dev/lacode/internal/kit"
)

// promptKey holds a subagent's prompt in its TOML file.
const promptKey = "developer_instructions"

func kitDialect() kit.Dialect {
	return kit.Dialect{
		Layout: kitLayout, Adapt: adaptItem, Restricts: restricts, Reload: "start a new session in Codex",
		Subagents: &kit.Format{Extension: ".toml", Encode: encodeSubagent, Decode: decodeSubagent},
	}
}

// kitLayout says where Codex reads a kit's items. There is no folder for
// commands, since Codex has none.
func kitLayout(p kit.Place) kit.Layout {
	dir, instructionsDir := p.Dir(".codex"), p.Dir(".")
	return kit.Layout{
		Folders:      map[kit.Kind][]string{kit.Skill: {filepath.Join(dir, "skills"), p.SharedSkills()}, kit.Subagent: {filepath.Join(dir, "agents")}},
		Instructions: kit.FirstExisting(instructionsDir, "AGENTS.override.md", "AGENTS.md"),
	}
}

func restricts(_ kit.Kind, f kit.Field) bool { return f.Is("sandbox_mode") && f.Text() == "read-only" }

func adaptItem(d *kit.Draft) error {
	switch d.Kind {
	case kit.Skill:
		d.TakeSkill()
	case kit.Subagent:
		return adaptSubagent(d)
	}
	return nil
}

func adaptSubagent(d *kit.Draft) error {
	if d.IsPrimary() {
		return errors.New("it leads a session, and Codex has only subagents")
	}
	if strings.TrimSpace(d.Body) == "" {
		return errors.New("its prompt is empty, and Codex needs one")
	}
	d.TakeName()
	d.TakeDescription()
	d.Drop("mode")
	d.Take("sandbox_mode", "model_reasoning_effort", "nickname_candidates")
	limits, err := d.TakeLimits()
	if err == nil && (limits.LimitsTools() || len(limits.Ask) > 0) {
		return errors.New("a Codex subagent has its parent's tools and permissions, so its limits cannot be kept")
	}
	return err
}

func encodeSubagent(fields kit.Fields, body string) ([]byte, error) {
	settings := map[string]any{}
	for _, f := range fields {
		var value any
		if err := f.Value.Decode(&value); err != nil {
			return nil, fmt.Errorf("its `%s` cannot be written as TOML: %w", f.Key, err)
		}
		settings[f.Key] = value
	}
	// A name such as 2024 is a number to YAML.
	for _, f := range fields {
		if f.Is("name") || f.Is("description") {
			settings[f.Key] = f.Text()
		}
	}
	settings[promptKey] = strings.TrimSpace(body)
	content, err := toml.Marshal(settings)
	if err != nil {
		return nil, fmt.Errorf("its fields cannot be written as TOML: %w", err)
	}
	return content, nil
}

// decodeSubagent reads a subagent's TOML file. Codex's own settings go under
// "targets", so that only Codex gets them. A restriction stays at the top,
// where the other agents see it too.
func decodeSubagent(content []byte) (fields kit.Fields, body string, err error) {
	var settings map[string]any
	if err := toml.Unmarshal([]byte(kit.PlainText(content)), &settings); err != nil {
		if syntax := new(toml.DecodeError); errors.As(err, &syntax) {
			line, _ := syntax.Position()
			return nil, "", fmt.Errorf("line %d: %w", line, err)
		}
		return nil, "", err
	}
	body, _ = settings[promptKey].(string)
	delete(settings, promptKey)
	var own kit.Fields
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if f := kit.NewField(key, settings[key]); key == "name" || key == "description" || restricts(kit.Subagent, f) {
			fields = append(fields, f)
		} else {
			own = append(own, f)
		}
	}
	if len(own) > 0 {
		fields = append(fields, kit.NewField("targets", kit.Fields{kit.NewField(name, own)}))
	}
	return fields, strings.TrimSpace(body) + "\n", nil
}

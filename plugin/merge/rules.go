package merge

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/plugin/codemap"
)

// A Rule is one line of opencode's permission table, in which the last match wins.
type Rule struct {
	// Action is a permission such as "edit". Like Pattern, it may hold * and ?.
	Action  string `json:"action"`
	Pattern string `json:"resource"`
	Effect  string `json:"effect"`
	// Source is the file that holds it, where that is known.
	Source string `json:"-"`
}

const (
	allow = "allow"
	ask   = "ask"
	deny  = "deny"
)

func stricter(a, b string) bool {
	order := []string{allow, ask, deny}
	return slices.Index(order, a) > slices.Index(order, b)
}

func (r Rule) String() string {
	text := fmt.Sprintf("%q: {%q: %q}", r.Action, r.Pattern, r.Effect)
	if r.Source != "" {
		text += " in " + r.Source
	}
	return text
}

// mapRules cover the map as opencode spells it from the project's root, and
// from a subfolder or outside git.
func mapRules(effect string) []Rule {
	return []Rule{
		{Action: "edit", Pattern: codemap.Folder + "/*", Effect: effect},
		{Action: "edit", Pattern: "*/" + codemap.Folder + "/*", Effect: effect},
	}
}

func denials(actions ...string) (rules []Rule) {
	for _, action := range actions {
		rules = append(rules, Rule{Action: action, Pattern: "*", Effect: deny})
	}
	return rules
}

// mapVerdicts gives the winning rule for each of the map's files, in each spelling.
func mapVerdicts(table []Rule) (winners []Rule) {
	for _, above := range []string{"", "home/project/"} {
		for _, name := range codemap.Files() {
			winners = append(winners, winner(table, "edit", above+codemap.Folder+"/"+name))
		}
	}
	return winners
}

// openingRule finds a rule by which a table lets its agent write the map, or ask to.
func openingRule(table []Rule) (Rule, bool) {
	for _, rule := range mapVerdicts(table) {
		if rule.Effect != deny {
			return rule, true
		}
	}
	return Rule{}, false
}

func winner(table []Rule, action, resource string) Rule {
	for _, rule := range slices.Backward(table) {
		if matches(rule.Action, action) && matches(rule.Pattern, resource) {
			return rule
		}
	}
	return Rule{Action: "*", Pattern: "*", Effect: allow, Source: "opencode's defaults"}
}

// matches is opencode's wildcard, whose * also crosses slashes.
func matches(pattern, text string) bool {
	if pattern == "*" || !strings.ContainsAny(pattern, `*?\`) {
		return pattern == "*" || pattern == text
	}
	// opencode reads a backslash as a slash and has no classes, and Match must see no slash.
	plain := strings.NewReplacer("/", "\x00", `\`, "\x00", "[", `\[`)
	matched, _ := path.Match(plain.Replace(pattern), strings.ReplaceAll(text, "/", "\x00")) // no bad pattern is left
	return matched
}

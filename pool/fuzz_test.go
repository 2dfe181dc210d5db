package pool

import (
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/lacode-dev/lacode/internal/jsonc"
)

// Each edit of a profile leaves a file that parses, and a profile that is added and removed leaves the text as it was.
func FuzzProfileEdits(f *testing.F) {
	f.Add("{}\n", "work", "explore")
	f.Add(" ", "work", "explore")
	f.Add("{}", "work", " ")
	f.Add("{\n  // mine\n  \"slots\": [\"a/b\"], // first\n}\n", "a \"b\"", "é")
	f.Add("{\r\n\t\"profiles\": [\r\n\t\t{\"name\": \"home\", \"agents\": [\"x\", /* y */ \"z\"]} // last\r\n\t]\r\n}", "work", "z")
	f.Fuzz(func(t *testing.T, file, name, agent string) {
		if !utf8.ValidString(name) || !utf8.ValidString(agent) {
			t.Skip("JSON cannot hold that")
		}
		parse := func(edited []byte, err error) *jsonc.Node {
			t.Helper()
			root, parseErr := jsonc.Parse(edited)
			if err != nil || parseErr != nil {
				t.Fatalf("an edit gave %q (%v)", edited, errors.Join(err, parseErr))
			}
			return root
		}
		change := ProfileChange{Parent: new(""), Agents: []string{agent, "other"}, Slots: []Slot{{"c/d", 2}, {"a/b", 1}}}
		if edited, err := SetProfile([]byte(file), "1", change); err == nil {
			parse(edited, nil)
		}
		added, err := AddProfile([]byte(file), name, ProfileChange{Parent: new("a/*"), Agents: []string{"other", agent}, Slots: []Slot{{"a/b", 3}}})
		if err != nil {
			return
		}
		changed, err := SetProfile(added, name, change)
		profiles := (&reader{}).list(parse(changed, err).Get("profiles"))
		last := profiles[len(profiles)-1]
		first := text(last.Get("agents", "0"))
		if text(last.Get("name")) != name || last.Get("parent") != nil || first == "" || first != strings.TrimSpace(agent) || modelOf(last.Get("slots", "0")) != "c/d" {
			t.Errorf("changing the profile gave %q", changed)
		}
		// The text may differ in two cases. A list that was empty goes with its last profile, and a
		// file that had no object keeps the one that it was given.
		_, errSecondObject := jsonc.Parse([]byte(file + "\n{}"))
		wasEmpty := len(profiles) == 1 && parse([]byte(file), nil).Get("profiles") != nil || errSecondObject == nil
		removed, err := RemoveProfile(added, name)
		parse(removed, err)
		if !wasEmpty && string(removed) != file {
			t.Errorf("adding and removing turned %q into %q", file, removed)
		}
	})
}

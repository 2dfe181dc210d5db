package pool

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/jsonc"
	"github.com/lacode-dev/lacode/presets"
)

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := disk.Write(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func resolveText(t *testing.T, text string) (Pool, []string) {
	t.Helper()
	return Resolve(Sources{User: write(t, filepath.Join(t.TempDir(), "pool.json"), text)})
}

func TestTheFirstSourceWinsWholeEvenIfItIsBroken(t *testing.T) {
	root := t.TempDir()
	write(t, filepath.Join(root, ".git"), "")
	project := write(t, filepath.Join(root, ".opencode", "lacode-pool.json"), `{"slots":["project/m"]}`)
	from := Sources{
		Options: []byte(`{"slots":["options/m"]}`), Dir: filepath.Join(root, "sub", "folder"),
		User: write(t, filepath.Join(root, "pool.json"), `{"slots":["user/m"],"profiles":[{"slots":["user/other"]}]}`),
	}
	expect := func(source string, warnings int, models ...Model) {
		t.Helper()
		if p, got := Resolve(from); p.Source != source || len(got) != warnings || !slices.Equal(p.Models(), models) {
			t.Errorf("got %+v and %q, want %s", p, got, source)
		}
	}
	expect(optionsSource, 0, "options/m")
	from.Options = nil
	expect(project, 0, "project/m")
	write(t, project, `{"slots":[`)
	expect(project, 1)
	if err := os.Remove(project); err != nil {
		t.Fatal(err)
	}
	expect(from.User, 0, "user/m", "user/other")
	if err := errors.Join(os.Remove(from.User), os.Symlink("unmounted/pool.json", from.User)); err != nil {
		t.Fatal(err)
	}
	expect(from.User, 1)
	if err := os.Remove(from.User); err != nil {
		t.Fatal(err)
	}
	expect(presetSource, 0, preset().Models()...)
}

func TestAProjectFileAboveTheProjectDoesNotCount(t *testing.T) {
	above := t.TempDir()
	file := write(t, filepath.Join(above, ".opencode", "lacode-pool.json"), `{"slots":["a/m"]}`)
	write(t, filepath.Join(above, "repo", ".git"), "")
	for dir, want := range map[string]string{"repo": presetSource, "plain": presetSource, ".": file} {
		if p, _ := Resolve(Sources{Dir: filepath.Join(above, dir)}); p.Source != want {
			t.Errorf("%s: got %s", dir, p.Source)
		}
	}
}

func TestABrokenFileGivesOneWarningAndNoPool(t *testing.T) {
	for text, want := range map[string]string{
		"":                                   `no "slots"`,
		`{"slots":[]}`:                       `no "slots"`,
		`["a/m"]`:                            "expected an object",
		`{"slots":"a/m"}`:                    "must be a list",
		`{"slot":["a/m"]}`:                   `the key "slot"`,
		"{\"slots\":[\n\"a\",7]}":            "line 2: model \"a\" is not",
		"{\n\"slots\" []}":                   "line 2",
		strings.Repeat(" ", jsonc.MaxSize+1): "too large",
	} {
		p, warnings := resolveText(t, text)
		if len(p.Models()) != 0 || len(warnings) != 1 || !strings.Contains(warnings[0], want) ||
			!strings.Contains(warnings[0], "pool.json") || !strings.Contains(warnings[0], "there is no pool") {
			t.Errorf("%.40q: got %s and %q", text, p.Source, warnings)
		}
	}
}

func TestThePresetStandsBehindProfilesOnlyInAFileWithoutMistakes(t *testing.T) {
	const profiles = `"profiles":[{"agents":["reviewer"],"slots":["private/m"]}]`
	if p, warnings := resolveText(t, `{`+profiles+`}`); !p.Bundled || !slices.Equal(p.Slots, preset().Slots) || warnings != nil {
		t.Errorf("got %+v and %q", p, warnings)
	}
	for _, slots := range []string{`"slot":["private/m"]`, `"slots":["private"]`, `"slots":"private/m"`} {
		if p, warnings := resolveText(t, `{`+slots+`,`+profiles+`}`); !slices.Equal(p.Providers(), []string{"private"}) || len(warnings) != 1 {
			t.Errorf("%s: got %+v and %q", slots, p, warnings)
		}
	}
}

func TestAFileAsPeopleSaveItReadsLikeACleanOne(t *testing.T) {
	p, warnings := resolveText(t, "\ufeff// mine\r\n{\"Slots\": [{\"MODEL\": \" a/M \", \"Weight\": 2.5,},], \"$comment\": [],}\r\n")
	if !slices.Equal(p.Slots, []Slot{{"a/M", 2.5}}) || warnings != nil {
		t.Errorf("got %+v and %q", p, warnings)
	}
}

func TestUS2_ABadWeightWarnsAndCountsAsOne(t *testing.T) {
	for _, weight := range []string{"0", "-1", "101", `"many"`, "true", "[2]", "1e999"} {
		p, warnings := resolveText(t, `{"slots":[{"model":"a/m","weight":`+weight+`}]}`)
		if !slices.Equal(p.Slots, []Slot{{"a/m", 1}}) || len(warnings) != 1 || !strings.Contains(warnings[0], "line 1: a weight") {
			t.Errorf("%s: got %+v and %q", weight, p.Slots, warnings)
		}
	}
}

func TestTiersAndRepeatsWarn(t *testing.T) {
	p, warnings := resolveText(t, `{"slots":[{"model":"a/m","tier":"primary"},{"model":"b/m","tier":"overflow"},"a/m"]}`)
	if !slices.Equal(p.Slots, []Slot{{"a/m", 2}, {"b/m", 1}}) || len(warnings) != 3 {
		t.Errorf("got %+v and %q", p.Slots, warnings)
	}
}

func manySlots(n int) string {
	var slots []string
	for i := range n {
		slots = append(slots, fmt.Sprintf(`"a/m%d"`, i))
	}
	return `{"slots":[` + strings.Join(slots, ",") + `]}`
}

func TestUS7_SlotsPastTheCapAreDroppedWithOneWarning(t *testing.T) {
	p, warnings := resolveText(t, manySlots(40))
	if len(p.Slots) != 32 || len(warnings) != 1 || !strings.Contains(warnings[0], "at most 32") {
		t.Errorf("got %d slots and %q", len(p.Slots), warnings)
	}
}

func TestUS7_AModelSplitsAtItsFirstSlash(t *testing.T) {
	if m := Model("openrouter/nvidia/model:free"); m.Provider() != "openrouter" || m.ID() != "nvidia/model:free" {
		t.Errorf("got %q and %q", m.Provider(), m.ID())
	}
}

func TestUS23_AnyModelIsTakenVerbatimAndInSilence(t *testing.T) {
	p, warnings := resolveText(t, `{"slots":["anthropic/claude-opus-4","Made-Up/x/y z:9@eu"]}`)
	if !slices.Equal(p.Models(), []Model{"anthropic/claude-opus-4", "Made-Up/x/y z:9@eu"}) || warnings != nil {
		t.Errorf("got %+v and %q", p, warnings)
	}
}

func TestUS23_ThePresetIsCleanAndExplainsItself(t *testing.T) {
	text := string(presets.FreeTier())
	if p, warnings := resolveText(t, text); len(p.Slots) == 0 || warnings != nil {
		t.Errorf("got %+v and %q", p, warnings)
	}
	for _, want := range []string{"mechanical work", "you may use any models", "~/.config/lacode/pool.json"} {
		if !strings.Contains(text, want) {
			t.Errorf("it does not say %q", want)
		}
	}
}

func TestProfilesChooseByParentAndAgent(t *testing.T) {
	p, warnings := resolveText(t, `{"slots":["plain/m"],"profiles":[
		{"parnet":"x/*","slots":["misspelt/m"]},
		{"parent":"[","slots":["unclosed/m"]},
		{"parent":"*/claude-*","agents":["implement-fast"],"slots":["both/m"]},
		{"parent":"Anthropic/*","slots":["parent/m"]},
		{"agents":["reviewer"],"slots":["agent/m"]},
		{"agents":["tester"]}]}`)
	if len(warnings) != 2 {
		t.Errorf("got %q", warnings)
	}
	for _, c := range []struct {
		agent        string
		parent, want Model
	}{
		{"implement-fast", "anthropic/claude-5", "both/m"},
		{"implement-fast", "openrouter/anthropic/claude-5", "both/m"},
		{"explore-fast", "anthropic/claude-5", "parent/m"},
		{"explore-fast", "openai/gpt", "plain/m"},
		{"context-manager", "", "plain/m"},
		{"reviewer", "anthropic/claude-5", "agent/m"},
		{"tester", "openai/gpt", "plain/m"},
		{"explore-deep", "anthropic/claude-5", ""},
	} {
		var got Model
		for _, slot := range p.For(c.agent, c.parent) {
			got += slot.Model
		}
		if got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestEditsKeepTheRestOfTheFile(t *testing.T) {
	const before = "// mine\n{\"slots\": [\n  {\"model\": \"a/m\", \"weight\": 2}, // fast\n  \"b/m\",\n], \"profiles\": [{\"slots\": [\"c/m\", \"b/m\"]}]}"
	for slot, want := range map[Slot]string{
		{"a/m", 5}: strings.Replace(before, "2}", "5}", 1),
		{"a/m", 0}: before,
		{"b/m", 3}: strings.Replace(before, `"b/m"`, `{"model": "b/m", "weight": 3}`, 1),
		{"d/m", 0}: strings.Replace(before, "\n]", "\n  {\"model\": \"d/m\", \"weight\": 1},\n]", 1),
	} {
		if got, err := SetSlot([]byte(before), slot); string(got) != want {
			t.Errorf("%v: got %q, %v", slot, got, err)
		}
	}
	want := strings.NewReplacer("  \"b/m\",\n", "", `, "b/m"`, "").Replace(before)
	if got, err := RemoveSlot([]byte(before), "b/m"); string(got) != want {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := SetSlot([]byte(manySlots(32)), Slot{Model: "b/m"}); err == nil {
		t.Error("a 33rd slot was added")
	}
}

func FuzzResolve(f *testing.F) {
	f.Add(presets.FreeTier())
	f.Add([]byte(`{"profiles":[{"parent":"[a-","agents":[1],"slots":[{"model":"a/b","tier":null}]}]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		p, warnings := Resolve(Sources{Options: text})
		slots := p.For("explore-fast", "a/b")
		if len(slots) == 0 && len(warnings) == 0 || len(slots) > maxSlots || slices.ContainsFunc(slots, func(s Slot) bool { return s.Model.check() != nil || checkWeight(s.Weight) != nil }) {
			t.Fatalf("got %+v", p)
		}
		if edited, err := SetSlot(text, Slot{"new/one", 7}); err == nil {
			if p, _ := Resolve(Sources{Options: edited}); !slices.Contains(p.Slots, Slot{"new/one", 7}) {
				t.Fatalf("setting a slot gave %q", edited)
			}
		}
	})
}

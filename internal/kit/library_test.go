package kit

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"
)

// libraryOf makes the files, by their paths below the folder of kits. A content that starts with "-> " makes a symlink.
func libraryOf(t *testing.T, files map[string]string) Library {
	t.Helper()
	dir := t.TempDir()
	for path, content := range files {
		path = filepath.Join(dir, path)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			must(t, os.Symlink(target, path))
		} else {
			must(t, os.WriteFile(path, []byte(content), 0o600))
		}
	}
	bundled := fstest.MapFS{"shipped/rules/shipped.md": {Data: []byte("Shipped.\n")}}
	return Library{Dir: dir, Shown: "kits", Bundled: bundled, Agents: []string{"claude", "pi"}}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refuses(t *testing.T, l Library, cause string) {
	t.Helper()
	if _, err := l.Load("a"); err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("want a refusal with %q, got %v", cause, err)
	}
}

func TestAKitIsRefusedWithTheCause(t *testing.T) {
	type files = map[string]string
	rule := func(text string) files { return files{"a/rules/r.md": text} }
	for cause, kit := range map[string]files{
		"kits/a/rules/r.md: this symlink leaves the kit":       {"a/rules/r.md": "-> ../../b/r.md", "b/r.md": "x"},
		"kits/a/rules: this symlink leaves the kit":            {"a/rules": "-> ../ab", "ab/r.md": "x"},
		"kits/a/skills/s/deep/x: this symlink leaves the kit":  {"a/skills/s/SKILL.md": "x", "a/skills/s/deep/x": "-> /etc/passwd"},
		"kits/a/kit.json: this symlink leaves the kit":         {"a/kit.json": "-> ../b.json", "b.json": "{}"},
		"kits/a/rules/r.md: this symlink leads nowhere":        rule("-> r.md"),
		"a symlink leads back to this folder":                  {"a/skills/s/SKILL.md": "x", "a/skills/s/again": "-> ."},
		`"../b" is not a usable name`:                          {"a/kit.json": `{"extends": ["../b"]}`},
		"circle: a → b → c → a":                                {"a/kit.json": `{"extends": "b"}`, "b/kit.json": `{"extends": ["c"]}`, "c/kit.json": `{"extends": ["a"]}`},
		"a extends a kit that cannot be used: there is no kit": {"a/kit.json": `{"extends": ["b"]}`},
		"the kits b and a define the rule r differently":       {"a/kit.json": `{"extends": ["b"]}`, "a/rules/r.md": "x", "b/rules/r.md": "y"},
		"the kits b and a define the rule R differently":       {"a/kit.json": `{"extends": ["b"]}`, "a/rules/R.md": "x", "b/rules/r.md": "x"},
		"are one file on a disk that ignores letter case":      {"a/rules/r.md": "x", "a/rules/R.md": "y"},
		`kit.json: lacode knows no key "extend"`:               {"a/kit.json": `{"extend": ["b"]}`},
		`kit.json: "extends" has the wrong type`:               {"a/kit.json": `{"extends": 1}`},
		"kits/a/skills/s/SKILL.md is missing":                  {"a/skills/s/notes.md": "x"},
		"lacode's own plugin has this name":                    {"a/skills/lacode/SKILL.md": "x"},
		`"my rule" is not a usable name`:                       {"a/rules/my rule.md": "x"},
		"holds a control character":                            {"a/skills/s/SKILL.md": "x", "a/skills/s/\x1b[2J": "x"},
		"r.md:3: the front matter is not valid YAML":           rule("---\na: 1\nb: c: d\ne: 2\n---\n"),
		"r.md:4: the front matter is not valid YAML":           rule("\ufeff---\r\na: 1\r\nb: 2\r\nhint: [x] [y]\r\nc: 3\r\n---\r\n"),
		"r.md:5: the front matter is not valid YAML":           rule("\n---\na: 1\nb:\n\t- tab\n---\n"),
		"r.md:1: the front matter that starts here never ends": rule("---\na: 1\nText\n"),
		"r.md:2: the front matter must be lines":               rule("---\njust words\n---\n"),
		`r.md:3: the key "a" is repeated`:                      rule("---\na: 1\na: 2\n---\n"),
		"r.md:3: lacode does not follow YAML aliases":          rule("---\na: &x 1\nb: *x\n---\n"),
		`r.md:3: lacode knows no agent "cluade"`:               rule("---\ntargets:\n  cluade: false\n---\n"),
		"r.md:2: under `targets`, give each agent's name":      rule("---\ntargets: [claude]\n---\n"),
		"r.md:2: this is not UTF-8 text":                       rule("Fine\ncaf\xe9\n"),
		"r.md:2: this marks a rule that lacode wrote":          rule("Text\n<!-- lacode rule other: end -->\n"),
		"the front matter is longer than 64 KiB":               rule("---\na: " + strings.Repeat("x", maxFrontMatter) + "\n---\n"),
		"rules hold at most 1 MiB":                             {"a/kit.json": `{"extends": "b"}`, "a/rules/r.md": strings.Repeat("x", maxRules/2), "b/rules/q.md": strings.Repeat("x", maxRules/2)},
	} {
		t.Run(cause, func(t *testing.T) { refuses(t, libraryOf(t, kit), cause) })
	}
}

func TestAPipeInAKitIsRefusedAndNotRead(t *testing.T) {
	l := libraryOf(t, map[string]string{"a/rules/r.md": "x"})
	must(t, syscall.Mkfifo(filepath.Join(l.Dir, "a/rules/pipe.md"), 0o600))
	refuses(t, l, "pipe.md: it is not a regular file")
}

func TestAKitMayReachItsLimitsButNotPassThem(t *testing.T) {
	files := map[string]string{"a/kit.json": `{"extends": ["b"]}`, "b/kit.json": "{}", "b/skills/s/SKILL.md": ""}
	for i := range MaxFiles - 1 {
		files[fmt.Sprint("b/skills/s/", i)] = ""
	}
	l := libraryOf(t, files)
	_, err := l.Load("a")
	must(t, err)
	must(t, os.CopyFS(filepath.Join(l.Dir, "a/rules"), fstest.MapFS{"r.md": {}}))
	refuses(t, l, "a, with the kits that it extends: it has too many files: a kit holds at most 2,000 files")

	l = libraryOf(t, map[string]string{"a/skills/s/SKILL.md": "x", "a/skills/s/big": ""})
	must(t, os.Truncate(filepath.Join(l.Dir, "a/skills/s/big"), MaxBytes))
	refuses(t, l, "kits/a: it is too large")
}

func TestAKitAsPeopleSaveItIsTheSameKit(t *testing.T) {
	const skill, command = "---\nname: s\ndescription: Does it\n---\nDo it.\n", "No front matter.\n"
	clean, err := libraryOf(t, map[string]string{"a/skills/s/SKILL.md": skill, "a/commands/c.md": command, "a/kit.json": `{"extends":["shipped"]}`}).Load("a")
	must(t, err)
	windows := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }
	for name, files := range map[string]map[string]string{
		"Windows":                      {"a/skills/s/SKILL.md": windows(skill), "a/commands/c.md": windows(command), "a/kit.json": windows("{ // ours\n\"extends\": [\"shipped\",],\n}")},
		"letter case and the singular": {"a/Skills/s/skill.md": skill, "a/command/c.MD": command, "a/Kit.json": `{"Extends": "shipped"}`},
		"clutter": {"a/skills/s/SKILL.md": skill, "a/skills/s/.DS_Store": "x", "a/skills/s/.git/HEAD": "x", "a/commands/c.md": command, "a/commands/.c.md.swp": "x",
			"a/LICENSE": "x", "a/kit.json": `{"extends": ["shipped", "shipped"]}`},
		"symlinks inside": {"a": "-> .real", ".real/skills/s/SKILL.md": skill, ".real/commands/c.md": "-> ../texts/c", ".real/texts/c": command, ".real/kit.json": `{"extends": ["shipped"]}`},
		"two ways to one kit": {"a/kit.json": `{"extends": ["b", "c"]}`, "b/kit.json": `{"extends": ["shipped"]}`, "c/kit.json": `{"extends": ["shipped"]}`,
			"b/commands/c.md": command, "c/commands/c.md": windows(command), "c/skills/s/SKILL.md": skill},
	} {
		got, err := libraryOf(t, files).Load("a")
		if err != nil || got.Digest() != clean.Digest() || len(got.Items) != 3 || len(got.Ignored) > 0 {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func FuzzManifest(f *testing.F) {
	f.Add([]byte(`{"description": "x", "extends": ["a"],} // c`))
	f.Fuzz(func(t *testing.T, content []byte) {
		if description, extends, err := parseManifest(content); err != nil && (description != "" || extends != nil) {
			t.Errorf("a refused file gave %q and %q", description, extends)
		}
	})
}

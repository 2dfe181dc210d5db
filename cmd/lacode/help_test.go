package main

import (
	"bytes"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/lacode-dev/lacode/cmd/lacode/internal/app"
	"github.com/lacode-dev/lacode/internal/session/approval"
)

func TestEveryHelpPageHasAnExampleAndPlainFlags(t *testing.T) {
	var check func(*cobra.Command)
	check = func(cmd *cobra.Command) {
		if cmd.Hidden {
			return
		}
		var page bytes.Buffer
		cmd.SetOut(&page)
		cmd.InitDefaultHelpFlag()
		if err := cmd.Help(); err != nil {
			t.Fatal(err)
		}
		if !strings.Contains(cmd.Example, cmd.CommandPath()) || !strings.Contains(page.String(), cmd.Example) {
			t.Errorf("%s has no example of itself", cmd.CommandPath())
		}
		for _, jargon := range []string{"[=true", " string ", " strings ", " int ", " duration ", "help for"} {
			if _, flags, _ := strings.Cut(page.String(), "\nFlags:\n"); strings.Contains(flags, jargon) {
				t.Errorf("the flags of %s say %q", cmd.CommandPath(), jargon)
			}
		}
		if cmd.Parent() == cmd.Root() && cmd.GroupID == "" && cmd.Name() != "help" {
			t.Errorf("%s is in no group", cmd.Name())
		}
		for _, sub := range cmd.Commands() {
			check(sub)
		}
	}
	check(newRoot())
}

func TestAQuestionIsPrintedOnceWithAnExampleThatFitsIt(t *testing.T) {
	options := []approval.Option{{Label: "Postgres", Description: "as in production"}, {Label: "SQLite"}}
	one := approval.Question{Text: "Which database?", Options: options}
	several := approval.Question{Text: "Which parts?", Options: []approval.Option{{Label: "Docs"}, {Label: "Tests"}}, Multiple: true}
	open := approval.Question{Text: "Which name?"}
	for example, form := range map[string]approval.Form{
		"1": {one}, "1,2": {several}, "'your own words'": {open}, "1 1,2 'your own words'": {one, several, open},
	} {
		var p app.Prompt
		p.Notice = form.Notice("Question")
		p.ID = "k3x"
		var out strings.Builder
		printPrompt(&out, p)
		for _, q := range form {
			for _, text := range append([]approval.Option{{Label: q.Text}}, q.Options...) {
				if count := strings.Count(out.String(), text.Label); count != 1 {
					t.Errorf("%q is there %d times in\n%s", text.Label, count, &out)
				}
			}
		}
		if !strings.HasSuffix(out.String(), ":\n  lacode answer k3x "+example+"\n") {
			t.Errorf("want the example %s in\n%s", example, &out)
		}
	}
}

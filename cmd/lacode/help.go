package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// helpWidth is the column at which a flag's description wraps.
const helpWidth = 88

// addGroup adds commands to the root under one heading of its help page, in this order.
func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
	}
	root.AddCommand(commands...)
}

// printUsage prints the part of a help page that follows the command's description.
// It replaces cobra's, which spells every switch as --name[=true|false] and wraps no line.
func printUsage(cmd *cobra.Command) error {
	out := cmd.OutOrStdout()
	usage := cmd.CommandPath() + strings.TrimPrefix(cmd.Use, cmd.Name())
	if cmd.HasAvailableSubCommands() {
		usage += " COMMAND"
	}
	fmt.Fprintf(out, "Usage:\n  %s\n", usage)
	if cmd.HasExample() {
		fmt.Fprintf(out, "\nExamples:\n%s\n", cmd.Example)
	}
	for _, group := range append(slices.Clone(cmd.Groups()), &cobra.Group{Title: "Commands"}) {
		printCommands(out, cmd, group)
	}
	printFlags(out, cmd)
	if cmd.HasAvailableSubCommands() {
		fmt.Fprintf(out, "\nRun `%s COMMAND --help` for a command's flags and examples.\n", cmd.CommandPath())
	}
	return nil
}

func printCommands(out io.Writer, parent *cobra.Command, group *cobra.Group) {
	heading := "\n" + group.Title + ":\n"
	for _, cmd := range parent.Commands() {
		if cmd.GroupID == group.ID && cmd.IsAvailableCommand() {
			fmt.Fprintf(out, "%s  %-11s %s\n", heading, cmd.Name(), cmd.Short)
			heading = ""
		}
	}
}

func printFlags(out io.Writer, cmd *cobra.Command) {
	var rows [][2]string
	width := 0
	add := func(flag *pflag.Flag) {
		if !flag.Hidden {
			name, text := describeFlag(flag)
			rows, width = append(rows, [2]string{name, text}), max(width, len(name))
		}
	}
	cmd.LocalFlags().VisitAll(add)
	cmd.InheritedFlags().VisitAll(add)
	fmt.Fprintln(out, "\nFlags:")
	for _, row := range rows {
		name := row[0]
		for _, line := range wrapWords(row[1], helpWidth-width-4) {
			fmt.Fprintf(out, "  %-*s  %s\n", width, name, line)
			name = ""
		}
	}
}

// describeFlag returns a flag as it is typed, such as "-n, --lines N", and what it does.
func describeFlag(flag *pflag.Flag) (name, text string) {
	value, text := pflag.UnquoteUsage(flag)
	name = "    --" + flag.Name
	if flag.Shorthand != "" {
		name = "-" + flag.Shorthand + ", --" + flag.Name
	}
	switch {
	case flag.Value.Type() == "bool":
	case flag.NoOptDefVal != "":
		name += "[=" + value + "]"
	default:
		name += " " + value
	}
	if !slices.Contains([]string{"", "false", "0", "0s", "[]"}, flag.DefValue) {
		text += " (default " + flag.DefValue + ")"
	}
	// cobra adds these two flags itself, as "help for lacode".
	return name, cmp.Or(map[string]string{"help": "show this page", "version": "print the version"}[flag.Name], text)
}

// wrapWords breaks a text into lines of at most width bytes, between words.
func wrapWords(text string, width int) (lines []string) {
	for _, word := range strings.Fields(text) {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+1+len(word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

// describeCompletion gives cobra's own command for shell completion the examples that it lacks.
func describeCompletion(completion *cobra.Command) {
	completion.Short = "Print the script that completes lacode's commands in a shell"
	examples := map[string]string{
		"bash":       "  source <(lacode completion bash)",
		"zsh":        "  source <(lacode completion zsh)",
		"fish":       "  lacode completion fish | source",
		"powershell": "  lacode completion powershell | Out-String | Invoke-Expression",
	}
	completion.Example = examples["bash"]
	for _, shell := range completion.Commands() {
		shell.Example, shell.Args = examples[shell.Name()], argsOfUse
	}
}

package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// A failure is an error from a command's work. Every other error is misuse,
// which is how cobra's own checks of flags and arguments exit 2.
type failure struct{ error }

// misuse marks an error from a command's work as the caller's mistake.
type misuse struct{ error }

// argsOfUse checks the number of arguments against the command's usage line, and names the one that is missing.
// In that line a word in brackets is optional, and one with three dots may be repeated.
func argsOfUse(cmd *cobra.Command, args []string) error {
	words := slices.DeleteFunc(strings.Fields(cmd.Use)[1:], func(word string) bool { return word == "[--]" })
	required := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return strings.HasPrefix(word, "[") })
	name := strings.TrimPrefix(cmd.CommandPath(), "lacode ")
	switch {
	case len(args) < len(required):
		return fmt.Errorf("%s needs %s", name, strings.ReplaceAll(listOf(required[len(args):]), "...", ""))
	case len(args) <= len(words) || strings.Contains(cmd.Use, "..."):
		return nil
	case len(words) == 0 && cmd.Flags().Lookup("remote") != nil:
		return fmt.Errorf("%s takes no argument, but got %q; name a host with --remote HOST", name, args[0])
	case len(words) == 0:
		return fmt.Errorf("%s takes no argument, but got %q", name, args[0])
	}
	return fmt.Errorf("%q is one argument too many for %s %s; put quotes around a text with spaces", args[len(words)], name, strings.Join(words, " "))
}

// knownCommand refuses a word that is none of a command's subcommands, and suggests the nearest.
func knownCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	cmd.SuggestionsMinimumDistance = 2
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		return fmt.Errorf("unknown command %q (did you mean %s?)", args[0], near[0])
	}
	return fmt.Errorf("unknown command %q", args[0])
}

// explainFlagError rewords the flag parser's errors, which quote Go's own functions.
func explainFlagError(_ *cobra.Command, err error) error {
	if missing, found := errors.AsType[*pflag.ValueRequiredError](err); found {
		name, _ := describeFlag(missing.GetFlag())
		return fmt.Errorf("--%s needs a value, as in %s", missing.GetFlag().Name, name[strings.Index(name, "--"):])
	}
	invalid, found := errors.AsType[*pflag.InvalidValueError](err)
	if !found {
		return err
	}
	rule, known := map[string]string{
		"bool": "must be true or false", "int": "must be a whole number", "uint16": "must be a port, from 0 to 65535",
	}[invalid.GetFlag().Value.Type()]
	if !known {
		rule = invalid.Unwrap().Error()
	}
	return fmt.Errorf("--%s %s, not %q", invalid.GetFlag().Name, rule, invalid.GetValue())
}

// onlyOneOf returns a check that at most one of these flags was given.
func onlyOneOf(names ...string) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		var given []string
		for _, name := range names {
			if cmd.Flags().Changed(name) {
				given = append(given, "--"+name)
			}
		}
		if len(given) > 1 {
			return fmt.Errorf("%s cannot be used together", listOf(given))
		}
		return nil
	}
}

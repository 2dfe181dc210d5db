package jump

import (
	"net/url"
	"strings"
)

// The options of ssh(1) that take a value, and those that leave a login without a terminal.
const sshOptionsWithValue, sshOptionsWithoutTerminal = "BbcDEeFIiJLlmOoPpQRSWw", "fNnTW"

// destination parses the command line of an ssh or a mosh-client. It returns where the login goes,
// and whether it has a terminal there.
func destination(program string, args []string) (to string, hasTerminal bool) {
	if len(args) < 2 {
		return "", false
	}
	if program == "mosh-client" {
		return moshDestination(args[1]), true
	}
	var flags, command string
	// ssh takes options on both sides of the destination.
	for i, optionsEnded := 1, false; i < len(args) && command == ""; i++ {
		switch arg := args[i]; {
		case arg == "--" && !optionsEnded:
			optionsEnded = true
		case strings.HasPrefix(arg, "-") && !optionsEnded:
			withValue := strings.IndexAny(arg, sshOptionsWithValue)
			if withValue == len(arg)-1 {
				i++
			} else if withValue >= 0 {
				arg = arg[:withValue+1]
			}
			flags += arg
		case to == "":
			to = arg
		default:
			command = arg
		}
	}
	return to, !strings.ContainsAny(flags, sshOptionsWithoutTerminal)
}

// moshDestination reads "-# ARGUMENTS |", in which mosh shows what the user typed, joined by blanks.
// An option's value may have held blanks too, so it takes the last word before any command.
func moshDestination(shown string) (to string) {
	typed, _, _ := strings.Cut(strings.TrimSuffix(strings.TrimPrefix(shown, "-#"), "|"), " -- ")
	words := strings.Fields(typed)
	if len(words) == 0 {
		_, typed, _ = strings.Cut(strings.TrimSuffix(shown, "|"), " -- ")
		words = strings.Fields(typed)
	}
	// With no option in front, it is the first word.
	if len(words) > 0 && !strings.HasPrefix(words[0], "-") {
		return words[0]
	}
	for _, word := range words {
		if !strings.HasPrefix(word, "-") {
			to = word
		}
	}
	return to
}

// hostOf returns the host of a destination, without the user or the rest of a URL.
func hostOf(to string) string {
	if u, err := url.Parse(to); err == nil && u.Scheme == "ssh" {
		to = u.Hostname()
	}
	return strings.ToLower(to[strings.LastIndex(to, "@")+1:])
}

package notices

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/plugin/internal/host"
)

// The choices, spelled as opencode's reply call takes them.
const once, always, reject = "once", "always", "reject"

const (
	// maxApprovable is the most characters that a button may approve.
	maxApprovable = 160
	// maxDetail bounds each long text of a prompt. Escaping can double it, and a payload holds 64 KiB.
	maxDetail = 24 << 10
	// maxDiff is where the shim cuts a diff, whose line counts are then unknown.
	maxDiff = 200_000
)

type permission struct {
	Type string
	// Patterns is what opencode matched against its rules, and Always what "always" would allow.
	Patterns, Always []string
	Command, Workdir string
	Directory        string
	Diff             string
	// Input is the tool call's arguments, as JSON.
	Input string
}

// request says what is asked for, and whether that is all of it.
func (p permission) request() (text string, whole bool) {
	patterns := strings.Join(p.Patterns, ", ")
	command := p.Command
	if p.Workdir != "" {
		command = "(in " + p.Workdir + ") " + command
	}
	switch {
	case p.Type == "bash" || p.Type == "shell":
		// The patterns are the command's parts, without what joins them.
		if p.Command == "" {
			return patterns, false
		}
		return command, true
	case p.Type == "external_directory":
		var directories []string
		for _, pattern := range p.Patterns {
			directories = append(directories, cmp.Or(strings.TrimSuffix(strings.TrimRight(pattern, "*"), "/"), "/"))
		}
		text = cmp.Or(p.Directory, strings.Join(directories, ", "))
		if p.Command != "" {
			text += ", for: " + command
		}
		return text, true
	case p.Diff != "":
		added, removed := countLines(p.Diff)
		return fmt.Sprintf("%s (+%d −%d lines)", patterns, added, removed), len(p.Diff) < maxDiff
	case patterns == "*" || patterns == "":
		return cmp.Or(p.Input, patterns), p.Input != ""
	}
	return patterns, true
}

func (p permission) summary() string {
	request, _ := p.request()
	return wire.Cut(wire.CleanLine(request), maxLine)
}

// countLines follows the hunks' own lengths, as a removed "-- comment" looks like a file's header.
func countLines(diff string) (added, removed int) {
	oldLeft, newLeft := 0, 0
	for line := range strings.Lines(diff) {
		switch fields := strings.Fields(line); {
		case strings.HasPrefix(line, "@@ ") && len(fields) > 2:
			oldLeft, newLeft = hunkLength(fields[1]), hunkLength(fields[2])
		case line[0] == '+' && newLeft > 0:
			added, newLeft = added+1, newLeft-1
		case line[0] == '-' && oldLeft > 0:
			removed, oldLeft = removed+1, oldLeft-1
		case line[0] == ' ' || line[0] == '\n':
			oldLeft, newLeft = oldLeft-1, newLeft-1
		}
	}
	return added, removed
}

// hunkLength reads "-12,3", or "-12" for one line.
func hunkLength(span string) int {
	start, length := 0, 1
	_, _ = fmt.Sscanf(span, "%d,%d", &start, &length)
	return length
}

// notice is the prompt. A refusal would settle this many requests.
func (p permission) notice(root host.Session, waiting int) wire.Notice {
	request, whole := p.request()
	line := wire.CleanLine(request)
	seen := whole && showsAsItIs(request)
	n := wire.Notice{Kind: wire.KindPermission, Icon: wire.IconWarning, Title: headline("Permission", root)}
	if characters := []rune(line); len(characters) > maxApprovable {
		line, seen = string(characters[:maxApprovable])+"…", false
	}
	n.Body = wire.Cut(wire.CleanLine(p.Type), maxTitle) + ": " + line

	var detail []string
	request = wire.Clean(request)
	if !seen {
		n.Body += "\nTo allow it, read it whole in opencode or with:"
		detail = append(detail, "The request:\n"+shorten(request, maxDetail))
	}
	if p.Diff != "" && len(request) < maxDetail/8 {
		detail = append(detail, shorten(wire.Clean(p.Diff), maxDetail))
	}
	// Not even `lacode answer` approves a request that it cannot print.
	if len(request) <= maxDetail {
		n.Choices = append(n.Choices, wire.Choice{Key: once, Label: "Allow once", Hidden: !seen})
		if scope := wire.CleanLine(strings.Join(p.Always, ", ")); scope != "" && len(scope) <= maxCause {
			detail = append(detail, fmt.Sprintf("Always would allow %s for: %s", wire.Cut(p.Type, maxTitle), scope))
			n.Choices = append(n.Choices, wire.Choice{Key: always, Label: "Always", Hidden: true})
		}
	}
	refusal := wire.Choice{Key: reject, Label: "Reject"}
	if waiting > 1 {
		refusal.Label = fmt.Sprintf("Reject all %d", waiting)
	}
	n.Choices, n.Detail = append(n.Choices, refusal), strings.Join(detail, "\n\n")
	return n
}

// showsAsItIs is false if the desktop would replace a character, or draw nothing for it.
func showsAsItIs(text string) bool {
	return wire.Clean(text) == text && !strings.ContainsFunc(text, func(r rune) bool {
		return r == utf8.RuneError || r == '⏎' || unicode.Is(unicode.Cf, r)
	})
}

func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return wire.Cut(text, limit) + "\n(The rest is too long to send. Read it in opencode.)"
}

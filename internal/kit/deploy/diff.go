package deploy

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/lacode-dev/lacode/internal/edits"
	"github.com/lacode-dev/lacode/internal/kit"
)

// A diff shows the lines of files up to the first size, and only names the files once it has reached the second.
const maxDiffedFile, maxDiff = 1 << 20, 4 << 20

// diffOf shows some revisions. shown gives the name that a path has in it.
func diffOf(revisions []edits.Revision, shown func(path string) string) string {
	var text strings.Builder
	for _, r := range revisions {
		if text.Len() > maxDiff || !isShortText(r.Before) || !isShortText(r.After) {
			fmt.Fprintf(&text, "%s goes from %d to %d bytes, which are not shown\n", shown(r.Path), len(r.Before), len(r.After))
		} else {
			text.WriteString(unified(shown(r.Path), r.Before, r.After))
		}
	}
	return text.String()
}

// DiffOfNew shows the files of a kit that is about to be made in folder.
func DiffOfNew(folder string, k kit.Kit) string {
	var revisions []edits.Revision
	for _, f := range k.Files() {
		revisions = append(revisions, edits.Revision{Path: f.Path, After: f.Content})
	}
	return diffOf(revisions, func(path string) string { return folder + "/" + path })
}

func isShortText(content []byte) bool {
	return len(content) <= maxDiffedFile && utf8.Valid(content) && !bytes.ContainsRune(content, 0)
}

// unified is a diff in the usual format, in which nil content is a file that does not exist.
func unified(name string, before, after []byte) string {
	nameOf := func(content []byte) string {
		if content == nil {
			return "/dev/null"
		}
		return name
	}
	// The library's first line only repeats the two names.
	_, text, _ := strings.Cut(string(diff.Diff(nameOf(before), before, nameOf(after), after)), "\n")
	return text
}

package board

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestADiffIsColouredByItsHunks(t *testing.T) {
	var d document
	d.addCode("-rf is no removal\n--- a/q.sql\n+++ b/q.sql\n@@ -1,2 +1,2 @@\n select\n--- a comment\n+new\nAlways would allow\n- any edit")
	var got []tone
	for _, p := range d {
		got = append(got, p.line[0].tone)
	}
	if diff := cmp.Diff([]tone{plain, faint, faint, accent, plain, bad, good, plain, plain}, got); diff != "" {
		t.Error(diff)
	}
}

func TestMarkdownLosesOnlyTheMarksOfBoldText(t *testing.T) {
	var d document
	d.addMarkdown("Delete **all** of **/build/** and `a*b`\n<!-- and this -->\n[a](http://b)")
	var got []string
	for _, p := range d {
		got = append(got, p.String())
	}
	if diff := cmp.Diff([]string{"Delete all of **/build/** and `a*b`", "<!-- and this -->", "[a](http://b)"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestAWrappedCommandIsWholeAndMarked(t *testing.T) {
	command := "echo 日本語 " + strings.Repeat("a b", 30) + strings.Repeat(" ", 70) + "; rm x"
	var d document
	d.addCode(command)
	for width := minWidth - 2; width < 100; width++ {
		var rows []string
		for _, w := range d.wrap(width) {
			if rows = append(rows, w.String()); w.width() > width {
				t.Fatalf("%q is wider than %d", w.String(), width)
			}
		}
		if got := strings.ReplaceAll(strings.Join(rows, "\n"), "\n↪ ", ""); got != command {
			t.Fatalf("at %d it reads %q", width, got)
		}
	}
}

package agents

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
)

// tableUnder gives the cells of the Markdown table whose first heading is this one, with its header first.
func tableUnder(page, heading string) (rows [][]string) {
	for line := range strings.Lines(page) {
		cells := strings.Split(strings.Trim(strings.ReplaceAll(line, "`", ""), "| \n"), " | ")
		switch {
		case rows == nil && cells[0] != heading, strings.HasPrefix(line, "|---"):
		case !strings.HasPrefix(line, "|"):
			return rows
		default:
			rows = append(rows, cells)
		}
	}
	return rows
}

func TestTheDocsSayWhatEachAgentSupports(t *testing.T) {
	page, err := os.ReadFile("../../docs/supported-agents.md")
	if err != nil {
		t.Fatal(err)
	}
	support, reasons := tableUnder(string(page), "Scenario"), tableUnder(string(page), "Agent")
	if len(support) != 1+len(scenarios()) {
		t.Fatalf("the table has %d rows below its header, and there are %d scenarios", len(support)-1, len(scenarios()))
	}
	if columns := support[0][2:]; len(columns) != len(drivers()) {
		t.Fatalf("the table speaks for %q, and there are %d drivers", columns, len(drivers()))
	}
	for _, d := range drivers() {
		column := slices.Index(support[0], d.column)
		if column < 0 {
			t.Fatalf("the table has no column %q", d.column)
		}
		left := maps.Clone(d.cannot)
		for i, sc := range scenarios() {
			row, want := support[i+1], "yes"
			if d.cannot[sc.name] != "" {
				want = "no"
			}
			if row[0] != sc.name || row[column] != want {
				t.Errorf("%s: want %q in the row %q, got %q in %q", d.column, want, sc.name, row[column], row[0])
			}
			delete(left, sc.name)
		}
		if len(left) > 0 {
			t.Errorf("%s: these are no scenarios: %q", d.column, left)
		}
		documented, want := map[string]string{}, map[string]string{}
		for _, row := range reasons {
			if row[0] == d.column {
				documented[row[1]] = row[2]
			}
		}
		for name, reason := range d.cannot {
			want[name] = strings.ReplaceAll(reason, "`", "")
		}
		if !maps.Equal(documented, want) {
			t.Errorf("%s: the docs give the reasons %q, and the driver %q", d.column, documented, want)
		}
	}
}

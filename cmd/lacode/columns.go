package main

import (
	"io"
	"os"
	"strings"

	"github.com/rivo/uniseg"
	"golang.org/x/term"
)

// maxColumn keeps one long name from pushing every row's last column off the screen.
const maxColumn = 32

// printColumns lines rows up by the cells that their characters take, which
// tabwriter does not know. It cuts each row at width, unless that is 0.
func printColumns(out io.Writer, rows [][]string, width int) {
	widths := make([]int, len(rows[0])-1)
	for _, row := range rows {
		for i := range widths {
			widths[i] = max(widths[i], min(cells(row[i]), maxColumn))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, room := range widths {
			text := cutToWidth(row[i], room)
			line.WriteString(text + strings.Repeat(" ", room-cells(text)+2))
		}
		text := strings.TrimRight(line.String()+row[len(widths)], " ")
		if width > 0 {
			text = cutToWidth(text, width)
		}
		_, _ = io.WriteString(out, text+"\n")
	}
}

func cells(text string) int {
	if !strings.ContainsFunc(text, func(r rune) bool { return r > '~' }) {
		return len(text)
	}
	return uniseg.StringWidth(text)
}

func cutToWidth(text string, width int) string {
	if cells(text) <= width {
		return text
	}
	used, end := 0, 0
	for graphemes := uniseg.NewGraphemes(text); graphemes.Next() && used+graphemes.Width() < width; {
		used += graphemes.Width()
		_, end = graphemes.Positions()
	}
	return text[:end] + "…"
}

// terminalWidth is 0 if out is no terminal.
func terminalWidth(out io.Writer) (width int) {
	if file, isFile := out.(*os.File); isFile {
		width, _, _ = term.GetSize(int(file.Fd()))
	}
	return max(width, 0)
}

package main

import (
	"io"
	"os"

	"golang.org/x/term"
)

// A colour is the number by which a terminal knows it.
type colour string

const (
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
	faint  colour = "2"
)

// takesColour reports whether out is a terminal whose user has not asked for plain text.
func takesColour(out io.Writer) bool {
	file, isFile := out.(*os.File)
	return isFile && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && term.IsTerminal(int(file.Fd()))
}

// paint colours one of lacode's own words, if out takes colour.
func paint(out io.Writer, c colour, word string) string {
	if !takesColour(out) {
		return word
	}
	return "\x1b[" + string(c) + "m" + word + "\x1b[0m"
}

package main

import (
	"io"
	"os"
	"strings"

	"golang.org/x/term"
	"rsc.io/qr"
)

// drawQR draws two rows of the code in each line of text, with blocks for its light parts. That suits
// a dark background; with colour it brings its own. It draws nothing for a text that is too long.
func drawQR(text string, colour bool) string {
	const margin, whiteOnBlack, plain = 4, "\x1b[38;5;231;48;5;16m", "\x1b[0m"
	code, err := qr.Encode(text, qr.L)
	if err != nil {
		return ""
	}
	glyphs := map[[2]bool]string{{false, false}: "█", {false, true}: "▀", {true, false}: "▄", {true, true}: " "}
	var drawing strings.Builder
	for y := -margin; y < code.Size+margin; y += 2 {
		line := ""
		for x := -margin; x < code.Size+margin; x++ {
			line += glyphs[[2]bool{code.Black(x, y), code.Black(x, y+1)}]
		}
		if colour {
			line = whiteOnBlack + line + plain
		}
		drawing.WriteString(line + "\n")
	}
	return drawing.String()
}

func isTerminal(out io.Writer) bool {
	file, isFile := out.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

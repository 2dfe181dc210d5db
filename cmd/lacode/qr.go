package main

import (
	"strings"

	"rsc.io/qr"
)

// drawQR draws two rows of the code in each line of text. Without colour it suits a dark background.
// It draws nothing for a text that is too long.
func drawQR(text string, inColour bool) string {
	const margin = 4
	code, err := qr.Encode(text, qr.L)
	if err != nil {
		return ""
	}
	// The cells for two light parts, a dark one below, a dark one above, and two dark ones.
	cells, start, end := [4]string{"█", "▀", "▄", " "}, "", ""
	if inColour {
		// Many fonts leave gaps between blocks, so a whole cell is drawn by its background.
		cells, start, end = [4]string{" ", "▄", "\x1b[7m▄\x1b[27m", "\x1b[7m \x1b[27m"}, "\x1b[38;5;16;48;5;231m", "\x1b[0m"
	}
	dark := func(x, y int) int {
		if code.Black(x, y) {
			return 1
		}
		return 0
	}
	var drawing strings.Builder
	for y := -margin; y < code.Size+margin; y += 2 {
		drawing.WriteString(start)
		for x := -margin; x < code.Size+margin; x++ {
			drawing.WriteString(cells[2*dark(x, y)+dark(x, y+1)])
		}
		drawing.WriteString(end + "\n")
	}
	return drawing.String()
}

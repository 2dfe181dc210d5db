package main

import (
	"regexp"
	"strings"
	"testing"

	"rsc.io/qr"
)

// seen gives the dark squares that a terminal with light letters on a dark ground shows of a drawing.
func seen(drawing string) (rows [][]bool) {
	cell := regexp.MustCompile("\x1b\\[[0-9;]*m|.")
	for line := range strings.Lines(drawing) {
		var upper, lower []bool
		darkInk := false
		for _, c := range cell.FindAllString(line, -1) {
			switch c {
			case "\x1b[38;5;16;48;5;231m", "\x1b[27m":
				darkInk = true
			case "\x1b[7m", "\x1b[0m":
				darkInk = false
			default:
				upper, lower = append(upper, strings.Contains("█▀", c) == darkInk), append(lower, strings.Contains("█▄", c) == darkInk)
			}
		}
		rows = append(rows, upper, lower)
	}
	return rows
}

func TestAQRCodeIsDrawnDarkOnLightWithItsMargin(t *testing.T) {
	const address, margin = "https://ntfy.example.com/lacode-ask-abcdefghijklmnopqrstuvwxyz", 4
	code, err := qr.Encode(address, qr.L)
	if err != nil {
		t.Fatal(err)
	}
	for _, colour := range []bool{false, true} {
		rows := seen(drawQR(address, colour))
		for y := range code.Size + 2*margin {
			for x := range code.Size + 2*margin {
				if rows[y][x] != code.Black(x-margin, y-margin) {
					t.Fatalf("with colour %v, the square at %d,%d is wrong", colour, x, y)
				}
			}
		}
	}
}

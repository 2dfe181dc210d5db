//go:build desktops

package desktops

import (
	"fmt"
	"image"
	"regexp"
	"strconv"
	"strings"
)

// area is where the desktop draws its popups. It leaves the clock out.
func (d *desktop) area() image.Rectangle {
	switch d.name {
	case "gnome":
		return image.Rect(330, 34, 1030, 300)
	case "plasma":
		return image.Rect(930, 0, 1366, 716)
	}
	return image.Rect(1040, 0, 1366, 620)
}

func (d *desktop) crop() string {
	a := d.area()
	return fmt.Sprintf("%dx%d+%d+%d", a.Dx(), a.Dy(), a.Min.X, a.Min.Y)
}

// keep saves a screenshot for people to look at.
func (d *desktop) keep(name string) { d.root("screenshot", d.name+"-"+name+".png") }

// pixels is a hash of the popups' area.
func (d *desktop) pixels() string {
	d.root("screenshot", "/run/shot.ppm")
	return d.root("convert", "/run/shot.ppm", "-crop", d.crop(), "-format", "%#", "info:")
}

// still waits until the area differs from before and has stopped moving.
func (d *desktop) still(before string) (now string) {
	d.T.Helper()
	same := 0
	d.Await("the screen to change and settle", func() bool {
		last := now
		if now = d.pixels(); now == last && now != before {
			same++
		} else {
			same = 0
		}
		return same >= 3
	})
	return now
}

// A word is what the text recogniser read, and the middle of where it stands.
type word struct {
	text string
	at   image.Point
}

// read recognises the text in the popups' area. That is slow, so it is not done twice for the same pixels.
func (d *desktop) read() []word {
	if now := d.pixels(); now != d.readPixels {
		d.readPixels, d.readWords = now, d.recognise()
	}
	return d.readWords
}

// recognise reads the last screenshot.
func (d *desktop) recognise() (words []word) {
	const scale = 3
	// Dark text on white, with no frames around the buttons, is read best.
	levels := map[string][]string{"plasma": {"-level", "20%,65%"}, "gnome": {"-negate", "-level", "10%,55%"}}[d.name]
	if levels == nil {
		levels = []string{"-negate", "-level", "10%,55%"}
	}
	d.root(append(append([]string{"convert", "/run/shot.ppm", "-crop", d.crop(), "+repage", "-colorspace", "Gray", "-resize", fmt.Sprint(scale*100, "%")}, levels...), "/run/text.pgm")...)
	for line := range strings.Lines(d.root("tesseract", "/run/text.pgm", "-", "--psm", "11", "--dpi", "288", "tsv")) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		if len(fields) < 12 || fields[0] != "5" {
			continue
		}
		number := func(i int) int {
			n, _ := strconv.Atoi(fields[i])
			return n
		}
		middle := image.Pt(number(6)+number(8)/2, number(7)+number(9)/2).Div(scale)
		words = append(words, word{fields[11], middle.Add(d.area().Min)})
	}
	return words
}

// find returns where the last of some words stands, if all of them are on the screen.
func (d *desktop) find(wanted ...string) (at image.Point, found bool) {
	words, noise := d.read(), regexp.MustCompile(`^\W+|\W+$`)
	for _, text := range wanted {
		found = false
		for _, w := range words {
			if noise.ReplaceAllString(w.text, "") == text {
				at, found = w.at, true
			}
		}
		if !found {
			return at, false
		}
	}
	return at, true
}

// see waits until all the words are on the screen at once and stand still, and returns where the last one is.
func (d *desktop) see(wanted ...string) (at image.Point) {
	d.T.Helper()
	d.Await(fmt.Sprintf("%q on the screen", wanted), func() (found bool) {
		at, found = d.find(wanted...)
		return found && d.readPixels == d.pixels()
	})
	return at
}

// glimpse is see for a notice, which may have expired by the time that it has been read.
func (d *desktop) glimpse(text string) {
	d.T.Helper()
	d.Await(text+" on the screen", func() bool {
		_, found := d.find(text)
		return found
	})
}

func (d *desktop) seeNo(text string) {
	d.T.Helper()
	d.Await(text+" to leave the screen", func() bool {
		_, found := d.find(text)
		return !found
	})
}

func (d *desktop) xdotool(args ...string) { d.Laptop.Run(append([]string{"xdotool"}, args...)...) }

func (d *desktop) pointAt(at image.Point) {
	d.xdotool("mousemove", strconv.Itoa(at.X), strconv.Itoa(at.Y))
}

// rest moves the pointer away from the popups, which is also a sign that the user is there.
func (d *desktop) rest() {
	d.pointAt(image.Pt(200, 500))
	d.pointAt(image.Pt(210, 510))
}

// click waits for the words, and clicks on the last.
func (d *desktop) click(wanted ...string) {
	d.T.Helper()
	d.clickAt(d.see(wanted...))
}

func (d *desktop) clickAt(at image.Point) {
	d.pointAt(at)
	d.xdotool("click", "1")
	d.rest()
}

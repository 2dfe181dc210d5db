package receiver

import (
	"strconv"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/fit"
	"github.com/lacode-dev/lacode/internal/wire"
)

// A profile is how one notification server behaves with its default settings.
// docs/desktops.md gives the measurements.
type profile struct {
	// title and body are the room for a prompt's text. With sharedLines, the title's lines count
	// against the body's.
	title, body fit.Box
	sharedLines bool
	// joinsLines means that line breaks become spaces, and collapsesSpaces that a run of spaces becomes one.
	joinsLines, collapsesSpaces bool
	// spacesAsEntities means that even no-break spaces collapse, unless they are written as markup.
	spacesAsEntities bool

	// buttonRow is the room for all labels together, unless it is zero.
	buttonRow fit.Width
	// noButtons means that the server takes no actions, and hiddenButtons that only a menu or a command offers them.
	noButtons, hiddenButtons bool
	// focusesButton means that the first button may get the keyboard without a click.
	focusesButton bool
	// resident means that a popup with the "resident" hint stays open after a press or a click on
	// its text.
	resident bool
	// historyNeedsResident means that a notice without the "resident" hint loses its actions when
	// it expires.
	historyNeedsResident bool
	// staysOnClick means that a resident popup keeps its place on the screen through a click on its text.
	staysOnClick bool
	// inlineReply means that a popup can have a text field.
	inlineReply bool

	// seats is how many prompts, of all hosts together, the server keeps in sight. Zero is any number.
	seats int
	// oneBanner means that a popup keeps the screen to itself until it goes. Critical ones wait at the front.
	oneBanner bool
	// capsEachApp means that an app's new popups destroy its older ones.
	capsEachApp bool
	// newestOnly means that new popups push older ones out of sight, with no signal.
	newestOnly bool
	// showAgainEvery is set where a prompt can lose its buttons, or go out of sight, with no signal.
	showAgainEvery time.Duration
	// screenSaver is the bus name of a lock screen that takes popups away for good.
	screenSaver string

	// replacesInPlace is false where a replacement may stay hidden. The old popup is then closed first.
	replacesInPlace bool
	// desktopEntry means that the server's history needs the name of a .desktop file.
	desktopEntry bool
	// icons replaces those that the server's theme lacks. narrowedByIcon leaves a prompt without one.
	icons          map[string]string
	narrowedByIcon bool
}

// profileOf picks the profile for a server's name and version, and adjusts it to the server's
// capabilities.
func profileOf(name, version string, can func(capability string) bool) profile {
	p := strictProfile()
	switch strings.ToLower(name) {
	case "gnome-shell":
		p = gnomeProfile(version)
	case "plasma":
		p = plasmaProfile(version)
	case "dunst":
		p = dunstProfile()
	case "mako":
		p = makoProfile()
	}
	p.noButtons = !can("actions")
	p.inlineReply = p.inlineReply && can("inline-reply")
	if !can("body") {
		p.body.Lines, p.sharedLines = 0, false
	}
	return p
}

func gnomeProfile(version string) profile {
	p := profile{
		title: fit.Box{Width: 2400, Lines: 1}, body: fit.Box{Width: 2800, Lines: 6},
		buttonRow: 3100, focusesButton: true, resident: true,
		// It shows one banner at a time, and those that wait behind it lose their buttons.
		// So does the banner itself, on Escape or when the calendar opens.
		seats: 1, oneBanner: true, capsEachApp: true, showAgainEvery: 30 * time.Second, screenSaver: "org.gnome.ScreenSaver",
		replacesInPlace: true,
	}
	major, _, _ := strings.Cut(version, ".")
	if number, err := strconv.Atoi(major); err != nil || number >= 46 {
		// Its banner has a new layout, whose width is not measured.
		p.joinsLines, p.title.Width, p.body.Width = true, 2200, 2400
	}
	return p
}

func plasmaProfile(version string) profile {
	return profile{
		title: fit.Box{Width: 2000, Lines: 2, ClipsWords: true}, body: fit.Box{Width: 2050, Lines: 8},
		collapsesSpaces: true, spacesAsEntities: true,
		historyNeedsResident: true, inlineReply: true, seats: 2,
		staysOnClick: strings.HasPrefix(version, "5.27."), // no other release is measured
		desktopEntry: true, icons: map[string]string{wire.IconDone: "dialog-positive"},
	}
}

func dunstProfile() profile {
	return profile{
		title: monospaced(31, 4), body: monospaced(31, 18), sharedLines: true,
		hiddenButtons: true, replacesInPlace: true,
	}
}

func makoProfile() profile {
	return profile{
		title: monospaced(34, 1), body: monospaced(34, 5), sharedLines: true,
		hiddenButtons: true, seats: 3, newestOnly: true, showAgainEvery: time.Minute, replacesInPlace: true, narrowedByIcon: true,
	}
}

// strictProfile is for a server that lacode does not know. It combines the worst measured value of
// each limit.
func strictProfile() profile {
	return profile{
		title: fit.Box{Width: 2000, Lines: 1, Font: fit.AnyFont}, body: fit.Box{Width: 2000, Lines: 4, Font: fit.AnyFont},
		joinsLines: true, collapsesSpaces: true,
		buttonRow: 3100, hiddenButtons: true, focusesButton: true,
		seats: 3, capsEachApp: true,
	}
}

// otherDesktopProfile is for a Desktop that is not a notification server. Only the limits in bytes
// apply to it.
func otherDesktopProfile() profile { return profile{hiddenButtons: true} }

func monospaced(columns fit.Width, lines int) fit.Box {
	return fit.Box{Width: columns * fit.Column, Lines: lines, Font: fit.Monospaced}
}

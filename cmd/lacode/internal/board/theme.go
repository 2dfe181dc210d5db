package board

import (
	"image/color"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"

	"github.com/lacode-dev/lacode/internal/session"
)

// A tone is the meaning of a piece of text, which decides its colour. The
// meaning is always shown in another way too, since colours may be off.
type tone int

const (
	plain tone = iota
	strong
	faint
	frame
	accent
	hotkey
	attention
	urgent
	bad
	good
	special
	// chosen is the option under a menu's cursor.
	chosen
	toneCount
)

// A theme has the style of each tone.
type theme struct {
	styles [toneCount]lipgloss.Style
	// selection is the background of the selected row, or nil.
	selection color.Color
}

// newTheme picks colours that suit the terminal's background. Not every
// terminal reports that, so for nil it picks middle tones that can be read on
// black and on white.
func newTheme(background color.Color, dark bool) (t theme) {
	pick := func(onDark, onLight, onEither lipgloss.ANSIColor) color.Color {
		if background == nil {
			return onEither
		}
		return lipgloss.LightDark(dark)(onLight, onDark)
	}
	in := func(onDark, onLight, onEither lipgloss.ANSIColor) lipgloss.Style {
		return lipgloss.NewStyle().Foreground(pick(onDark, onLight, onEither))
	}
	t.styles[strong] = lipgloss.NewStyle().Bold(true)
	t.styles[faint] = in(246, 242, 244)
	t.styles[frame] = in(240, 249, 244)
	t.styles[accent] = in(75, 26, 32)
	t.styles[hotkey] = t.styles[accent].Bold(true)
	t.styles[attention] = in(214, 130, 166)
	t.styles[urgent] = t.styles[attention].Bold(true)
	t.styles[bad] = in(203, 160, 167)
	t.styles[good] = in(114, 28, 35)
	t.styles[special] = in(176, 127, 134)
	t.styles[chosen] = t.styles[hotkey].Reverse(true)
	if background != nil {
		t.selection = pick(237, 254, 0)
	}
	return t
}

func (t *theme) render(out *strings.Builder, l line) {
	for _, s := range l {
		style := t.styles[s.tone]
		switch {
		case s.selected && t.selection != nil:
			style = style.Background(t.selection)
		// With no background to set it apart, the selected row has the accent's colour.
		case s.selected && (s.tone == plain || s.tone == strong):
			style = t.styles[hotkey]
		case s.selected && s.tone == faint:
			style = t.styles[accent]
		}
		if s.tone == plain && !s.selected || s.text == "" {
			out.WriteString(s.text)
		} else {
			out.WriteString(style.Render(s.text))
		}
	}
}

// highlighted puts a line on the selection's background.
func (l line) highlighted() line {
	marked := slices.Clone(l)
	for i := range marked {
		marked[i].selected = true
	}
	return marked
}

// markOf gives the sign and the tone of a state.
func markOf(state session.State) (sign string, t tone) {
	switch state {
	case session.Waiting:
		return "●", urgent
	case session.Failed:
		return "✗", bad
	case session.Done:
		return "✓", good
	case session.Limited:
		return "◐", special
	case session.Working:
		return "▸", accent
	case down, partial:
		return "!", bad
	}
	return "○", faint
}

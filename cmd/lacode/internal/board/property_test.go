package board

import (
	"fmt"
	"image/color"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/lacode-dev/lacode/cmd/lacode/internal/app"
	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/session/approval"
	"github.com/lacode-dev/lacode/internal/wire"
)

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// A crowd is sessions that come, go, move and ask at random. Each title and each request has a number of its own.
type crowd struct {
	*world
	random *rand.Rand
	serial int
}

func (c *crowd) stir() {
	c.serial++
	all, fresh := slices.Clone(c.sessions), listed(fmt.Sprintf("S%d.", c.serial), session.Working)
	if len(all) < 2 {
		c.become(append(all, fresh)...)
		return
	}
	i, j := c.random.IntN(len(all)), c.random.IntN(len(all))
	switch s := &all[i]; c.random.IntN(6) {
	case 0:
		all = slices.Insert(all, i, fresh)[:min(len(all)+1, 6)]
	case 1:
		all = slices.Delete(all, i, i+1)
	case 2:
		all[i], all[j] = all[j], all[i]
	case 3:
		s.State, s.Text, s.Prompts = session.Working, "", nil
	default:
		s.State, s.Text = session.Waiting, fmt.Sprintf("P%d.", c.serial)
		s.Prompts = []app.Prompt{permission(s.Text, "run "+s.Text)}
	}
	c.become(all...)
}

// react lets up to half a second pass, in which things may change and the user does not look.
func (c *crowd) react() {
	for range 2 {
		c.pass(time.Duration(20+c.random.IntN(190)) * time.Millisecond)
		if c.random.IntN(6) == 0 {
			c.stir()
		}
	}
}

// The user reads a row off the screen, and then types a whole command for it without looking again.
func TestAKeyNeverGoesToAnotherRowOrPrompt(t *testing.T) {
	listedRow := regexp.MustCompile(`(?m)^(.). (?:waiting|working) .*?(S\d+\.) *(P\d+\.)?`)
	done := map[string]int{}
	for seed := range uint64(12) {
		c := &crowd{world: open(t), random: rand.New(rand.NewPCG(seed, 12))}
		for range 40 {
			c.stir()
			c.pass(oneOf(c.random, 0, 300*time.Millisecond, time.Second))
			before := c.screen()
			rows := listedRow.FindAllStringSubmatch(before, -1)
			step := oneOf(c.random, 0, 0, 0, -1, 1)
			at := slices.IndexFunc(rows, func(row []string) bool { return row[1] == "▌" }) + step
			if at < 0 || at >= len(rows) {
				continue
			}
			title, request := rows[at][2], rows[at][3]
			type command struct {
				keys []string
				act  string
			}
			commands := []command{
				{[]string{"x", "enter"}, "stop " + title},
				{[]string{"o"}, "jump " + title},
				{[]string{"s", "o", "k", "1", "enter"}, "send " + title + " ok1"},
			}
			if request != "" {
				commands = append(commands, command{[]string{"1", "enter"}, "answer " + request + " once"}, command{[]string{"2", "enter"}, "answer " + request + " reject"})
			}
			meant := oneOf(c.random, commands...)
			for _, key := range slices.Concat(map[int][]string{-1: {"k"}, 1: {"j"}}[step], meant.keys) {
				c.react()
				c.press(key)
			}
			for _, act := range c.acts {
				if act != meant.act {
					t.Fatalf("seed %d: %q was meant, and %q was done. The user saw:\n%s", seed, meant.act, act, before)
				}
				done[strings.Fields(act)[0]]++
			}
			// The user closes any dialog, and forgets any draft.
			c.press("esc")
			c.acts = nil
			clear(c.model.outboxes)
		}
	}
	for _, verb := range []string{"answer", "send", "stop", "jump"} {
		if done[verb] < 10 {
			t.Errorf("only %d of the keys to %s went through, which shows little", done[verb], verb)
		}
	}
}

func TestNothingIsGrantedUntilEachLineWasOnTheScreen(t *testing.T) {
	granted := 0
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 13))
		words := numbered("w", 1+random.IntN(90))
		var text strings.Builder
		for _, word := range words {
			text.WriteString(word + oneOf(random, "\n", "\n", "\n\n", " ", " 日本語の文 "))
		}
		p := oneOf(random, permission("p", text.String()), asked("p", approval.Plan{Text: text.String()}.Notice("Plan")))
		w := open(t, listed("other", session.Working))
		w.drawn = func() {
			screen := w.screen()
			words = slices.DeleteFunc(words, func(word string) bool { return strings.Contains(screen, word) })
		}
		w.become(w.sessions[0], listed("asks", session.Waiting, p))
		for step := 0; step < 120 && w.acts == nil; step++ {
			switch random.IntN(6) {
			case 0:
				w.resize(oneOf(random, 20, 40, 80, 130), 4+random.IntN(24))
			case 1:
				w.press("1", "enter", "esc")
			default:
				w.press(oneOf(random, " ", " ", " ", "pgdown", "ctrl+d", "J", "b", "z", "?", "k", "j", "j"))
			}
			w.pass(reactionTime)
		}
		if slices.Contains(w.acts, "answer p once") {
			if granted++; len(words) > 0 {
				t.Fatalf("seed %d: it was granted although %q never showed", seed, words)
			}
		}
	}
	if granted < 10 {
		t.Errorf("only %d were granted, which shows little", granted)
	}
}

// checkFrame wants a frame to fit the terminal, and to hold no control but the board's own colours.
func checkFrame(t *testing.T, view tea.View, width, height int, colour *regexp.Regexp) {
	t.Helper()
	lines := strings.Split(colour.ReplaceAllString(view.Content, ""), "\n")
	if len(lines) > height {
		t.Fatalf("%d lines at %dx%d", len(lines), width, height)
	}
	for _, l := range lines {
		if used := max(ansi.StringWidth(l), ansi.StringWidthWc(l)); used > width {
			t.Fatalf("%d cells at %dx%d: %q", used, width, height, l)
		}
	}
	for _, text := range append(lines, view.WindowTitle) {
		if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) || r == '\u202e' }) {
			t.Fatalf("a control in %q", text)
		}
	}
	// Concealing is the one style that the texts ask for.
	if strings.Contains(view.Content, "\x1b[8m") {
		t.Fatalf("a host's style in %q", view.Content)
	}
	if c := view.Cursor; c != nil && (c.X < 0 || c.X >= width || c.Y < 0 || c.Y >= height) {
		t.Fatalf("the cursor is at %v of %dx%d", c.Position, width, height)
	}
}

func TestEveryFrameFitsAndHasNoEscapeOfAHosts(t *testing.T) {
	colour := regexp.MustCompile(`\x1b\[[0-9;]*m`)
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 14))
		odd := func() (text string) {
			for range random.IntN(14) {
				text += oneOf(random, "word ", "\x1b[8m", "\x1b]52;c;eA==\a", "\u009b2J", "\xff", "\r", "\n", "\t", "\u202e", "\u0301", "\u200d", "日本語", "👩‍👩‍👧", "❤️", "🇩🇪",
					"**", "`", "\n```diff\n", "\n@@ ", "\n+", "\n- ", strings.Repeat("x", 50))
			}
			return text
		}
		w := open(t)
		width, height := 80, 24
		w.drawn = func() { checkFrame(t, w.model.View(), width, height, colour) }
		w.update(tea.BackgroundColorMsg{Color: oneOf(random, color.Black, color.White)})
		for i, state := range session.States() {
			s := app.Session{Host: odd(), Stale: i == 2, Session: session.Session{
				ID: fmt.Sprint(i), Agent: odd(), Title: odd(), Project: odd(), Branch: odd(), Pane: odd(), Text: odd(), State: state, Result: i,
				Can: []string{session.Send, session.Stop},
			}}
			choices := []wire.Choice{{Key: "a", Label: odd()}, {Key: "b" + odd(), Label: odd(), TakesReason: true}}
			n := wire.Notice{Title: odd(), Body: odd(), Detail: odd(), Place: odd(), Agent: odd(), Setback: odd(), Choices: choices}
			if i%2 == 0 {
				n.Questions = []wire.Question{{Text: odd(), Choices: choices, Multiple: true}, {Text: odd(), FreeText: true}}
			}
			if i < 3 {
				s.Prompts = []app.Prompt{asked("p", n)}
			}
			w.sessions, w.replies[s.ID] = append(w.sessions, s), odd()
		}
		w.hosts, w.failure = []app.HostView{{Name: odd(), Problem: "down" + odd()}}, fmt.Errorf("no%s", odd())
		w.change()
		for range 80 {
			switch random.IntN(8) {
			case 0:
				width, height = oneOf(random, 80, 120, 1+random.IntN(60)), oneOf(random, 24, 1+random.IntN(12))
				w.resize(width, height)
			case 1:
				w.update(tea.PasteMsg{Content: odd()})
			default:
				w.press(oneOf(random, "j", "j", "k", "tab", " ", "z", "?", "1", "2", "3", "enter", "enter", "s", "x", "m", "/", "esc", "esc", "left", "up", "backspace"))
			}
			w.pass(reactionTime)
		}
	}
}

package e2e

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/tests/rig"
)

const (
	// The board takes keys that come within 15 ms for a paste, and holds back those that act for 600 ms after a change.
	typingPace, readingPace = 100 * time.Millisecond, 700 * time.Millisecond
	// retryAfter is how long a key may stay without its effect before it is taken for held back.
	retryAfter = 3 * time.Second
)

// A terminal is a tmux of its own, in which a test types and reads as a person does.
type terminal struct {
	r      *rig.Rig
	user   *rig.User
	socket string
}

// startTerminal runs a shell command in a new terminal of 80x24, and prints its exit status after it.
func startTerminal(r *rig.Rig, u *rig.User, name, command string) terminal {
	t := terminal{r, u, u.Path(name + ".tmux")}
	t.tmux("-f", "/dev/null", "new-session", "-d", "-x", "80", "-y", "24", command+`; echo "exit $?"; exec sleep infinity`)
	return t
}

func (t terminal) tmux(args ...string) string {
	t.r.T.Helper()
	return t.user.Run(slices.Concat([]string{"tmux", "-u", "-S", t.socket}, args)...)
}

func (t terminal) screen() string { return t.tmux("capture-pane", "-p") }

func (t terminal) resize(width, height int) {
	t.tmux("resize-window", "-x", strconv.Itoa(width), "-y", strconv.Itoa(height))
}

func (t terminal) shows(parts ...string) bool {
	screen := t.screen()
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(screen, part) })
}

// until waits for a condition, and logs the screen if it does not come.
func (t terminal) until(what string, holds func() bool) {
	t.r.T.Helper()
	held := false
	defer func() {
		if !held {
			screen, _ := t.user.Command("tmux", "-u", "-S", t.socket, "capture-pane", "-p").Output()
			t.r.T.Logf("the screen:\n%s", screen)
		}
	}()
	t.r.Await(what, holds)
	held = true
}

func (t terminal) await(parts ...string) {
	t.r.T.Helper()
	t.until(fmt.Sprintf("%q on the screen", parts), func() bool { return t.shows(parts...) })
}

func (t terminal) awaitGone(part string) {
	t.r.T.Helper()
	t.until(fmt.Sprintf("%q to leave the screen", part), func() bool { return !t.shows(part) })
}

// press presses one key, by tmux's name for it, and waits for the parts.
func (t terminal) press(key string, parts ...string) {
	t.r.T.Helper()
	time.Sleep(typingPace)
	t.tmux("send-keys", key)
	t.await(parts...)
}

// write types text all at once, and waits for the parts.
func (t terminal) write(text string, parts ...string) {
	t.r.T.Helper()
	time.Sleep(typingPace)
	t.tmux("send-keys", "-l", text)
	t.await(parts...)
}

// insist is press for a key that the board may hold back, as it does after a change. It is then pressed again.
func (t terminal) insist(key string, parts ...string) {
	t.r.T.Helper()
	time.Sleep(readingPace)
	var pressed time.Time
	t.until(fmt.Sprintf("%q after the key %s", parts, key), func() bool {
		if pressed.IsZero() || time.Since(pressed) > retryAfter && t.shows("press the key again") {
			t.tmux("send-keys", key)
			pressed = time.Now()
		}
		return t.shows(parts...)
	})
}

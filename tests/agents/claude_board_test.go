package agents

import (
	"fmt"
	"regexp"
	"time"

	"github.com/lacode-dev/lacode/tests/claude"
)

// aPlanOnTheBoard uses the board on the host, which needs no laptop for that.
func (c *claudeAgent) aPlanOnTheBoard() {
	c.awaitDone(c.call(claude.Tool{Name: "EnterPlanMode", Input: map[string]any{}}))
	c.pane.await("plan mode on")
	c.awaitDone(c.play(cue{act: finish}).reply)
	plan := "# Round the tax once\n\n"
	for i := range 100 {
		plan += fmt.Sprintf("%d. Change the caller in `part%[1]d.go`.\n", i+1)
	}
	c.Devbox.Write(c.model.PlanFile(), plan)
	reply := c.call(claude.Tool{Name: "ExitPlanMode", Input: map[string]any{}})
	c.awaitPrompts(1)

	board := c.openPane(c.project, nil, c.Devbox.Path(".local/bin/lacode"), "board")
	board.await("# Round the tax once")
	// The board refuses keys that come sooner than a person's could, so each waits, and is pressed until it works.
	pressUntil := func(key string, done func() bool) {
		var pressed time.Time
		c.Await("the board to take "+key, func() bool {
			if !done() && time.Since(pressed) > 2*time.Second {
				time.Sleep(700 * time.Millisecond)
				board.press(key)
				pressed = time.Now()
			}
			return done()
		})
	}
	pressUntil("1", func() bool { return board.shows("›1 Approve") && board.shows("Read the request to its end first") })
	unread := func() string { return regexp.MustCompile(`\d+ lines? to read`).FindString(board.screen()) }
	for !board.shows("100. Change the caller in `part100.go`.") {
		left := unread()
		pressUntil("Space", func() bool { return unread() != left || board.shows("part100.go") })
	}
	pressUntil("Enter", func() bool { return !board.shows("1 Approve") })
	c.awaitDone(reply)
	c.pane.awaitGone("plan mode on")
	pressUntil("C-c", func() bool { return board.format("#{pane_dead}") == "1" })
}

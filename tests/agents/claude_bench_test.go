package agents

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
)

// BenchmarkQuietClaudeHook runs the installed commands as Claude Code does, from the start of the shell to its end,
// for a live session and with events that change nothing.
func BenchmarkQuietClaudeHook(b *testing.B) {
	const target, runs = 8 * time.Millisecond, 101
	onTimedStage(b, claudeDriver(), func(s *stage) {
		c := s.agent.(*claudeAgent)
		pid := c.pane.format("#{pane_pid}")
		var file struct{ SessionID string }
		c.Must(json.Unmarshal([]byte(c.Devbox.Read(claudeDir+"/sessions/"+pid+".json")), &file))
		user, hooks := c.Devbox.With(c.env...).With("CLAUDE_PID="+pid, "CLAUDE_CODE_ENTRYPOINT=cli"), c.readHooks().Hooks
		for unit, event := range map[string]map[string]any{
			// Claude Code runs the first after every tool, and waits for the second.
			"ms/tool":       {"hook_event_name": "PostToolUse", "tool_name": "Read", "tool_input": map[string]string{"file_path": "/a"}, "tool_response": strings.Repeat("line\n", 2000)},
			"ms/compaction": {"hook_event_name": "SessionStart", "source": "compact"},
		} {
			event["session_id"], event["cwd"] = file.SessionID, c.project
			input, err := json.Marshal(event)
			c.Must(err)
			hook := hooks[event["hook_event_name"].(string)][0].Hooks[0]
			var times []time.Duration
			for range runs {
				cmd := user.Command(append([]string{hook.Command}, hook.Args...)...)
				cmd.Stdin = strings.NewReader(string(input))
				began := time.Now()
				printed, err := cmd.CombinedOutput()
				times = append(times, time.Since(began))
				c.check(err == nil && len(printed) == 0, "a silent hook", err, string(printed))
			}
			c.medianAtMost(unit, times, target)
		}
		trouble := c.Devbox.Read(".local/state/lacode/sessions/trouble.log")
		c.check(trouble == "", "no hook to have failed", trouble)
	})
}

// BenchmarkClaudeYesToWithdrawal times from the key that allows a long command in the terminal to the close of its popup.
func BenchmarkClaudeYesToWithdrawal(b *testing.B) {
	onTimedStage(b, claudeDriver(), func(s *stage) {
		c := s.agent.(*claudeAgent)
		var times []time.Duration
		for range 5 {
			command, file, end := c.slowCommand()
			reply := c.call(command)
			popup := c.Laptop.AwaitPopup(file)
			c.pane.await(claudeAsks)
			time.Sleep(time.Second) // a new dialog ignores keys
			pressed := time.Now()
			c.pane.press("Enter")
			c.Laptop.AwaitClosed(popup)
			times = append(times, time.Since(pressed))
			end()
			c.awaitDone(reply)
		}
		c.medianAtMost("ms/withdrawal", times, time.Second)
	})
}

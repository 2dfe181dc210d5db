package opencode

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/plugin"
	"github.com/lacode-dev/lacode/receiver"
)

func TestUS25_WhenOpencodesReplyCallFailsThePromptStaysAndSaysWhy(t *testing.T) {
	Each(t, func(t *testing.T, g Generation) {
		wrapper, err := os.ReadFile("testdata/failing.js")
		must(t, err)
		h := NewHome(t, g, Options{NoPlugin: true, Config: askFirst(), Settings: noticesOnly(nil), Files: map[string]string{
			".config/opencode/plugins/failing.js": string(wrapper), "failing": "",
		}})
		h.WriteFile(t, "lacode.mjs", string(plugin.Shim(h.Lacode)))
		d := desk{Server: h.Serve(t), dir: h.Project(t, "shop")}

		s := d.Session(t, d.dir, "retried").Prompt(Call(g.Shell("touch retried")))
		d.answer(t, d.nextPrompt(t, s, "").ID, "once")
		var again receiver.Prompt
		Eventually(t, "the prompt is back with the cause", func() bool {
			waiting := d.inbox().Waiting()
			i := slices.IndexFunc(waiting, func(p receiver.Prompt) bool { return strings.Contains(p.Setback, "the database is locked") })
			if i >= 0 {
				again = waiting[i]
			}
			return i >= 0
		})
		contains(t, d.answer(t, again.ID), "touch retried", "the database is locked")
		d.expectFile(t, "retried", false)

		must(t, os.Remove(d.Dir+"/failing"))
		d.answer(t, again.ID, "once")
		s.Wait()
		d.expectFile(t, "retried", true)
		d.waiting(t, "retried", 0)
	})
}

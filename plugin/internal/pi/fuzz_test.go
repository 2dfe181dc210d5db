package pi

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/lacode-dev/lacode/internal/session/approval"
	"github.com/lacode-dev/lacode/internal/wire"
)

// grantsOnPopup reports whether a prompt has a button that allows something.
func grantsOnPopup(n wire.Notice) bool {
	return slices.ContainsFunc(n.Choices, func(c wire.Choice) bool { return !c.Refuses && !c.Hidden })
}

// An approval can always be refused, can be allowed only if its input is known, and has a button for that only if its popup is whole.
func FuzzPermission(f *testing.F) {
	f.Add(`{"tool":"bash","text":"Allow tool: bash\nReason: it deletes","calls":[{"tool":"bash","input":{"command":"make clean","cwd":"web"}}]}`)
	f.Add(`{"tool":"write","text":"","calls":[{"tool":"write","input":{"path":"a.txt","content":"x"}}]}`)
	f.Add(`{"tool":"edit","text":"edit\nFile: ../a.go","calls":[{"tool":"edit","input":{"input":"\u202e"}},{"tool":"edit"}]}`)
	directory := f.TempDir()
	f.Fuzz(func(t *testing.T, data string) {
		var p permission
		if json.Unmarshal([]byte(data), &p) != nil {
			return
		}
		r := p.request(directory)
		n := r.Notice("Permission", 1)
		known := len(p.Calls) > 0 && !slices.ContainsFunc(p.Calls, func(c toolCall) bool { return c.Input == nil })
		if !n.Accepts(approval.Reject) || n.Accepts(approval.Once) && !known || grantsOnPopup(n) && n.Body != wire.CleanLine(r.Text()) {
			t.Errorf("%q is asked as %+v", r.Text(), n)
		}
	})
}

// A dialog that can be answered can be refused, and has a button that grants only if its popup shows its text and every option.
func FuzzDialog(f *testing.F) {
	f.Add(`{"text":"⚠\ufe0f Run it?","calls":[{"tool":"bash","input":{"command":"make clean"}}]}`)
	f.Add(`{"text":"Allow?","options":[{"label":"Yes","description":"this once"},{"label":"No"},{"label":"Always"}]}`)
	f.Add(`{"text":"a\u200bb","options":[{},{},{},{}]}`)
	f.Add(`{"text":"Allow?","options":7}`)
	f.Fuzz(func(t *testing.T, data string) {
		n := dialogNotice([]byte(data))
		var d dialog
		if err := json.Unmarshal([]byte(data), &d); err != nil || len(d.Options) > maxOptions {
			if n.IsPrompt() {
				t.Errorf("a dialog that was not understood can be answered: %+v", n)
			}
			return
		}
		buttons := slices.DeleteFunc(slices.Clone(n.Choices), func(c wire.Choice) bool { return c.Hidden })
		if len(buttons) > maxButtons || !slices.ContainsFunc(n.Choices, func(c wire.Choice) bool { return c.Refuses }) {
			t.Errorf("the choices are %+v", n.Choices)
		}
		if grantsOnPopup(n) && n.Body != wire.CleanLine(d.whole()) {
			t.Errorf("%q can be granted on a popup that says %q", d.whole(), n.Body)
		}
	})
}

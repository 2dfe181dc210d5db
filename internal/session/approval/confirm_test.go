package approval

import (
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/session/sessiontest"
)

func TestUS25_YesIsOfferedOnlyWhereTheWholeConfirmationIsShown(t *testing.T) {
	for name, c := range map[string]struct {
		text     string
		buttons  []string
		accepted bool
	}{
		"short":            {"Run it?\nrm -r build", []string{"Yes", "No"}, true},
		"long":             {strings.Repeat("x", 161), []string{"No"}, true},
		"an unusual space": {"ls\u00a0#; rm x", []string{"No"}, true},
		"too long to send": {strings.Repeat(`"`, 100_000), []string{"No"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			p := sessiontest.Popup{Notice: Confirmation{c.text}.Notice("Confirm")}
			same(t, p.Buttons(), c.buttons)
			same(t, []bool{p.Accepts(Yes), p.Accepts(No)}, []bool{c.accepted, true})
			expectSendable(t, p.Notice)
		})
	}
}

func TestUS25_APlanIsApprovedOnlyWhereItIsReadWhole(t *testing.T) {
	plan := Plan{Text: "# Add a cache\n\n1. Measure\n", Facts: Fields([]byte(`{"mode":"auto"}`))}
	p := sessiontest.Popup{Notice: plan.Notice("Plan")}
	same(t, []string{p.Body, p.Detail}, []string{"plan: Add a cache", "The request:\nplan (mode auto):\n# Add a cache\n\n1. Measure"})
	same(t, p.Buttons(), []string{"Keep planning"})
	same(t, p.Accepts(Once), true)
	for _, unseen := range []string{" \n", strings.Repeat(`"`, 100_000)} {
		n := Plan{Text: unseen}.Notice("Plan")
		same(t, []bool{n.Accepts(Once), n.Accepts(Reject)}, []bool{false, true})
		expectSendable(t, n)
	}
}

func TestAlwaysIsOfferedOnlyWithWhatItWouldAllow(t *testing.T) {
	r := command("ls")
	r.Always, r.NoReason = nil, true
	n := r.Notice("Permission", 1)
	same(t, []bool{n.Accepts(Once), n.Accepts(Always), n.Choices[1].TakesReason}, []bool{true, false, false})
	r.Scope = "every edit, in this session"
	n = r.Notice("Permission", 1)
	same(t, n.Accepts(Always), true)
	same(t, n.Detail, "Always would allow every edit, in this session")
}

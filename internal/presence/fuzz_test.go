package presence

import (
	"strconv"
	"strings"
	"testing"
)

// An idle time is one that ioreg printed, and recent input never counts while the lock's state is unknown.
func FuzzIOReg(f *testing.F) {
	f.Add(`"IOConsoleLocked" = Yes`, "| \"HIDIdleTime\" = 1500000000\n| \"HIDParameters\" = {}")
	f.Add("", `"HIDIdleTime" = 7`)
	f.Add("+-o Root", `"HIDIdleTime" = 9223372036854775808`)
	f.Fuzz(func(t *testing.T, root, input string) {
		r := parseIOReg(root, input)
		if r.IdleKnown && (r.Idle < 0 || !strings.Contains(input, strconv.FormatInt(int64(r.Idle), 10))) {
			t.Errorf("the idle time is %d", r.Idle)
		}
		if root == "" && (r.Locked || r.IdleKnown && r.Idle < IdleAfter) {
			t.Errorf("with no word on the lock, it read %+v", r)
		}
	})
}

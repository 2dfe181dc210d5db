package macos_test

import (
	"testing"

	"github.com/lacode-dev/lacode/internal/presence"
)

func TestIORegTellsOfTheLockAndOfIdleTime(t *testing.T) {
	root := func(lock string) string {
		return "+-o Root  <class IORegistryEntry>\n    {\n      \"IOConsoleUsers\" = ({\"kCGSSessionOnConsoleKey\"=Yes," + lock + "\"kCGSSessionUserIDKey\"=501})\n    }\n"
	}
	input := func(nanoseconds string) string {
		return "+-o IOHIDSystem  <class IOHIDSystem>\n    {\n      \"HIDIdleTime\" = " + nanoseconds + "\n      \"HIDIdleTimeDelta\" = 7\n    }\n"
	}
	w := newWorld(t)
	for _, c := range []struct {
		root, input string
		want        presence.State
	}{
		{root(""), input("119000000000"), presence.Present},
		{root(""), input("120000000000"), presence.Idle},
		{root(`"CGSSessionScreenIsLocked"=Yes,`), input("1"), presence.Locked},
		{root(`"CGSSessionScreenIsLocked"=Yes,`), "", presence.Locked},
		{root(`"CGSSessionScreenIsLocked"=No,`), input("1"), presence.Present},
		{root(""), "", presence.Unknown},
		{root(""), input("<0a000000>"), presence.Unknown},
		{root(""), input("18446744073709551615"), presence.Unknown},
		{"", input("1"), presence.Unknown},
		{"", input("120000000000"), presence.Idle},
	} {
		w.must(w.Set("ioreg/Root", c.root))
		w.must(w.Set("ioreg/IOHIDSystem", c.input))
		var got presence.State
		// On a busy machine a reading may come too late, and is then unknown.
		w.await(string(c.want), func() bool {
			got = presence.IOReg{}.Read(t.Context()).State()
			return got == c.want || got != presence.Unknown
		})
		if got != c.want {
			t.Errorf("got %s, not %s, for:\n%s%s", got, c.want, c.root, c.input)
		}
	}
}

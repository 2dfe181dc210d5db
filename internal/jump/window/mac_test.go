package window

import (
	"strings"
	"testing"
)

func TestTheAppOfAProcessOnAMac(t *testing.T) {
	const terminal, code = "/System/Applications/Utilities/Terminal.app", "/Applications/Visual Studio Code.app"
	for _, c := range []struct {
		programs       []string
		bundleID, want string
	}{
		{[]string{"ssh", "-zsh", terminal + "/Contents/MacOS/Terminal"}, "stale.id", "-a " + terminal},
		{[]string{"/Library/Python.app/Contents/MacOS/Python", terminal + "/Contents/MacOS/Terminal"}, "", "-a " + terminal},
		{[]string{"ssh", code + "/Contents/Frameworks/Code Helper.app/Contents/MacOS/Code Helper"}, "", "-a " + code},
		{[]string{"ssh", "/Users/ada/Library/Application Support/iTerm2/iTermServer-3.5"}, "com.googlecode.iterm2", "-b com.googlecode.iterm2"},
		{[]string{"/Applications/Xcode.app/Contents/Developer/usr/bin/git", "-x.app/Contents/MacOS/x"}, "", ""},
	} {
		if got := strings.Join(appArguments(c.programs, c.bundleID), " "); got != c.want {
			t.Errorf("got %q for %q", got, c.programs)
		}
	}
}

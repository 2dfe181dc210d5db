package installer

import (
	"bytes"
	"slices"
	"testing"

	"github.com/lacode-dev/lacode/internal/paths"
)

// undone applies the wants in order and reverts them in the given one.
func undone(t *testing.T, original []byte, wants []want, order []int) (result []byte, parsed bool) {
	t.Helper()
	unterminated, content := map[string]string{}, original
	edits := make([]*edit, len(wants))
	for i, w := range wants {
		var err error
		if content, edits[i], err = w.apply(content, nil, unterminated); err != nil {
			return nil, false
		}
		if _, again, err := w.apply(content, edits[i], unterminated); again != nil || err != nil {
			t.Fatalf("a second run changes %q: %v", content, err)
		}
	}
	for _, i := range order {
		if edits[i] == nil {
			continue
		}
		var err error
		if content, err = edits[i].revert(content, unterminated); err != nil {
			t.Fatalf("reverting in %q: %v", content, err)
		}
	}
	return content, true
}

func FuzzLinesComeOutAsTheyWentIn(f *testing.F) {
	for _, seed := range []string{"", "\n", "key", "key\n", "# a\r\nkey", "a\r\n\r\n", "\ufeffkey\r"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, original []byte) {
		if bytes.Contains(original, []byte("KEY")) {
			t.Skip("lacode's keys are new, so the user has no line with one")
		}
		wants := []want{keyLine("keys", "", "first KEY1", "KEY1"), keyLine("keys", "", "second KEY2", "KEY2")}
		for _, order := range [][]int{{0, 1}, {1, 0}} {
			if got, _ := undone(t, original, wants, order); !bytes.Equal(got, original) {
				t.Fatalf("%q came back as %q", original, got)
			}
		}
	})
}

func FuzzSettingsComeOutAsTheyWentIn(f *testing.F) {
	for _, seed := range []string{"", "{}", "// only\n", "\ufeff{\r\n\t\"Pool\": \"on\", // c\r\n}", `{"plugin": [/* c */ "a",], "pool": false}`, `{"plugin": [["/dir", {"a": 1}]]}`, "{"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, original []byte) {
		wants := []want{
			setting(paths.Paths{}, settingPool, false, replaceAny),
			setting(paths.Paths{}, settingMap, true, replaceOurs),
			{edit: edit{Kind: kindEntry, Key: "plugin", Text: "/dir"}},
		}
		if got, parsed := undone(t, slices.Clone(original), wants, []int{2, 1, 0}); parsed && !bytes.Equal(got, original) {
			t.Fatalf("%q came back as %q", original, got)
		}
	})
}

func TestUnameBecomesGosPlatform(t *testing.T) {
	for uname, want := range map[string]string{
		"Linux x86_64\n": "linux/amd64", "Linux aarch64": "linux/arm64", "Darwin arm64": "darwin/arm64", "Linux armv7l": "linux/arm", "Linux riscv64": "linux/riscv64",
	} {
		if got := platform(uname); got != want {
			t.Errorf("%q gives %q", uname, got)
		}
	}
}

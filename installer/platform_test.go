package installer

import "testing"

func TestUnameBecomesGosPlatform(t *testing.T) {
	for uname, want := range map[string]string{
		"Linux x86_64\n": "linux/amd64", "Linux aarch64": "linux/arm64", "Darwin arm64": "darwin/arm64", "Linux armv7l": "linux/arm", "Linux riscv64": "linux/riscv64",
	} {
		if got := goPlatform(uname); got != want {
			t.Errorf("%q gives %q", uname, got)
		}
	}
}

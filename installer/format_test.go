package installer

import (
	"testing"

	"github.com/lacode-dev/lacode/internal/paths"
)

// The sample is opencode.json as 0.2.0 wrote it. Every later release must read it, so it never changes.
func TestThePluginsPlaceOf020IsRead(t *testing.T) {
	h := &home{paths: paths.Paths{Home: "testdata/format1-0.2.0"}}
	want := pluginPlace{File: "/home/dev/.config/opencode/lacode/index.js", ListedIn: "/home/dev/.config/opencode/opencode.json"}
	if got, _ := h.installedPlugin(); got != want {
		t.Errorf("the place is %+v, want %+v", got, want)
	}
}

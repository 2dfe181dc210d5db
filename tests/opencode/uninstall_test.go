package opencode

import (
	"testing"

	"github.com/lacode-dev/lacode/tests/rig"
)

func TestAnUninstallUnderARunningOpencodeSaysToRestartIt(t *testing.T) {
	Each(t, func(t *testing.T, g Generation) {
		inRig(t, g, rig.Options{}, func(r *rig.Rig, remote *remoteHome) {
			r.Install("--notify-only")
			s := remote.start().Session(t, r.Devbox.Path("shop"), "Fix the build")
			s.Prompt(Step{Text: "before"}).Wait()
			r.Laptop.AwaitPopup("Done: Fix the build")
			contains(t, r.Laptop.Run("lacode", "uninstall", "--remote", "devbox"), "still has the plugin loaded; restart it")
			s.Prompt(Step{Text: "after"}).Wait()
			if left := r.Devbox.Sh("find .local .config -path '*lacode*'"); left != "" {
				t.Errorf("the host has:\n%s", left)
			}
		})
	})
}

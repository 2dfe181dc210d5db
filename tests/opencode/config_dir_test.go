package opencode

import (
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/tests/rig"
)

func TestNoticesFollowTheConfigFolderOfAnInteractiveShell(t *testing.T) {
	t.Parallel()
	Each(t, func(t *testing.T, g Generation) {
		inRig(t, g, rig.Options{Release: true}, func(r *rig.Rig, remote *remoteHome) {
			config, bare := r.Devbox.Read(".config/opencode/opencode.json"), remote.Env
			r.Install("--notify-only")
			for _, c := range []struct {
				variable, value, folder string
				// oldPlaceWorks is because opencode 1 adds OPENCODE_CONFIG_DIR to its usual folder.
				oldPlaceWorks bool
			}{
				{"OPENCODE_CONFIG_DIR", "work", "work", g == 1},
				{"XDG_CONFIG_HOME", "dotfiles", "dotfiles/opencode", false},
			} {
				r.Step(c.variable, func() {
					t := r.T.(*testing.T)
					r.Devbox.Write(c.folder+"/opencode.json", config)
					r.Devbox.Write(".bashrc", "case $- in *i*) ;; *) return ;; esac\nPATH=/run/rig/share/opencode:$PATH\nexport "+c.variable+"=~/"+c.value+"\n")
					if doctor := r.Laptop.Try("lacode", "doctor", "devbox"); c.oldPlaceWorks != (doctor.Status == 0) {
						t.Fatalf("doctor said %+v", doctor)
					} else if !c.oldPlaceWorks {
						contains(t, doctor.Stderr, r.Devbox.Path(c.folder))
						contains(t, doctor.Stderr, "`lacode install --remote devbox`")
					}

					r.Install()
					contains(t, r.Laptop.Run("lacode", "doctor", "devbox"), "warning  plugin load")
					remote.Env = append(bare[:len(bare):len(bare)], c.variable+"="+r.Devbox.Path(c.value))
					remote.start().Session(t, r.Devbox.Path("shop"), c.variable).Prompt(Call(g.Shell("touch " + c.variable)))
					r.Laptop.Press(r.Laptop.AwaitPopup("touch "+c.variable), "Allow once")
					r.Laptop.AwaitPopup("Done: " + c.variable)
					if prompts := r.Laptop.Log("Permission: " + c.variable); len(prompts) != 1 {
						t.Errorf("the prompt came %d times", len(prompts))
					}
					if doctor := r.Laptop.Run("lacode", "doctor", "devbox"); !strings.Contains(doctor, "ok       plugin load") || !strings.Contains(doctor, "last loaded it at") {
						t.Errorf("doctor said:\n%s", doctor)
					}
				})
			}
		})
	})
}

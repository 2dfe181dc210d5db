package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/lacode-dev/lacode/tests/rig"
)

func TestTheGuideWorksFromTheDeb(t *testing.T) {
	rig.Need(t)
	if !rig.Inside() {
		cmd := exec.Command("make", "dist")
		cmd.Dir, cmd.Env = rig.Repository(), append(os.Environ(), "PLATFORMS=linux-"+runtime.GOARCH, "DIST="+filepath.Join(rig.BuildDir(), "dist"))
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	rig.Run(t, rig.Options{Release: true, Share: guideShare(t)}, func(r *rig.Rig) {
		// dpkg writes to overlays, which end with the rig.
		for _, dir := range []string{"/usr", "/var/lib/dpkg", "/var/log", "/var/cache"} {
			layer := "/run/rig/overlay" + strings.ReplaceAll(dir, "/", "-")
			r.Must(os.MkdirAll(layer+"/changes", 0o755))
			r.Must(os.MkdirAll(layer+"/work", 0o755))
			r.Must(syscall.Mount("overlay", dir, "overlay", 0, "lowerdir="+dir+",upperdir="+layer+"/changes,workdir="+layer+"/work"))
		}
		dist := filepath.Dir(rig.Binary) + "/dist"
		if output, err := exec.Command("dpkg", "--no-triggers", "--path-include=*", "-i", r.Laptop.Find(dist+"/*.deb")).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		followGuide(r, r.Laptop.With("PATH=/usr/bin:/bin"))

		r.Laptop.Run("/usr/bin/lacode", "install", "--remote", "devbox")
		contains(r, r.Laptop.Run("zcat", "/usr/share/man/man1/lacode-notify.1.gz"), "urgency")
		contains(r, r.Laptop.Run("fish", "-c", "complete -C 'lacode doctor '"), "devbox")
		contains(r, r.Laptop.Sh(`cd "$1"; sha256sum -c checksums.txt; tar -tf ./*.tar.gz`, dist), ".rpm: OK", ".deb: OK", "/lacode\n", "/LICENSE", "completions/lacode.zsh")
	})
}

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/lacode-dev/lacode/tests/rig"
)

const versionFlag = "-X github.com/lacode-dev/lacode/internal/version.Number="

// build makes a variant of lacode before the rig starts, and returns its path inside.
func build(t *testing.T, name, ldflags string) string {
	t.Helper()
	if rig.Need(t); !rig.Inside() {
		if err := rig.Build(name, nil, ldflags); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(filepath.Dir(rig.Binary), name)
}

func TestOnlyABinaryThatRunsThereIsInstalled(t *testing.T) {
	older, newer := build(t, "lacode-older", versionFlag+"0.0.1"), build(t, "lacode-newer", versionFlag+"99.0.0")
	rig.Run(t, rig.Options{Release: true}, func(r *rig.Rig) {
		laptop, devbox := r.Laptop, r.Devbox
		laptop.Sh(`mkdir release; cp "$1" release/lacode`, rig.Binary)
		remoteVersion := func() string { return devbox.Run("lacode", "version") }
		untouched := func(result rig.Result, parts ...string) {
			r.T.Helper()
			failsWith(r, result, parts...)
			equal(r, "the remote", devbox.Sh("ls -A | grep -e lacode -e .local || true"), "")
		}

		r.Step("another architecture, with nothing for it", func() {
			devbox.Write("fake/uname", "#!/bin/sh\n[ \"$1\" = -s ] && echo Linux || echo riscv64\n")
			devbox.Sh(`chmod +x fake/uname; echo 'PATH=~/fake:$PATH' >.bashrc`)
			untouched(laptop.Try("release/lacode", "install", "--remote", "devbox"), "devbox is linux/riscv64", "--binary", "GOARCH=riscv64")
			untouched(laptop.Try("release/lacode", "install", "--remote", "devbox", "--binary", older), "is for linux/"+runtime.GOARCH)
			devbox.Run("rm", ".bashrc")
		})
		r.Step("a binary that does not run there", func() {
			laptop.Sh(`head -c 100000 "$1" >broken`, rig.Binary)
			untouched(install(r, "--remote", "devbox", "--binary", "broken"), "broken does not run there")
		})
		r.Step("an older one is upgraded", func() {
			r.Install("--binary", older)
			contains(r, remoteVersion(), "0.0.1")
			failsWith(r, laptop.Try("lacode", "doctor"), "devbox versions", "0.0.1", "lacode install --remote devbox")
			r.Install()
			equal(r, "the version", remoteVersion(), laptop.Run("lacode", "version"))
		})
		r.Step("a newer one stays", func() {
			r.Install("--binary", newer)
			r.Install()
			contains(r, r.Install("--binary", older), "keep lacode 99.0.0")
			contains(r, remoteVersion(), "99.0.0")
			delivers(r, devbox, "devbox")
			failsWith(r, laptop.Try(older, "install"), "newer than this 0.0.1")
		})
	})
}

// A plain `go install` links against the laptop's libc. This one's loader is
// in the laptop's home, so on the remote it fails as it would on musl.
func TestAGoInstallFromACloneLinksAHostWithAnotherLibc(t *testing.T) {
	rig.Need(t)
	share := map[string]string{}
	if !rig.Inside() {
		goInstallFromClone(t, "gobin", "-linkmode=internal -I /home/ada/loader")
		for _, name := range []string{"GOROOT", "GOMODCACHE", "GOCACHE"} {
			dir, _ := exec.Command("go", "env", name).Output()
			share[name] = strings.TrimSpace(string(dir))
		}
	}
	rig.Run(t, rig.Options{Share: share, Release: true}, func(r *rig.Rig) {
		laptop := r.Laptop
		loaders, _ := filepath.Glob("/lib/*-linux-gnu/ld-linux*")
		laptop.Sh(`cp -L "$1" loader; mkdir -p go/bin; cp "$2" go/bin/`, loaders[0], filepath.Dir(rig.Binary)+"/gobin/lacode")
		failsWith(r, laptop.Try("go/bin/lacode", "install", "--remote", "devbox"), "lacode does not run there", "CGO_ENABLED=0")

		r.Step("a release binary beside it", func() {
			laptop.Run("cp", rig.Binary, "go/bin/lacode-linux-"+runtime.GOARCH)
			laptop.Run("go/bin/lacode", "install", "--remote", "devbox")
			delivers(r, r.Devbox, "devbox")
			laptop.Run("lacode", "uninstall", "--remote", "devbox")
			laptop.Run("rm", "go/bin/lacode-linux-"+runtime.GOARCH)
		})
		r.Step("Go and the source", func() {
			withGo := laptop.With(lendGo(r)...)
			contains(r, withGo.Run("go/bin/lacode", "install", "--remote", "devbox"), "build lacode for linux/"+runtime.GOARCH)
			delivers(r, r.Devbox, "devbox")
		})
	})
}

// cloning keeps two tests from using the clone at once.
var cloning sync.Mutex

// goInstallFromClone installs the last commit into a folder of the rig's builds, linked against this machine's libc.
func goInstallFromClone(t *testing.T, folder, ldflags string) {
	t.Helper()
	cloning.Lock()
	defer cloning.Unlock()
	// A fixed place keeps the build cached from one run to the next.
	clone := filepath.Join(rig.BuildDir(), "clone")
	script := `rm -rf "$2"; git clone -q --depth 1 "file://$1" "$2"; cd "$2"; go install -buildvcs=false -ldflags="$3" ./cmd/lacode`
	cmd := exec.Command("sh", "-ec", script, "sh", rig.Repository(), clone, ldflags)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=1", "GOBIN="+filepath.Join(rig.BuildDir(), folder))
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
}

// lendGo gives the laptop's user this machine's Go, and its caches to read.
func lendGo(r *rig.Rig) (env []string) {
	const share = "/run/rig/share/"
	r.Laptop.Sh("mkdir /tmp/cache /tmp/changes /tmp/work")
	r.Must(syscall.Mount("overlay", "/tmp/cache", "overlay", 0, "lowerdir="+share+"GOCACHE,upperdir=/tmp/changes,workdir=/tmp/work"))
	r.Must(exec.Command("sh", "-ec", "chmod 777 /tmp/cache/??; rm -f /tmp/cache/trim.txt").Run())
	return []string{"PATH=" + share + "GOROOT/bin:/usr/bin:/bin", "GOMODCACHE=" + share + "GOMODCACHE", "GOCACHE=/tmp/cache", "GOFLAGS=-buildvcs=false", "GOPROXY=off"}
}

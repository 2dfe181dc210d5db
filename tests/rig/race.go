package rig

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"testing"

	"github.com/lacode-dev/lacode/internal/disk"
)

const (
	racedName = "lacode-race"
	// raceDir gets a report from each process that has a race.
	raceDir = "/run/rig/races"
	// raceOptions are those of testdata/race_main.go. A lacode that has them is spared its second start.
	raceOptions = "log_path=" + raceDir + "/report atexit_sleep_ms=0"
)

// raceDetectorOn reports whether the tests were built with -race.
func raceDetectorOn() bool {
	build, _ := debug.ReadBuildInfo()
	return slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

func (o Options) raced(t testing.TB) bool {
	_, isBenchmark := t.(*testing.B)
	return raceDetectorOn() && !o.Release && !isBenchmark
}

// buildRaced builds lacode with the race detector, and with testdata/race_main.go added to its main package.
var buildRaced = sync.OnceValue(func() error {
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": {"cmd/lacode/race_main.go": "tests/rig/testdata/race_main.go"}})
	if err != nil {
		return err
	}
	overlayFile := filepath.Join(BuildDir(), "race-overlay.json")
	if err := disk.Write(overlayFile, overlay, 0o644); err != nil {
		return err
	}
	// Without -trimpath it shares the packages that `go test -race` has compiled.
	return goBuild(Repository(), racedName, []string{"CGO_ENABLED=1"}, "-race", "-ldflags=-s -w", "-overlay="+overlayFile)
})

// detectRaces puts the build with the race detector in Binary's place, for this rig alone.
func (r *Rig) detectRaces() {
	r.Must(os.Mkdir(raceDir, 0o777))
	r.Must(os.Chmod(raceDir, 0o777))
	r.Must(exec.Command("mount", "--bind", filepath.Join(filepath.Dir(Binary), racedName), Binary).Run())
	r.env = append(r.env, "GORACE="+raceOptions)
	t := r.T
	t.Cleanup(func() {
		for _, path := range raceReports() {
			report, err := os.ReadFile(path)
			t.Errorf("a lacode process had a data race (%s, %v):\n%s", path, err, report)
		}
	})
}

func raceReports() []string {
	reports, _ := filepath.Glob(raceDir + "/report.*") // the pattern is well formed
	return reports
}

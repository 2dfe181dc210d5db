package pool_test

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/pool"
	"github.com/lacode-dev/lacode/tests/rig"
)

func TestUS9_SixteenProcessesSomeKilledKeepTheWeightsAndLeakNothing(t *testing.T) {
	const total = 10_000
	dir, program := t.TempDir(), filepath.Join(t.TempDir(), "claimant")
	if err := rig.DependOnSources(); err != nil {
		t.Fatal(err)
	}
	build := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-o", program, "./claimant")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	var claims atomic.Int64
	var lanes sync.WaitGroup
	for lane := range 16 {
		lanes.Go(func() {
			for claims.Load() < total && !t.Failed() {
				claimant := exec.Command(program, dir)
				out, _ := claimant.StdoutPipe()
				if err := claimant.Start(); err != nil {
					t.Error(err)
					return
				}
				// Each lane has its own lifetime, so the kills fall at all points of the work.
				lines := bufio.NewScanner(out)
				for life := 100 + 40*lane; life > 0 && claims.Add(1) <= total; life-- {
					if !lines.Scan() || lines.Text() != "claimed" {
						t.Errorf("a claimant said %q", lines.Text())
						break
					}
				}
				_ = claimant.Process.Kill()
				_ = claimant.Wait()
			}
		})
	}
	lanes.Wait()
	status, err := pool.Open(dir, time.Now).Status(t.Context(), pool.Pool{})
	if left, _ := os.ReadDir(filepath.Join(dir, "claims")); err != nil || len(status.Holders) != 0 || len(left) != 0 {
		t.Errorf("%v, files %v, and\n%s", err, left, status)
	}
}

package pool_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/internal/paths"
	"github.com/lacode-dev/lacode/plugin"
	"github.com/lacode-dev/lacode/pool"
	"github.com/lacode-dev/lacode/tests/opencode"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func median(samples []float64) float64 { return slices.Sorted(slices.Values(samples))[len(samples)/2] }

// BenchmarkRoutingDecision times the shim's hook, to Go and back, while four
// processes hold 20 claims between them, and then 200.
func BenchmarkRoutingDecision(b *testing.B) {
	const processes = 4
	home := opencode.NewHome(b, 1, opencode.Options{Files: map[string]string{
		".config/lacode/pool.json": `{"slots": [{"model": "a/m", "weight": 3}, {"model": "b/m", "weight": 2}, "c/m", "d/m"]}`,
	}})
	home.WriteFile(b, "shim.mjs", string(plugin.Shim(home.Lacode)))
	project := home.Project(b, "project")
	driver, err := filepath.Abs("testdata/route.mjs")
	must(b, err)
	measure := func(each int) (times []float64) {
		for range processes - 1 {
			other := pool.Open(paths.Paths{Home: home.Dir}.Ledger(), time.Now)
			defer other.Close()
			for range each {
				_, err := other.Claim(b.Context(), []pool.Slot{{Model: "a/m"}, {Model: "b/m"}, {Model: "c/m"}, {Model: "d/m"}})
				must(b, err)
			}
		}
		out := home.Exec(b, project, "node", driver, filepath.Join(home.Dir, "shim.mjs"), project, fmt.Sprint(each), "200")
		must(b, json.Unmarshal([]byte(out), &times))
		return times
	}
	var few, many []float64
	for range 3 { // in turns, so that a change in the machine's load falls on both
		few, many = append(few, measure(5)...), append(many, measure(50)...)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(few), "ms@20claims")
	b.ReportMetric(median(many), "ms@200claims")
	if median(few) > 2 || median(many) > 2*median(few) {
		b.Errorf("a decision takes %.2f ms, and %.2f ms with ten times the claims; the targets are 2 ms and twice the first", median(few), median(many))
	}
}

// BenchmarkFailover times real opencode from a 429 to the next provider's request.
func BenchmarkFailover(b *testing.B) {
	for _, g := range []opencode.Generation{1, 2} {
		b.Run(fmt.Sprint("v", g), func(b *testing.B) {
			server := opencode.Start(b, g, opencode.Options{Files: map[string]string{
				".config/lacode/pool.json": `{"slots": [{"model": "freea/m", "weight": 2}, "freeb/m"]}`,
			}})
			dir := server.Project(b, "project")
			var gaps []float64
			for range 9 {
				server.Exec(b, dir, server.Lacode, "pool", "clear")
				server.Session(b, dir, "failover").Prompt(opencode.Call(g.Subagent("explore-fast", step{On: on{"freea": twoHours()}}))).Wait()
				requests := server.Model.Requests()
				refused, next := requests[len(requests)-3], requests[len(requests)-2]
				if refused.Step.Status != 429 || next.Provider != "freeb" {
					b.Fatalf("the subagent went from %s to %s", refused.Provider, next.Provider)
				}
				gaps = append(gaps, next.Time.Sub(refused.Time).Seconds()*1000)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(gaps), "median-ms")
			b.ReportMetric(slices.Max(gaps), "worst-ms")
			if slices.Max(gaps) > 1000 {
				b.Errorf("the next provider's request began after %.0f ms; the target is 1 s", slices.Max(gaps))
			}
		})
	}
}

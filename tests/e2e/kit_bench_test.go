package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/tests/rig"
)

// agentFolders make a host look as if it had all five agents.
const agentFolders = "mkdir -p .config/opencode .claude .codex .pi/agent .omp/agent"

// writeKit gives the laptop a kit of that many files of about 4 KB each. Of each 20 files, one is
// a rule, two are commands, one is a subagent, and the rest are four skills of four files.
func writeKit(r *rig.Rig, name string, files int) {
	dir := r.Laptop.Path(".config/lacode/kits/" + name)
	for i := range files {
		path, lines := fmt.Sprintf("skills/%s-%d/%s", name, i/4, []string{"SKILL.md", "a.md", "b.md", "scripts/run.sh"}[i%4]), 100
		if i%20 < 4 {
			path = fmt.Sprintf("%s/%s-%d.md", []string{"rules", "commands", "commands", "agents"}[i%20], name, i)
		}
		content := fmt.Sprintf("---\ndescription: Item %d\n---\n%s", i, strings.Repeat(fmt.Sprintf("A line of the file %20d.\n", i), lines))
		r.Must(os.MkdirAll(filepath.Dir(filepath.Join(dir, path)), 0o755))
		r.Must(os.WriteFile(filepath.Join(dir, path), []byte(content), 0o644))
	}
	r.Must(filepath.WalkDir(r.Laptop.Path(".config/lacode"), func(path string, _ os.DirEntry, _ error) error { return os.Lchown(path, r.Laptop.UID, r.Laptop.UID) }))
}

// sentBy is what a command of the laptop's writes into ssh, through a wrapper that comes first on its PATH.
func sentBy(r *rig.Rig, args ...string) string {
	r.T.Helper()
	r.Laptop.Sh(`mkdir -p counting; : >sent; printf '%s\n' '#!/bin/sh' 'case $* in *kit-end*) tee -a ~/sent | /usr/bin/ssh "$@";; *) exec /usr/bin/ssh "$@";; esac' >counting/ssh; chmod +x counting/ssh`)
	r.Laptop.With("PATH=" + r.Laptop.Path("counting") + ":/usr/bin:/bin").Run(args...)
	return r.Laptop.Read("sent")
}

// BenchmarkKit turns kits on from the laptop, login included, on a host that has all five agents.
func BenchmarkKit(b *testing.B) {
	rig.Run(b, rig.Options{RTT: benchRTT, OnDisk: true}, func(r *rig.Rig) {
		r.Devbox.Sh(agentFolders)
		r.Install()
		writeKit(r, "small", 200)
		writeKit(r, "large", 2000)
		command := func(verb, name string) []string { return []string{"lacode", "kit", verb, name, "--remote", "devbox"} }
		fresh := func(name string) func(int) time.Duration {
			return func(i int) time.Duration {
				defer r.Laptop.Run(command("off", name)...)
				return timed(r, r.Laptop.User, command("on", name)...)(i)
			}
		}
		m := medians(5, fresh("small"), fresh("large"))
		atMost(r, "200-ms", m[0], 3000)
		r.Metric(m[1], "2000-ms")
		atMost(r, "2000-x-200", m[1]/m[0], 10)

		r.Metric(float64(len(sentBy(r, command("on", "small")...))), "200-bytes")
		again := sentBy(r, command("on", "small")...)
		r.Metric(float64(len(again)), "unchanged-bytes")
		atMost(r, "unchanged-files-sent", float64(strings.Count(again, `"path"`)), 0)
		r.Metric(medians(5, timed(r, r.Laptop.User, command("on", "small")...))[0], "unchanged-ms")
	})
}

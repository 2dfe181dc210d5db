package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/internal/paths"
	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/session/feed"
	"github.com/lacode-dev/lacode/tests/rig"
)

// listedHosts gives a laptop the files of 50 live links, and returns a measure of `ls` on it.
func listedHosts(r *rig.Rig, laptop *rig.User, sessionsEach int, flags ...string) func(int) time.Duration {
	p := paths.Paths{Home: laptop.Home}
	var hosts []link.Host
	for h := range 50 {
		host := link.Host{ID: fmt.Sprintf("host%012d", h), Name: fmt.Sprint("box", h)}
		var list feed.List
		for s := range sessionsEach {
			list.Sessions = append(list.Sessions, session.Session{
				ID: session.ID(host.Name, fmt.Sprint(s)), Agent: "claude", Title: "Move the checkout to the new payment API", Project: "shop",
				Branch: "payments", Pane: "work:2", State: session.States()[s%6], Since: time.Now().Add(-time.Duration(h*s) * time.Second),
				Text: strings.Repeat("The tests pass now. ", 5), Can: []string{session.Send, session.Stop, session.Jump},
			})
		}
		r.Must(disk.Save(host.File(p, link.RecordFile), host))
		r.Must(disk.Save(filepath.Join(host.Mirror(p).Dir, "list.json"), list))
		r.Must(os.WriteFile(host.File(p, link.StatusFile), nil, 0o600))
		for _, lock := range []string{host.File(p, link.LockFile), filepath.Join(host.Mirror(p).Dir, "lock")} {
			if unlock, err := disk.TryLock(lock); err == nil {
				r.T.Cleanup(unlock)
			}
		}
		hosts = append(hosts, host)
	}
	r.Must(filepath.WalkDir(laptop.Path(".local"), func(path string, _ os.DirEntry, _ error) error { return os.Lchown(path, laptop.UID, laptop.UID) }))
	beHeard := func() {
		for _, host := range hosts {
			r.Must(disk.Overwrite(host.File(p, link.StatusFile), link.Status{Up: true, Connected: true, Heard: time.Now()}))
		}
	}
	beHeard()
	listed := laptop.Sessions()
	equal(r, "the number listed, and stale", []any{len(listed), listed[0].Stale}, []any{50 * sessionsEach, false})
	return func(i int) time.Duration {
		beHeard()
		return timed(r, laptop, append([]string{rig.Binary, "ls"}, flags...)...)(i)
	}
}

func BenchmarkLs(b *testing.B) {
	rig.Run(b, rig.Options{OnDisk: true, Remotes: []string{"web"}}, func(r *rig.Rig) {
		few, many := r.Devbox, r.User("web")
		m := medians(51, listedHosts(r, few, 10), listedHosts(r, many, 100), listedHosts(r, few, 10, "--json"))
		atMost(r, "500-ms", m[0], 20)
		atMost(r, "500-json-ms", m[2], 20)
		r.Metric(m[1], "5000-ms")
		atMost(r, "5000-x-500", m[1]/m[0], 10)
	})
}

// BenchmarkMemoryWithSessions looks at the three processes that stay, after 20 sessions have had 10 turns each.
func BenchmarkMemoryWithSessions(b *testing.B) {
	rig.Run(b, rig.Options{RTT: benchRTT, OnDisk: true}, func(r *rig.Rig) {
		const window = 30 * time.Second
		r.Install()
		agent := r.Devbox.StartAgent()
		for turn := range 200 {
			title := fmt.Sprint("Session ", turn%20)
			agent.Begin(title)
			agent.Finish(title, fmt.Sprintf("Turn %d.\n%s", turn, strings.Repeat("A line of the reply.\n", 200)))
			r.Laptop.AwaitSession(title, func(s rig.Session) bool { return s.Text == fmt.Sprintf("Turn %d.", turn) })
		}
		r.Devbox.AwaitDrained()
		processes := map[string][]int{"near": r.Laptop.PIDs(nearEnd), "far": r.Devbox.PIDs(farEnd), "watch": r.Devbox.PIDs(watcher)}
		before := map[string]time.Duration{}
		for name, pids := range processes {
			equal(r, "the number of "+name, len(pids), 1)
			_, _, before[name] = usage(r, pids)
		}
		time.Sleep(window)
		for name, pids := range processes {
			mib, _, cpu := usage(r, pids)
			atMost(r, name+"-MiB", mib, 15)
			atMost(r, name+"-%cpu", 100*float64(cpu-before[name])/float64(window), 0.5)
		}
	})
}

// BenchmarkIdleBoard leaves a board open on 20 sessions, of which one waits and half have a result.
func BenchmarkIdleBoard(b *testing.B) {
	rig.Run(b, rig.Options{RTT: benchRTT, OnDisk: true}, func(r *rig.Rig) {
		// The window holds two redraws of the ages.
		const window = time.Minute
		r.Install()
		agent := r.Devbox.StartAgent()
		for i := range 20 {
			title := fmt.Sprint("Session ", i)
			agent.Begin(title)
			if i%2 == 1 {
				agent.Finish(title, strings.Repeat("A line of the reply.\n", 200))
			}
		}
		askEdit(agent, "Session 0", "long.txt", 200)
		r.Laptop.AwaitSession("the prompt", func(s rig.Session) bool { return len(s.Prompts) == 1 })
		board := startTerminal(r, r.Laptop.User, "board", "exec lacode board")
		board.resize(200, 50)
		board.await("1 waiting · 10 done · 9 working", "lines to read", "┬")
		pid, err := strconv.Atoi(strings.TrimSpace(board.tmux("display-message", "-p", "#{pane_pid}")))
		r.Must(err)
		_, _, before := usage(r, []int{pid})
		time.Sleep(window)
		mib, _, cpu := usage(r, []int{pid})
		r.Metric(mib, "MiB")
		atMost(r, "%cpu", 100*float64(cpu-before)/float64(window), 0.5)
	})
}

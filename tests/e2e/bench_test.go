package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/tests/phone"
	"github.com/lacode-dev/lacode/tests/rig"
)

const (
	benchRTT = 50 * time.Millisecond
	uncapped = `{"pool": false, "context_map": false, "desktop": {"burst": 100000}}`
)

func ms(d time.Duration) float64 { return d.Seconds() * 1000 }

// medians takes the samples of all measures in turns, so that they share the machine's moods.
func medians(samples int, measures ...func(i int) time.Duration) []float64 {
	times := make([][]time.Duration, len(measures))
	for i := range samples + 2 {
		for m, measure := range measures {
			times[m] = append(times[m], measure(i))
		}
	}
	var results []float64
	for _, all := range times {
		results = append(results, ms(slices.Sorted(slices.Values(all[2:]))[samples/2])) // two warm up
	}
	return results
}

func atMost(r *rig.Rig, unit string, value, target float64) {
	r.T.Helper()
	if r.Metric(value, unit); value > target {
		r.T.Errorf("%s is %.3g, and the target at most %.3g", unit, value, target)
	}
}

// timed is a command's whole life.
func timed(r *rig.Rig, u *rig.User, args ...string) func(int) time.Duration {
	return func(int) time.Duration {
		cmd, start := u.Command(args...), time.Now()
		r.Must(cmd.Run())
		return time.Since(start)
	}
}

// toPopup is from the start of a command, whose last argument is the title, to the D-Bus call.
func toPopup(r *rig.Rig, u *rig.User, args ...string) func(int) time.Duration {
	return toPopupOn(r, r.Laptop, u, args...)
}

func toPopupOn(r *rig.Rig, laptop *rig.Laptop, u *rig.User, args ...string) func(int) time.Duration {
	return func(int) time.Duration {
		title := fmt.Sprintf("sample%d.", len(laptop.Popups("")))
		cmd, start := u.Command(append(args, title)...), time.Now()
		r.Must(cmd.Run())
		popup := laptop.AwaitPopup(title)
		laptop.Run("dunstctl", "close-all")
		time.Sleep(3 * benchRTT) // notices come singly, not on each other's heels
		return popup.Time.Sub(start)
	}
}

// BenchmarkSendToPopup sets lacode beside the same relay made of ssh -R, sshd and notify-send.
func BenchmarkSendToPopup(b *testing.B) {
	rig.Run(b, rig.Options{RTT: benchRTT, OnDisk: true, Remotes: []string{"web"}}, func(r *rig.Rig) {
		laptop, devbox := r.Laptop, r.Devbox
		laptop.Write(".config/lacode/config.json", uncapped)
		devbox.Sh(`ssh-keygen -q -t ed25519 -N '' -f .ssh/id_ed25519; echo "[127.0.0.1]:4800 $(cat /run/rig/laptop_host_key.pub)" >.ssh/known_hosts`)
		laptop.Write(".ssh/authorized_keys", `restrict,command="DBUS_SESSION_BUS_ADDRESS=`+laptop.Bus+` exec notify-send \"$SSH_ORIGINAL_COMMAND\"" `+devbox.Read(".ssh/id_ed25519.pub"))
		laptop.Start("ssh", "-N", "-R", "4800:127.0.0.1:22", "devbox")
		fresh := []string{"ssh", "-p", "4800", "ada@127.0.0.1"}
		shared := []string{"ssh", "-o", "ControlMaster=auto", "-o", "ControlPath=/tmp/master", "-o", "ControlPersist=yes", "-p", "4800", "ada@127.0.0.1"}
		r.Await("the forward", func() bool { return devbox.Try(append(shared, "ready")...).Status == 0 })
		r.Install()
		laptop.Run("lacode", "install", "--remote", "webbox", "--sshd")

		m := medians(31, toPopup(r, devbox, "lacode", "notify"), toPopup(r, r.User("web"), "lacode", "notify"), toPopup(r, devbox, shared...), toPopup(r, devbox, fresh...))
		atMost(r, "lacode-ms", m[0], 1.5*ms(benchRTT)/2)
		r.Metric(m[1], "lacode-sshd-ms")
		r.Metric(m[2], "controlmaster-ms")
		r.Metric(m[3], "fresh-ssh-ms")
		r.Metric(m[2]/m[0], "x-controlmaster")
		r.Metric(m[3]/m[0], "x-fresh-ssh")
	})
}

// BenchmarkCommands times the everyday commands with the link down, empty and with 10,000 entries.
func BenchmarkCommands(b *testing.B) {
	rig.Run(b, rig.Options{OnDisk: true, Laptops: []string{"bea"}, Remotes: []string{"web"}}, func(r *rig.Rig) {
		fullLaptop, fullHost, emptyLaptop, emptyHost := r.Laptop, r.Devbox, r.LaptopOf("bea"), r.User("web")
		r.Install()
		emptyLaptop.Run(rig.Binary, "install", "--remote", "webbox")
		fill(r, "logged", 10_000)
		fullHost.AwaitDrained()
		r.Wire.Down()
		fill(r, "queued", 10_000)
		// Paused, dunst takes notifications without drawing them, which is notify-send at its best.
		emptyLaptop.Run("dunstctl", "set-paused", "true")

		m := medians(101,
			timed(r, emptyHost, "lacode", "notify", "title", "body"), timed(r, fullHost, "lacode", "notify", "title", "body"),
			timed(r, emptyHost, "lacode", "status"), timed(r, fullHost, "lacode", "status"),
			timed(r, emptyLaptop.User, "lacode", "log", "-n", "20"), timed(r, fullLaptop.User, "lacode", "log", "-n", "20"),
			timed(r, emptyLaptop.User, "notify-send", "title", "body"))
		for i, command := range []string{"notify", "status", "log"} {
			r.Metric(m[2*i], command+"-ms")
			atMost(r, command+"-x-at-10k", m[2*i+1]/m[2*i], 2)
		}
		r.Metric(m[6], "notify-send-ms")
		atMost(r, "notify-x-notify-send", m[0]/m[6], 1)
	})
}

// BenchmarkStart sets the commands that start for every event beside those of 0.1.0, each as its own
// install has put it on a host. 0.1.0 had no hook, so that is compared with its notify.
func BenchmarkStart(b *testing.B) {
	// Two runs of one and the same binary differ by up to this factor.
	const noise = 1.05
	rig.Need(b)
	if !rig.Inside() {
		if err := buildFirstRelease(); err != nil {
			b.Fatal(err)
		}
	}
	rig.Run(b, rig.Options{RTT: benchRTT, OnDisk: true, Laptops: []string{"bea"}, Remotes: []string{"web"}}, func(r *rig.Rig) {
		host, oldLaptop, oldHost := r.Devbox, r.LaptopOf("bea"), r.User("web")
		r.Laptop.Write(".config/lacode/config.json", uncapped)
		oldLaptop.Write(".config/lacode/config.json", uncapped)
		r.Install("--agent", "claude")
		oldLaptop.Run(firstRelease, "install", "--remote", "webbox")

		m := medians(61, toPopup(r, host, "lacode", "notify"), toPopupOn(r, oldLaptop, oldHost, "lacode", "notify"))
		r.Metric(m[0], "to-popup-ms")
		r.Metric(m[1], "to-popup-0.1.0-ms")
		atMost(r, "to-popup-x-0.1.0", m[0]/m[1], noise)

		r.Wire.Down()
		hook := func(int) time.Duration {
			cmd := host.With("CLAUDE_PID=1").Command("lacode", "hook", "claude")
			cmd.Stdin = strings.NewReader(`{"hook_event_name": "PostToolUse", "session_id": "bench", "cwd": "/", "tool_name": "Read"}`)
			start := time.Now()
			r.Must(cmd.Run())
			return time.Since(start)
		}
		m = medians(501, timed(r, oldHost, "lacode", "notify", "title", "body"), timed(r, host, "lacode", "notify", "title", "body"), hook)
		r.Metric(m[0], "notify-0.1.0-ms")
		r.Metric(m[1], "notify-ms")
		r.Metric(m[2], "hook-ms")
		atMost(r, "notify-x-0.1.0", m[1]/m[0], noise)
		atMost(r, "hook-x-0.1.0", m[2]/m[0], noise)
	})
}

// BenchmarkDrain runs from the tunnel's coming up to an empty outbox.
func BenchmarkDrain(b *testing.B) {
	rig.Run(b, rig.Options{RTT: benchRTT, OnDisk: true}, func(r *rig.Rig) {
		r.Install()
		drain := func(count int) func(int) time.Duration {
			return func(int) time.Duration {
				r.Laptop.Systemctl("stop", unit)
				queue := fill(r, "drain", count) + "/queue"
				files, err := os.ReadDir(queue)
				r.Must(err)
				r.Laptop.Systemctl("start", unit)
				for last := queue + "/" + files[count-1].Name(); r.Devbox.Read(last) != ""; {
					time.Sleep(2 * time.Millisecond)
				}
				var status struct{ Since time.Time }
				r.Must(json.Unmarshal([]byte(r.Laptop.Read(r.Laptop.Find(state+"/hosts/*/status.json"))), &status))
				return time.Since(status.Since)
			}
		}
		m := medians(3, drain(1000), drain(10_000))
		atMost(r, "1k-ms", m[0], 1000)
		r.Metric(m[1], "10k-ms")
		atMost(r, "10k-x-1k", m[1]/m[0], 12)
	})
}

// BenchmarkSilentCut reports the worst of three cuts of different lengths.
func BenchmarkSilentCut(b *testing.B) {
	rig.Run(b, rig.Options{RTT: benchRTT, OnDisk: true}, func(r *rig.Rig) {
		r.Install()
		var believed, recovery time.Duration
		for _, more := range []time.Duration{0, 3 * time.Second, 14 * time.Second} {
			r.Wire.Down()
			cut := time.Now()
			fill(r, "cut", 1000)
			r.Laptop.AwaitLink(false)
			believed = max(believed, time.Since(cut))
			time.Sleep(more)
			r.Wire.Up()
			mended := time.Now()
			r.Devbox.AwaitDrained()
			recovery = max(recovery, time.Since(mended))
		}
		atMost(r, "status-lag-s", believed.Seconds(), 15)
		atMost(r, "recovery-s", recovery.Seconds(), 25)
	})
}

var usage = (*rig.Rig).Usage

// BenchmarkNoServer counts all bytes on the rig's loopback, and the time that both ends of the link work, for each notice of 2 kB.
func BenchmarkNoServer(b *testing.B) {
	rig.Run(b, rig.Options{}, func(r *rig.Rig) {
		r.Install()
		ends := append(r.Laptop.PIDs(nearEnd), r.Devbox.PIDs(farEnd)...)
		spent := func() (bytes float64, cpu time.Duration) {
			_, counts, _ := strings.Cut(r.Laptop.Read("/proc/net/dev"), "lo:")
			_, _ = fmt.Sscan(counts, &bytes)
			_, _, cpu = usage(r, ends)
			return bytes, cpu
		}
		var kB, work []float64
		for _, count := range []int{200, 2000} {
			name := fmt.Sprint("of", count)
			r.Laptop.Systemctl("mask", "--runtime", "--now", "dunst")
			bytesBefore, cpuBefore := spent()
			r.Devbox.Sh(`for i in $(seq "$2"); do lacode notify "$1 $i" "$3"; sleep 0.02; done`, name, fmt.Sprint(count), strings.Repeat("x", 2000))
			r.Await("the log", func() bool {
				return strings.Contains(r.Laptop.Run("lacode", "log", "-n", "1"), fmt.Sprint(name, " ", count))
			})
			bytes, cpu := spent()
			kB, work = append(kB, (bytes-bytesBefore)/1000/float64(count)), append(work, ms(cpu-cpuBefore)/float64(count))
			r.Laptop.Systemctl("unmask", "--runtime", "dunst")
			arrived(r, r.Devbox, r.Laptop, name, count)
		}
		r.Metric(kB[0], "kB-each-of-200")
		r.Metric(work[0], "ms-each-of-200")
		atMost(r, "kB-each-of-2000", kB[1], 1.25*kB[0])
		atMost(r, "ms-each-of-2000", work[1], 1.25*work[0])
	})
}

func BenchmarkIdle(b *testing.B) { benchmarkIdle(b, func(*rig.Rig) {}) }

// BenchmarkIdleWithAPhone has the near end follow the user's presence too.
func BenchmarkIdleWithAPhone(b *testing.B) {
	phone.Need(b)
	benchmarkIdle(b, func(r *rig.Rig) { r.Laptop.Run("lacode", "phone", "setup", phone.Start(b).URL) })
}

func benchmarkIdle(b *testing.B, prepare func(*rig.Rig)) {
	rig.Run(b, rig.Options{RTT: benchRTT, OnDisk: true}, func(r *rig.Rig) {
		const window = time.Minute
		r.Install()
		prepare(r)
		send(r, r.Devbox, "warm", 1, 5)
		r.Devbox.AwaitDrained()
		ends := map[string][]int{"near": r.Laptop.PIDs(nearEnd), "far": r.Devbox.PIDs(farEnd)}
		before := map[string]time.Duration{}
		for end, pids := range ends {
			_, _, before[end] = usage(r, pids)
		}
		time.Sleep(window)
		for end, pids := range ends {
			mib, _, cpu := usage(r, pids)
			atMost(r, end+"-MiB", mib, 15)
			atMost(r, end+"-%cpu", 100*float64(cpu-before[end])/float64(window), 0.1)
		}
	})
}

// BenchmarkSoak sends 100,000 notices of 2 KiB from 50 hosts in five rounds, and sets the fifth against the third.
func BenchmarkSoak(b *testing.B) {
	var remotes []string
	for i := range 49 {
		remotes = append(remotes, fmt.Sprint("host", i))
	}
	rig.Run(b, rig.Options{Remotes: remotes}, func(r *rig.Rig) {
		r.Laptop.Run("dunstctl", "set-paused", "true")
		remotes = append(remotes, "dev")
		for _, name := range remotes {
			r.Laptop.Run(rig.Binary, "install", "--remote", name+"box")
		}
		var mib, descriptors, disk [5]float64
		for round := range 5 {
			pids := r.Laptop.PIDs(nearEnd)
			for _, name := range remotes {
				fillFrom(r, r.User(name), strings.Repeat("x", 2048), 400)
			}
			for _, name := range remotes {
				r.User(name).AwaitDrained()
				pids = append(pids, r.User(name).PIDs(farEnd)...)
			}
			equal(r, "the number of ends", len(pids), 100)
			mib[round], descriptors[round], _ = usage(r, pids)
			_, err := fmt.Sscan(r.Laptop.Run("du", "-sm", state), &disk[round])
			r.Must(err)
		}
		r.Metric(mib[4]/100, "MiB/end")
		r.Metric(descriptors[4]/100, "descriptors/end")
		atMost(r, "memory-growth", mib[4]/mib[2], 1.15)
		atMost(r, "descriptor-growth", descriptors[4]/descriptors[2], 1.05)
		atMost(r, "laptop-disk-MiB", disk[4], 110)
	})
}

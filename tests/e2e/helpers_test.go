// Package e2e tests the installed product on the two-host rig.
package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lacode-dev/lacode/tests/rig"
)

const (
	unit        = "lacode-tunnel@devbox.service"
	state       = ".local/state/lacode"
	relayKeys   = ".config/lacode/authorized_keys"
	nearEnd     = "bin/lacode tunnel"
	farEnd      = "lacode far-end"
	sendInOrder = `i=$2; while [ $i -le $3 ]; do lacode notify "$1 $i"; i=$((i+1)); done`
)

func equal[T any](r *rig.Rig, what string, got, want T) {
	r.T.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		r.T.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(r *rig.Rig, text string, parts ...string) {
	r.T.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.T.Fatalf("%q is missing from:\n%s", part, text)
		}
	}
}

// failsWith wants exit status 1 and one line on stderr that holds the parts.
func failsWith(r *rig.Rig, result rig.Result, parts ...string) {
	r.T.Helper()
	if result.Status != 1 || strings.Count(result.Stderr, "\n") != 1 || strings.Contains(result.Stderr, "⏎") {
		r.T.Fatalf("want status 1 and one line, got %+v", result)
	}
	contains(r, result.Stderr, parts...)
}

// startSending sends the notices "name first" to "name last", one process each.
func startSending(u *rig.User, name string, first, last int) *rig.Process {
	return u.Start("sh", "-ec", sendInOrder, "sh", name, strconv.Itoa(first), strconv.Itoa(last))
}

func send(r *rig.Rig, u *rig.User, name string, first, last int) {
	r.T.Helper()
	equal(r, "the sender", startSending(u, name, first, last).Result(), rig.Result{})
}

func titles(entries []rig.Entry) (titles []string) {
	for _, e := range entries {
		titles = append(titles, e.Title)
	}
	return titles
}

// arrived wants "name 1" to "name count" in the laptop's log, once each and in
// order, when the sender has nothing more to send or resend.
func arrived(r *rig.Rig, from *rig.User, at *rig.Laptop, name string, count int) {
	r.T.Helper()
	from.AwaitDrained()
	var want []string
	for i := 1; i <= count; i++ {
		want = append(want, fmt.Sprintf("%s %d", name, i))
	}
	equal(r, "the log", titles(at.Log(name+" ")), want)
}

// delivers wants one more notice from the user on the desktop, under the host's name.
func delivers(r *rig.Rig, from *rig.User, host string) {
	r.T.Helper()
	title := fmt.Sprintf("ping %d.", len(r.Laptop.Popups("")))
	from.Run("lacode", "notify", "--wait", "--timeout", rig.Patience.String(), title)
	equal(r, "the title", r.Laptop.AwaitPopup(title).Title, "["+host+"] "+title)
}

func install(r *rig.Rig, args ...string) rig.Result {
	r.T.Helper()
	return r.Laptop.Try(append([]string{rig.Binary, "install"}, args...)...)
}

// stockSSH is a plain ssh on the remote that reaches the relay through --port 4700.
func stockSSH(r *rig.Rig, args ...string) []string {
	dir := r.Devbox.Find(state + "/laptops/*")
	return append([]string{"ssh", "-p", "4700", "-o", "BatchMode=yes", "-i", dir + "/key", "-o", "UserKnownHostsFile=" + dir + "/known_hosts", "-l", "ada"}, args...)
}

// withBothServers runs a test after an install with the embedded server, and after one with --sshd.
func withBothServers(t *testing.T, test func(*rig.Rig), flags ...string) {
	t.Parallel()
	for name, server := range map[string]string{"embedded": "--sshd=false", "sshd": "--sshd"} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, rig.Options{}, func(r *rig.Rig) {
				r.Install(append([]string{server}, flags...)...)
				test(r)
			})
		})
	}
}

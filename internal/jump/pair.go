package jump

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/lacode-dev/lacode/internal/session"
)

// These are in seconds, as a login's age is.
const (
	// slowestLogin is sshd's default LoginGraceTime, within which a password is typed.
	slowestLogin = 120
	// slowestRequest is how much older a login may look on the host because the request took time to get there.
	slowestRequest = 3
)

// pair works out which of this host's logins are the laptop's. It maps each terminal to the number,
// from 1, of the laptop's end.
//
// An equal port is proof, unless a ControlMaster shares it. NAT and jump hosts change the port, and
// mosh has none. But a login always begins here just after the laptop's ssh did, and its terminal
// has the same size at both ends. That rules out a client whose ssh died while the laptop slept.
//
// It is not known how long the request took, or whether one login overtook another at a password.
// So pair tries several delays in both orders, and keeps the likeliest outcome.
func pair(laptop []session.Login, host []Login) map[string]int {
	var oldestFirst []int
	for i := range min(len(laptop), maxLogins) {
		oldestFirst = append(oldestFirst, i)
	}
	slices.SortStableFunc(oldestFirst, func(a, b int) int { return cmp.Compare(laptop[b].Age, laptop[a].Age) })
	host = slices.SortedStableFunc(slices.Values(host), func(a, b Login) int { return cmp.Compare(b.Age, a.Age) })
	byPort, left := pairing{laptop: laptop, host: host, paired: map[string]int{}}.extend(oldestFirst, samePort)

	best := byPort
	for range 2 {
		for _, delay := range []float64{0, 0.05, 0.1, 0.2, 0.4, 0.8, 1.6, slowestRequest} {
			if tried, _ := byPort.extend(left, sameStart(delay)); tried.likelierThan(best) {
				best = tried
			}
		}
		slices.Reverse(left)
	}
	return best.paired
}

// A pairing is one guess at which logins are two ends of the same. Those of the host are oldest first.
type pairing struct {
	laptop []session.Login
	host   []Login
	paired map[string]int
	// doubt sums the gaps between each pair's starts. It grows logarithmically, since one slow
	// password is likelier than two.
	doubt float64
}

// extend pairs each of the laptop's logins in order with the first free one on the host that fits.
// left lists those that found none.
func (p pairing) extend(order []int, fits fit) (_ pairing, left []int) {
	p.paired = maps.Clone(p.paired)
	for _, i := range order {
		at := slices.IndexFunc(p.host, func(here Login) bool { return p.paired[here.TTY] == 0 && fits(p.laptop[i], here.Login) })
		if at < 0 {
			left = append(left, i)
			continue
		}
		gap := p.laptop[i].Age - p.host[at].Age
		p.paired[p.host[at].TTY] = i + 1
		p.doubt += math.Log1p(gap * gap)
	}
	return p, left
}

func (p pairing) likelierThan(other pairing) bool {
	return len(p.paired) > len(other.paired) || len(p.paired) == len(other.paired) && p.doubt < other.doubt
}

// A fit reports whether the laptop's login there and the host's login here may be the same.
type fit func(there, here session.Login) bool

// samePort matches logins by their port. It allows for clocks that drift apart over a login of
// weeks, but not for a port that was used again.
func samePort(there, here session.Login) bool {
	return there.Port != 0 && there.Port == here.Port && here.Age-there.Age <= slowestRequest+drift(there)
}

// sameStart matches logins by their start and terminal size, for a request that took no longer than
// delay to get here.
func sameStart(delay float64) fit {
	return func(there, here session.Login) bool {
		gap := there.Age - here.Age
		return there.Columns == here.Columns && there.Rows == here.Rows && gap >= -delay-drift(there) && gap <= slowestLogin+drift(there)
	}
}

// drift is how many seconds two machines' clocks may disagree on a login's age.
func drift(l session.Login) float64 { return l.Age / 5000 }

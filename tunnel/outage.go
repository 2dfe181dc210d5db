package tunnel

import (
	"errors"
	"math/rand/v2"
	"time"
)

const (
	shortestPause, longestPause = time.Second, 30 * time.Second
	// lastingPause is the pause after a refused login, long enough not to get this machine banned.
	lastingPause = 3 * time.Minute
	// personPause is the pause when no login can work until the user has logged in themselves.
	// Near.Retry ends it early when they do.
	personPause = 30 * time.Minute
	// urlPatience is how long a login waits at a URL, and how soon a new URL is mentioned.
	urlPatience = 10 * time.Minute
	// steady is how long a link must work before its trouble counts as over.
	steady = 10 * time.Second
	// How long an unreachable host, and a far end's problem, go unmentioned.
	unreachablePatience, problemPatience = 10 * time.Minute, 20 * time.Second
)

// An outage decides when to try again and when to tell the user. Its times are
// monotonic, so they count only while the machine is awake.
type outage struct {
	began, backoffBegan time.Time
	// problemBegan is zero while the far end has no problem, and workingSince while the link does
	// not work.
	problemBegan, workingSince time.Time
	told                       map[string]bool
	// toldOfLogin holds when each trouble with the login was mentioned, until a login works.
	toldOfLogin map[string]time.Time
}

func newOutage() *outage {
	return &outage{began: time.Now(), backoffBegan: time.Now(), told: map[string]bool{}, toldOfLogin: map[string]time.Time{}}
}

func (o *outage) restartBackoff() { o.backoffBegan = time.Now() }

func lasting(err error) bool {
	var login *LoginError
	return errors.As(err, &login) && login.Lasting
}

// pause returns how long to wait before the next attempt. That is usually a tenth of the outage so
// far, so that a short cut is mended quickly. It counts from the start of the last attempt, which
// took spent.
func (o *outage) pause(err error, spent time.Duration) time.Duration {
	jitter := func(d time.Duration) time.Duration { return d - rand.N(d/4) }
	switch {
	case errors.Is(err, errWoke):
		return 0
	case kindOf(err) == needsPerson:
		return jitter(personPause)
	case kindOf(err) == waitsAtURL:
		return max(jitter(lastingPause)-spent, shortestPause) // only a waiting login has a URL that works
	case lasting(err):
		return jitter(lastingPause)
	}
	growing := jitter(min(max(time.Since(o.backoffBegan)/10, shortestPause), longestPause))
	return max(growing-spent, shortestPause+rand.N(shortestPause/4))
}

// observe returns the trouble to tell the user of now, if any.
func (o *outage) observe(s State) error {
	since := func(start *time.Time, holds bool) time.Duration {
		if !holds {
			*start = time.Time{}
			return 0
		}
		if start.IsZero() {
			*start = time.Now()
		}
		return time.Since(*start)
	}
	if since(&o.workingSince, s.Up && s.Far.Problem == "") >= steady {
		o.began, o.backoffBegan = time.Now(), time.Now()
		clear(o.told)
	}
	if s.Up {
		clear(o.toldOfLogin)
	}
	var topic string
	err := s.Err
	switch {
	case since(&o.problemBegan, s.Far.Problem != "") >= problemPatience:
		topic, err = "far end", errors.New(s.Far.Problem)
	case lasting(err) || kindOf(err) == silentMaster:
		return o.observeLogin(err)
	case err != nil && time.Since(o.began) >= unreachablePatience && len(o.told)+len(o.toldOfLogin) == 0:
		topic = "unreachable"
	}
	if topic == "" || o.told[topic] {
		return nil
	}
	o.told[topic] = true
	return err
}

// observeLogin returns err if the user has not been told of it yet. Each login has its own URL, so
// all of those count as one problem, which is mentioned again after urlPatience.
func (o *outage) observeLogin(err error) error {
	topic := err.Error()
	if _, told := o.toldOfLogin[topic]; told {
		return nil
	}
	if kindOf(err) == waitsAtURL {
		const anyURL = "URL"
		if last, told := o.toldOfLogin[anyURL]; told && time.Since(last) < urlPatience {
			return nil
		}
		o.toldOfLogin[anyURL] = time.Now()
	}
	o.toldOfLogin[topic] = time.Now()
	return err
}

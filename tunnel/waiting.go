package tunnel

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"github.com/lacode-dev/lacode/internal/pattern"
	"github.com/lacode-dev/lacode/internal/wait"
)

// urlDelay is how long ssh must stand still after a URL. Many servers greet with one and then go on.
const urlDelay = 3 * time.Second

var (
	// A URL of these characters cannot disturb a terminal.
	printedURL  = pattern.Lazy(`https?://[!#-&(-;=?-~]+`)
	asksToLogIn = pattern.Lazy(`(?i)authenticat|authori[sz]e\b|(log|sign)[ -]?in|verif|approve|browser|visit`)
)

type urlListenerKey struct{}

// OnLoginURL returns a context under which an SSH calls tell, from another goroutine,
// when the server has printed a URL and waits for the user to log in there.
func OnLoginURL(ctx context.Context, tell func(waiting *LoginError)) context.Context {
	return context.WithValue(ctx, urlListenerKey{}, func(waiting *LoginError) {
		tellOfURL(ctx, waiting)
		tell(waiting)
	})
}

func tellOfURL(ctx context.Context, waiting *LoginError) {
	if tell, listens := ctx.Value(urlListenerKey{}).(func(*LoginError)); listens {
		tell(waiting)
	}
}

// Within is context.WithTimeoutCause for work that includes a login. If the server
// sends the user to a URL, the time starts again, and is at least forPerson.
func Within(ctx context.Context, limit, forPerson time.Duration, cause error) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(limit, func() { cancel(timedOut{cause}) })
	return OnLoginURL(ctx, func(*LoginError) { timer.Reset(max(limit, forPerson)) }), func() {
		timer.Stop()
		cancel(nil)
	}
}

// timedOut marks the cause of a Within whose time ran out.
type timedOut struct{ error }

func (t timedOut) Unwrap() error { return t.error }

// watch calls use, and meanwhile looks out for a login URL. If the attempt
// stood still, the error says what it was waiting for.
func (s SSH) watch(ctx context.Context, a *attempt, m manner, use func(*attempt) error) error {
	var waiting atomic.Pointer[LoginError]
	watching, stop := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		if url := a.awaitURL(watching); url != "" {
			waiting.Store(&LoginError{Cause: s.Host + " asks you to log in with a browser", Fix: "open " + url, Lasting: true, kind: waitsAtURL})
			tellOfURL(ctx, waiting.Load())
		}
	}()
	err := use(a)
	stop()
	<-stopped

	late, said := errors.As(err, new(timedOut)), a.stderr.String()
	gaveUp := errors.As(err, new(*LoginError)) && !lasting(err) // as after the server's LoginGraceTime
	switch {
	case late && strings.Contains(said, greetingPrefix):
		// Only a shell that took the greeting for a command would repeat it.
		return &LoginError{Cause: "the shell on " + s.Host + " does not run the command that it is given",
			Fix: "run `lacode install --remote " + s.Host + "`, which names the start-up file"}
	case a.answered.Load():
		return err
	case (late || gaveUp) && waiting.Load() != nil:
		return waiting.Load()
	case m == throughMaster && (late || gaveUp && strings.Contains(said, "timed out")):
		return &LoginError{kind: silentMaster} // Masters knows whose it is, and words it
	case late && lastLine(said) != "":
		return &LoginError{Cause: s.Host + " did not answer in time, after printing: " + lastLine(said), Fix: "check that `ssh " + s.Host + "` works"}
	}
	return err
}

// awaitURL returns the login URL after which ssh has stood still, or nothing once ctx ends.
func (a *attempt) awaitURL(ctx context.Context) string {
	var url string
	for since := time.Now(); wait.Sleep(ctx, 250*time.Millisecond) && !a.answered.Load(); {
		if latest := loginURL(a.stderr.String()); latest != url {
			url, since = latest, time.Now()
		}
		if url != "" && time.Since(since) >= urlDelay {
			return url
		}
	}
	return ""
}

// loginURL is the last URL in a text that speaks of logging in. What came
// before a login that has succeeded was only a banner.
func loginURL(said string) string {
	if i := strings.LastIndex(said, "\nAuthenticated to "); i >= 0 {
		_, said, _ = strings.Cut(said[i+1:], "\n")
	}
	urls := printedURL().FindAllString(said, -1)
	if len(urls) == 0 || !asksToLogIn().MatchString(said) {
		return ""
	}
	return strings.TrimRight(urls[len(urls)-1], ".,;)")
}

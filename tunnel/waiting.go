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

// urlDelay is how long ssh must stand still after printing a URL for that to count as a login URL.
// Many servers greet with one and then go on.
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

// Within is context.WithTimeoutCause for work that includes a login. If the server sends the user
// to a URL, the timeout starts again, and is then at least forPerson.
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
func (s SSH) watch(ctx context.Context, a *attempt, m loginMode, use func(*attempt) error) error {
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
		return &LoginError{kind: silentMaster} // Masters knows whose master it is, and adds the text
	case late && lastLine(said) != "":
		return &LoginError{Cause: s.Host + " did not answer in time, after printing: " + lastLine(said), Fix: "check that `ssh " + s.Host + "` works"}
	}
	return err
}

// awaitURL waits for ssh to stand still after a login URL, and returns the URL. It returns "" once
// the login is over or ctx ends.
func (a *attempt) awaitURL(ctx context.Context) string {
	var url string
	for since := time.Now(); wait.Sleep(ctx, 250*time.Millisecond); {
		if a.answered.Load() {
			break
		}
		if latest := loginURL(a.stderr.String()); latest != url {
			url, since = latest, time.Now()
		}
		if url != "" && time.Since(since) >= urlDelay {
			return url
		}
	}
	return ""
}

// loginURL returns the last URL in ssh's output, if that output speaks of logging in. It ignores
// what came before a successful login, which was only a banner.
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

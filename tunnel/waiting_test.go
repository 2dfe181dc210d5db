package tunnel

import (
	"context"
	"fmt"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lacode-dev/lacode/internal/wait"
)

func TestLoginURL(t *testing.T) {
	for said, want := range map[string]string{
		"# To authenticate, visit: https://login.example.test/a/1\r\n":           "https://login.example.test/a/1",
		"See https://example.test/rules.\nSign in at <https://sso.test/x?a=b&c>": "https://sso.test/x?a=b&c",
		"Log in at https://sso.test/x\x1b]0;title\a":                             "https://sso.test/x",
		"Unauthorized use is forbidden: https://example.test/rules":              "",
		"For help, visit https://example.test\nAuthenticated to devbox.\r\n":     "",
		"Please log in again": "",
	} {
		if got := loginURL(said); got != want {
			t.Errorf("%q gives %q, want %q", said, got, want)
		}
	}
}

func TestAGreetingWithAURLIsNoLoginOnceTheHostHasAnswered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := OnLoginURL(t.Context(), func(waiting *LoginError) { t.Error(waiting) })
		_ = SSH{Host: "devbox"}.watch(ctx, new(attempt), direct, func(a *attempt) error {
			fmt.Fprintln(&a.stderr, "For help, visit https://example.test")
			time.Sleep(time.Second)
			fmt.Fprintln(&a.answered)
			time.Sleep(time.Minute)
			return nil
		})
	})
}

func TestALoginAtAURLIsKeptWaitingAndMentionedNowAndThen(t *testing.T) {
	for name, c := range map[string]struct {
		serverWaits   time.Duration
		dials, alerts int
	}{
		"the server waits":    {serverWaits: time.Hour, dials: 3, alerts: 3},
		"the server gives up": {serverWaits: 3 * time.Minute, dials: 9, alerts: 3},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := startNearWith(t, func(ctx context.Context) (io.ReadWriteCloser, error) {
					return nil, SSH{Host: "devbox"}.watch(ctx, new(attempt), direct, func(a *attempt) error {
						fmt.Fprintf(&a.stderr, "To authenticate, visit https://example.test/%d\n", time.Now().Unix())
						if wait.Sleep(ctx, c.serverWaits) {
							return &LoginError{Cause: "the connection closed"}
						}
						return context.Cause(ctx)
					})
				})
				w.after(26*time.Minute, func() {
					if len(w.dials) != c.dials || len(w.alerts) != c.alerts || w.alerts[0] > 5*time.Second || kindOf(w.state.Err) != waitsAtURL {
						t.Errorf("dials at %v, alerts at %v, and now %v", w.dials, w.alerts, w.state.Err)
					}
				})
			})
		})
	}
}

func TestALoginThatNeedsAPersonIsHardlyTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		refusal := SSH{Host: "devbox"}.explainRefusal("dev@devbox: Permission denied (keyboard-interactive).")
		w := startNear(t, func() (io.ReadWriteCloser, error) { return nil, refusal })
		w.after(time.Hour+time.Minute, func() {
			if len(w.dials) != 3 || len(w.alerts) != 1 {
				t.Errorf("dials at %v, alerts at %v", w.dials, w.alerts)
			}
		})
	})
}

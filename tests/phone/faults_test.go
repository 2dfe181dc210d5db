package phone_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/internal/phone"
	"github.com/lacode-dev/lacode/internal/phone/push"
	"github.com/lacode-dev/lacode/internal/presence"
	"github.com/lacode-dev/lacode/internal/wire"
	server "github.com/lacode-dev/lacode/tests/phone"
)

// alone is a host with a server of its own, and a locked laptop.
func alone(t *testing.T, flags ...string) *host {
	t.Parallel()
	h := newHost(t, server.Start(t, flags...))
	h.state.Store(presence.Locked)
	return h
}

func TestAPromptOutlivesARestartOfTheServer(t *testing.T) {
	h := alone(t)
	a, p := h.pushed("asked")
	h.ntfy.Stop()
	h.awaitTrouble("cannot reach the server")
	h.ntfy.Restart()
	h.ignores(a, p)
	h.passUntil("the end", time.Second, func() bool { return !h.Busy() })
	same(t, h.trouble(), "")
	h.await("no connection", func() bool { return h.ntfy.Connections() == 0 })
}

func TestWhatWaitedForAServerGoesWithPromptsFirst(t *testing.T) {
	h := alone(t)
	h.ntfy.Stop()
	h.send(wire.Notice{Title: "told"})
	h.pass(gathered)
	h.awaitTrouble("cannot reach the server")
	h.ask(permission("ended", "ls")).withdraw()
	h.ask(permission("asked", "ls"))
	h.pass(3 * time.Hour)
	h.ntfy.Restart()
	h.passUntil("the notice", time.Minute, h.has("told"))
	same(t, h.titles(), []string{"asked", "told"})
}

func TestAfterA429NothingGoesForAWhileAndThenPromptsFirst(t *testing.T) {
	h := alone(t, "--visitor-request-limit-burst=1", "--visitor-request-limit-replenish=1h")
	must(t, phone.SendTest(t.Context(), settingsFor(phone.Account{Server: h.ntfy.URL}, "other")))
	h.send(wire.Notice{Title: "told"})
	h.pass(gathered)
	h.awaitTrouble("limits the rate (429")
	h.ntfy.Restart()
	h.ask(permission("asked", "ls"))
	h.pass(4 * time.Second)
	same(t, h.titles(), []string(nil))
	h.pass(time.Second)
	h.awaitPush("told")
	same(t, h.titles(), []string{"asked", "told"})
	h.await("the trouble to go", func() bool { return h.trouble() == "" })
}

// The clock stands still, so nothing comes back of ntfy's own 60 requests.
func TestAFloodStaysInsideTheRateAndLeavesRoomForPrompts(t *testing.T) {
	t.Parallel()
	var requests, refused atomic.Int64
	h := newHost(t, server.Start(t, "--visitor-request-limit-burst=60", "--visitor-request-limit-replenish=1h", "--visitor-message-daily-limit=1000"), titlesOnly)
	h.state.Store(presence.Locked)
	counter := proxy(t, h.ntfy.URL, func(r *http.Response) {
		if r.StatusCode != http.StatusOK {
			refused.Add(1)
		}
		if r.Request.Method == http.MethodPost {
			requests.Add(1)
		}
	})
	h.set(func(s *phone.Settings) { s.Server = counter })
	for i := range int64(32) {
		a := h.ask(permission(fmt.Sprint("asked ", i), "ls"))
		h.await("its push", func() bool { return requests.Load() > i })
		a.withdraw()
	}
	h.look()
	same(t, refused.Load(), int64(0))
}

func TestTheEndOfTheDaysQuotaIsForPrompts(t *testing.T) {
	h := alone(t, "--visitor-message-daily-limit=5")
	for i := range 4 {
		h.send(wire.Notice{Title: fmt.Sprint("told ", i)})
	}
	h.pass(gathered)
	h.awaitRest()
	h.send(wire.Notice{Title: "kept back"})
	h.pass(time.Hour)
	h.awaitTrouble("kept for prompts")
	h.pushed("asked")
	h.ask(permission("one too many", "ls"))
	h.awaitTrouble("quota of messages is used up")
	same(t, h.titles(), []string{"told 0", "told 1", "told 2", "told 3", "asked"})

	h.ntfy.Restart() // as at midnight
	h.pass(time.Hour)
	h.awaitPush("kept back")
	same(t, h.titles(), []string{"one too many", "kept back"})
}

func TestARefusedTokenIsReportedAndARightOneIsInNoButton(t *testing.T) {
	h := alone(t, server.Private()...)
	wrong := strings.Replace(server.Token, "0", "x", 1)
	h.set(func(s *phone.Settings) { s.Token = wrong })
	a := h.ask(permission("asked", "ls"))
	h.awaitTrouble("refuses the token")
	files, _ := filepath.Glob(phone.ByNtfy.Dir(h.dir) + "/[a-z]*.json")
	same(t, len(files) > 0, true)
	for _, file := range files {
		same(t, strings.Contains(read(file), "tk_"), false)
	}
	h.set(func(s *phone.Settings) { s.Token = server.Token })
	same(t, h.trouble(), "")
	p := h.awaitPush("asked")
	same(t, strings.Contains(p.Raw, "tk_"), false)
	ledger, err := os.Stat(phone.ByNtfy.Dir(h.dir) + "/ledger.json") // it has the buttons' secrets
	must(t, err)
	same(t, ledger.Mode(), os.FileMode(0o600))
	h.ignores(a, p)
}

func TestAServerWithALowerSizeLimitGetsTheTitle(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{
		"plain": nil, "with attachments": {"--attachment-cache-dir=attachments", "--base-url=http://127.0.0.1"},
	} {
		t.Run(name, func(t *testing.T) {
			h, long := alone(t, append(flags, "--message-size-limit=1k")...), strings.Repeat("x", 2000)
			h.ask(wire.Notice{Title: "asked", Kind: wire.KindQuestion, Body: long, Choices: []wire.Choice{{Key: "no", Refuses: true}}})
			h.send(wire.Notice{Title: "told", Body: long})
			h.passUntil("the push", time.Second, h.has("told"))
			same(t, []string{h.pushes()[0].Message, h.pushes()[1].Message}, []string{"A question waits for your answer.", "There is a notice."})
			h.await("no connection, as there is no button", func() bool { return h.ntfy.Connections() == 0 })
		})
	}
}

func TestOnlyAPusherThatLeftWorkBehindIsLookedAfter(t *testing.T) {
	h := alone(t)
	h.send(wire.Notice{Title: "told"})
	h.look()
	h.kill()
	same(t, h.Abandoned(), true)
	h.start()
	h.pass(gathered)
	h.awaitRest()
	h.kill()
	h.Recipients = func() []push.Recipient {
		t.Error("the settings were read")
		return nil
	}
	same(t, []any{h.Abandoned(), h.titles()}, []any{false, []string{"told"}})
}

func TestAServerThatHangsDelaysNeitherTheDesktopNorTheCommand(t *testing.T) {
	t.Parallel()
	var asked atomic.Bool
	hanging := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		asked.Store(true)
		<-t.Context().Done()
	}))
	t.Cleanup(hanging.Close)
	out := t.TempDir() + "/out"
	h := newHost(t, &server.Server{URL: hanging.URL}, func(s *phone.Settings) { s.Command = []string{"sh", "-c", `echo "$1" >>"$0"`, out, "{title}"} })
	h.link(t, presence.Locked)
	h.ask(permission("first", "ls"))
	h.await("the request that hangs", asked.Load)
	a := h.ask(permission("second", "ls"))
	h.await("the command", func() bool { return slices.Contains(strings.Split(read(out), "\n"), "[devbox] second") })
	h.await("the popup", func() bool { return h.popup("second") != nil })
	h.popup("second")("Reject")
	same(t, a.answers(1), []string{"reject"})
}

func TestADamagedLedgerCostsOnlyItsButtons(t *testing.T) {
	h := alone(t)
	a, old := h.pushed("asked")
	h.kill()
	write(t, phone.ByNtfy.Dir(h.dir)+"/ledger.json", `{"format":1,"prompts":[null]}`)
	write(t, phone.ByNtfy.Dir(h.dir)+"/queue/half.json", `{"format":1,"que`)
	h.start()
	h.await("a new push", func() bool { return len(h.pushes()) == 2 })
	h.ignores(a, h.pushes()[1], old.Button("Allow once"))
	h.awaitRest()
}

// proxy returns the URL of one that shows each of a server's responses to seen.
func proxy(t *testing.T, target string, seen func(*http.Response)) string {
	address, err := url.Parse(target)
	must(t, err)
	handler := httputil.NewSingleHostReverseProxy(address)
	handler.ModifyResponse = func(r *http.Response) error {
		seen(r)
		return nil
	}
	front := httptest.NewServer(handler)
	t.Cleanup(front.Close)
	return front.URL
}

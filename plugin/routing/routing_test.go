package routing

import (
	"encoding/json"
	"io"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/paths"
	"github.com/lacode-dev/lacode/internal/session/sessiontest"
	"github.com/lacode-dev/lacode/plugin/internal/bridge"
	"github.com/lacode-dev/lacode/plugin/internal/bridgetest"
	"github.com/lacode-dev/lacode/pool"
)

type object = map[string]any

type frame struct {
	Type  string          `json:"type"`
	ID    int             `json:"id,omitempty"`
	Name  string          `json:"name,omitempty"`
	Data  json.RawMessage `json:"data,omitempty"`
	Error string          `json:"error,omitempty"`
}

// A shim speaks the protocol to a router, on a simulated clock.
type shim struct {
	*testing.T
	desktop sessiontest.Desktop
	paths   paths.Paths
	out     *json.Encoder
	results chan frame

	mu    sync.Mutex
	calls []frame
	log   string
	// refusal is the answer to every call.
	refusal string
}

func withShim(t *testing.T, slots string, play func(*shim)) {
	synctest.Test(t, func(t *testing.T) {
		home := t.TempDir()
		in, toHost := io.Pipe()
		fromHost, out := io.Pipe()
		s := &shim{T: t, paths: paths.Paths{Home: home, ConfigHome: home}, out: json.NewEncoder(toHost), results: make(chan frame, 1)}
		bridgetest.Agree(t, s.paths)
		s.write(s.paths.PoolFile(), `{"slots":`+slots+`}`)
		var both sync.WaitGroup
		both.Go(func() { s.listen(fromHost, json.NewEncoder(toHost)) })
		both.Go(func() {
			env := bridge.Env{Paths: s.paths, Getenv: func(string) string { return "" }, Sender: &s.desktop, Log: slog.New(slog.NewTextHandler(s, nil))}
			_ = out.CloseWithError(bridge.Serve(t.Context(), in, out, env, Attach))
		})
		defer both.Wait()
		defer func() { _ = toHost.Close() }()
		_ = s.out.Encode(object{"type": "hello", "format": bridge.Format, "generation": 2})
		play(s)
	})
}

func (s *shim) listen(in io.Reader, replies *json.Encoder) {
	for frames := json.NewDecoder(in); ; {
		var f frame
		if frames.Decode(&f) != nil {
			return
		}
		if f.Type == "result" {
			s.results <- f
			continue
		}
		s.mu.Lock()
		s.calls = append(s.calls, f)
		reply := frame{Type: "result", ID: f.ID, Error: s.refusal}
		s.mu.Unlock()
		_ = replies.Encode(reply)
	}
}

// Write takes the plugin's log.
func (s *shim) Write(line []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.log += string(line)
	return len(line), nil
}

func (s *shim) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *shim) write(path, text string) { s.must(disk.Write(path, []byte(text), 0o600)) }

func (s *shim) emit(name string, data any) {
	s.must(s.out.Encode(object{"type": "event", "name": name, "data": data}))
	synctest.Wait()
}

func (s *shim) request(name string, in, out any) {
	s.Helper()
	s.must(s.out.Encode(object{"type": "request", "id": 1, "name": name, "data": in}))
	s.must(json.Unmarshal((<-s.results).Data, out))
	synctest.Wait()
}

func (s *shim) route(session string) (r routing) {
	s.request("pool.route", subagent{Session: session, Agent: "explore-fast", Parent: "paid/big"}, &r)
	return r
}

func (s *shim) start(session, parent string) {
	s.emit("session", object{"session": session, "parent": parent})
	s.emit("busy", object{"session": session, "since": time.Now().UnixMilli()})
}

func (s *shim) spawn(session string, tools ...tool) {
	s.start(session, "root")
	s.emit("pool.run", subagent{Session: session, Agent: "explore-fast", Model: s.route(session).Model, Tools: tools})
}

func (s *shim) fail(session string, f object) (m move) {
	f["session"] = session
	s.request("pool.failed", f, &m)
	return m
}

func (s *shim) wait(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// called counts the calls of a name whose data holds the text.
func (s *shim) called(name, text string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(s.calls), func(f frame) bool { return f.Name != name || !strings.Contains(string(f.Data), text) }))
}

// status is what another process sees.
func (s *shim) status() pool.Status {
	p, _ := pool.Resolve(pool.Sources{User: s.paths.PoolFile()})
	status, err := pool.Open(s.paths.Ledger(), time.Now).Status(s.Context(), p)
	s.must(err)
	return status
}

func TestUS1_AFreePoolNeverSpillsOntoThePaidModel(t *testing.T) {
	withShim(t, `["a/m","b/m"]`, func(s *shim) {
		for _, session := range strings.Fields("1 2 3 4 5 6") {
			s.spawn(session)
		}
		if status := s.status(); status.Slots[0].Load != 3 || status.Slots[1].Load != 3 {
			s.Errorf("got\n%s", status)
		}
	})
}

func TestOnceThePoolIsOffAFailedRequestIsNeitherMovedNorRetried(t *testing.T) {
	withShim(t, `["a/m","b/m"]`, func(s *shim) {
		s.spawn("1")
		s.write(s.paths.Config("config.json"), `{"pool":false}`)
		if m := s.fail("1", object{"attempt": 1, "status": 503}); m.Model != "" || !strings.Contains(m.Error, "turned the model pool off") {
			s.Errorf("got %+v", m)
		}
	})
}

func TestUS2_AnEditOfThePoolOrItsSwitchCountsAtTheNextSpawn(t *testing.T) {
	withShim(t, `["a/m"]`, func(s *shim) {
		first := s.route("1")
		s.write(s.paths.PoolFile(), `{"slots":[{"model":"b/m","weight":-1}]}`)
		second, _ := s.route("2"), s.route("3")
		s.write(s.paths.Config("config.json"), `{"pool":false}`)
		if off := s.route("4"); first.Model != "a/m" || second.Model != "b/m" || off.Model != "" || s.called("warn", "a weight") != 1 {
			s.Errorf("got %v, %v, %v and %d warnings", first, second, off, s.called("warn", "a weight"))
		}
	})
}

func TestTheOptionsWinOverTheFile(t *testing.T) {
	withShim(t, `["a/m"]`, func(s *shim) {
		s.emit("instance", object{"options": object{"models": object{"slots": []string{"b/m"}}}})
		if got := s.route("1").Model; got != "b/m" {
			s.Errorf("got %s", got)
		}
	})
}

func TestAnUnusableLedgerCostsNoSpawn(t *testing.T) {
	withShim(t, `["a/m"]`, func(s *shim) {
		s.write(s.paths.Ledger(), "a file in the folder's place")
		if got := s.route("1"); got.Model != "paid/big" || got.Pooled || s.called("warn", "cannot claim") != 1 {
			s.Errorf("got %v", got)
		}
	})
}

func TestWithNowhereToGoOnlyAShortWaitIsSatOut(t *testing.T) {
	withShim(t, `["a/m"]`, func(s *shim) {
		s.spawn("1")
		for wait, givesUp := range map[string]bool{"5": false, "7200": true} {
			m := s.fail("1", object{"status": 429, "attempt": 1, "headers": object{"retry-after": wait}})
			if m.Model != "" || strings.Contains(m.Error, "a/m (limited: Too Many Requests; cooling for 2h0m0s)") != givesUp {
				s.Errorf("after %s s: got %+v", wait, m)
			}
		}
	})
}

func TestTheShimsWordCorrectsAnswersThatCameTooLate(t *testing.T) {
	withShim(t, `["a/m","b/m"]`, func(s *shim) {
		s.spawn("heard")
		s.fail("heard", object{"status": 429, "attempt": 1})
		s.emit("pool.run", subagent{Session: "heard", Model: "a/m"})
		s.route("unheard")
		s.wait(time.Minute)
		if status := s.status(); status.Slots[0].Load != 1 || status.Slots[1].Load != 0 {
			s.Errorf("got\n%s", status)
		}
	})
}

func TestEachHostsFailuresAreUnderstood(t *testing.T) {
	now := time.Unix(1_800_000_000, 0)
	retry := func(attempt int, wait time.Duration, kind, message string) failure {
		return failure{Failure: bridge.Failure{Kind: kind, Message: message, At: float64(now.Add(wait).UnixMilli())}, Attempt: attempt}
	}
	final := func(kind, message string) failure {
		return failure{Failure: bridge.Failure{Kind: kind, Message: message}}
	}
	for _, c := range []struct {
		generation int
		failure
		want pool.Verdict
	}{
		{1, retry(1, 2*time.Hour, "", "Provider returned error"), pool.Verdict{Cause: pool.Limited, Reset: 2 * time.Hour}},
		{1, retry(1, time.Second, "", "Rate limit exceeded"), pool.Verdict{Cause: pool.Limited, Reset: time.Second}},
		{1, retry(1, 2300*time.Millisecond, "", "Rate limit exceeded"), pool.Verdict{Cause: pool.Limited}},
		{1, retry(3, 9*time.Second, "", "Rate limit reached. Try again in 1m"), pool.Verdict{Cause: pool.Limited, Reset: time.Minute}},
		{1, retry(1, 2*time.Second, "free_tier_limit", "Free usage exceeded"), pool.Verdict{Cause: pool.Limited, Account: true}},
		{1, retry(1, 2*time.Second, "", "terminated"), pool.Verdict{Cause: pool.Unavailable}},
		{1, final("UnknownError", "Model not found: a/m."), pool.Verdict{Cause: pool.Missing}},
		{1, final("UnknownError", "Type validation failed"), pool.Verdict{Cause: pool.Unavailable}},
		{1, final("ContextOverflowError", "Too big"), pool.Verdict{Cause: pool.BadRequest}},
		{1, final("ProviderAuthError", "Sign in"), pool.Verdict{Cause: pool.Unauthorized}},
		{1, final("StructuredOutputError", "rate limit exceeded"), pool.Verdict{Cause: pool.BadRequest}},
		{2, final("provider.quota", "insufficient_quota"), pool.Verdict{Cause: pool.Limited, Account: true}},
		{2, final("provider.no-route", "No route"), pool.Verdict{Cause: pool.Missing}},
		{2, final("tool.execution", "429 Too Many Requests"), pool.Verdict{Cause: pool.BadRequest}},
	} {
		got := c.verdict(&bridge.Bridge{Generation: c.generation}, now)
		c.want.Stated = c.want.Reset > 0
		if got.Reason = ""; got != c.want {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestUS8_OnlyTheOldAndSilentAreReaped(t *testing.T) {
	withShim(t, `["a/m"]`, func(s *shim) {
		s.spawn("silent")
		s.spawn("short command", tool{"bash", 60_000})
		s.spawn("long build", tool{"shell", 45 * 60_000})
		s.spawn("other tool", tool{"browser_wait", 30})
		s.spawn("working")
		s.spawn("asking")
		s.emit("asked", object{"session": "asking", "id": "q"})
		s.spawn("delegating")
		s.start("grandchild", "delegating")
		s.emit("asked", object{"session": "grandchild", "id": "p"})
		reapedAt := map[string]int{}
		for minute := 1; minute <= 70; minute++ {
			s.wait(time.Minute)
			s.emit("activity", object{"session": "working"})
			if minute == 50 {
				s.emit("settled", object{"session": "asking", "id": "q"})
			}
			for _, session := range []string{"silent", "short command", "long build", "other tool", "working", "asking", "delegating"} {
				if reapedAt[session] == 0 && s.called("pool.hung", `"`+session+`"`) > 0 {
					reapedAt[session] = minute
				}
			}
		}
		want := map[string]int{"silent": 6, "short command": 6, "long build": 49, "asking": 54, "other tool": 64}
		if load := s.status().Slots[0].Load; !maps.Equal(reapedAt, want) || load != 7 {
			s.Errorf("reaped in the minutes %v, with a load of %d", reapedAt, load)
		}
	})
}

func TestUS8_ASpawnSweepsWithoutWaitingForTheTimer(t *testing.T) {
	withShim(t, `["a/m"]`, func(s *shim) {
		s.spawn("silent")
		s.wait(5*time.Minute + time.Second)
		before := s.called("pool.hung", "silent")
		if s.spawn("next"); before != 0 || s.called("pool.hung", "silent") != 1 {
			s.Errorf("%d before the spawn, and %d after", before, s.called("pool.hung", "silent"))
		}
	})
}

func TestUS10_AReapingIsLoggedCountedShownAndFreesItsSlot(t *testing.T) {
	withShim(t, `["a/m","b/m","c/m"]`, func(s *shim) {
		s.spawn("ses_model")
		s.spawn("ses_tool", tool{Name: "bash"})
		s.wait(6 * time.Minute)
		first, second := s.fail("ses_model", object{"hung": true}), s.fail("ses_tool", object{"hung": true})
		if first.Model != "c/m" || !strings.Contains(second.Prompt, "tool call hung") {
			s.Errorf("got %+v and %+v", first, second)
		}
		status := s.status()
		if status.Reaped != 2 || status.Slots[0].Load+status.Slots[1].Load != 0 || status.Slots[0].Reason != "hung" || status.Slots[1].CoolingUntil != nil {
			s.Errorf("got\n%s", status)
		}
		if strings.Count(s.log, `"reaper: armed" interval=30s`) != 1 || strings.Count(s.log, `hung with no activity" session=ses_model`) != 1 {
			s.Errorf("the log is\n%s", s.log)
		}
		if popups := s.desktop.Popups(); len(popups) != 2 || !strings.Contains(popups[0].Body, "goes on with c/m") {
			s.Errorf("got the popups %+v", popups)
		}
	})
}

func TestUS10_AFailedSweepIsReportedAndTriedAgain(t *testing.T) {
	withShim(t, `["a/m"]`, func(s *shim) {
		s.spawn("silent")
		s.mu.Lock()
		s.refusal = "out of order"
		s.mu.Unlock()
		s.must(os.RemoveAll(s.paths.Ledger()))
		s.write(filepath.Join(s.paths.Ledger(), "claims"), "a file in the folder's place")
		s.wait(10 * time.Minute)
		if s.called("warn", "sweep failed") < 2 || s.called("warn", "out of order") != 1 || s.called("pool.hung", "silent") != 2 {
			s.Errorf("%d warnings and %d tries", s.called("warn", "sweep failed"), s.called("pool.hung", "silent"))
		}
	})
}

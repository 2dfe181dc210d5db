package receiver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/lacode-dev/lacode/internal/wire"
)

// A screen is a Desktop that a test can take away.
type screen struct {
	mu     sync.Mutex
	popups []Popup
	away   error
}

func (s *screen) Show(_ context.Context, p Popup) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.away != nil {
		return "", s.away
	}
	if s.popups = append(s.popups, p); p.Replaces != "" {
		return p.Replaces, nil
	}
	return fmt.Sprint("#", len(s.popups)), nil
}

func (s *screen) Hold(ctx context.Context, p Popup, shown func(error), _ func(int)) {
	_, err := s.Show(ctx, p)
	shown(err)
	<-ctx.Done()
}

type fixture struct {
	Receiver
	*screen
	t *testing.T
}

func newFixture(t *testing.T) *fixture {
	s := &screen{}
	return &fixture{Receiver{Dir: t.TempDir(), Desktop: s}, s, t}
}

func encode(n wire.Notice) string {
	payload, _ := wire.Encode(n)
	return payload
}

func (f *fixture) serve(host string, n wire.Notice, members ...wire.Notice) (state string) {
	var stdin strings.Builder
	for _, member := range members {
		stdin.WriteString(wire.EncodeMember(encode(member)))
	}
	n.Members = max(n.Members, len(members))
	err := f.Serve(f.t.Context(), host, encode(n), strings.NewReader(stdin.String()), &wire.ReplyWriter{Found: func(r wire.Reply) { state = r.State }})
	if (err == nil) != (state == wire.Shown || state == wire.Settled) {
		f.t.Errorf("replied %q, and returned %v", state, err)
	}
	return state
}

// open starts a prompt's session, and returns after its first reply.
func (f *fixture) open(n wire.Notice) (replies <-chan wire.Reply, first wire.Reply, hangUp func()) {
	stdin, hold := io.Pipe()
	found, done := make(chan wire.Reply, 10), make(chan struct{})
	go func() {
		defer close(done)
		_ = f.Serve(f.t.Context(), "box", encode(n), stdin, &wire.ReplyWriter{Found: func(r wire.Reply) { found <- r }})
	}()
	hangUp = func() {
		_ = hold.Close()
		<-done
	}
	f.t.Cleanup(hangUp)
	return found, <-found, hangUp
}

func (f *fixture) logged(last int) (titles []string) {
	f.t.Helper()
	f.equal(f.ReadLog(f.t.Context(), last, false, func(e Entry) error {
		titles = append(titles, e.Title)
		return nil
	}), nil)
	return titles
}

func (f *fixture) shown() (titles []string) {
	for _, p := range f.popups {
		titles = append(titles, p.Title+p.Replaces)
	}
	return titles
}

func (f *fixture) equal(got, want any) {
	f.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		f.t.Fatal(diff)
	}
}

func named(id string) wire.Notice { return wire.Notice{ID: id, Title: id} }

func TestAResendShowsAndLogsNothingTwice(t *testing.T) {
	f := newFixture(t)
	f.serve("box", named("a"))
	f.serve("box", named("a"))
	f.serve("other", named("a"))
	f.serve("box", named("s1"), named("a"), named("b"), named("c"), named("c"))
	f.serve("box", named("s2"), named("b"), named("c"))
	f.equal(f.Rename("box", "renamed"), nil)
	f.serve("renamed", named("b"))
	f.equal(f.logged(0), []string{"a", "a", "b", "c"})
	f.equal(f.shown(), []string{"[box] a", "[other] a", "[box] 2 notices"})
}

func TestWhileTheDesktopIsAwayANoticeIsLoggedOnceAndShownLater(t *testing.T) {
	f := newFixture(t)
	f.away = errors.New("away")
	f.equal([]string{f.serve("box", named("a")), f.serve("box", named("a"))}, []string{wire.Away, wire.Away})
	f.away = nil
	f.equal(f.serve("box", named("a")), wire.Shown)
	f.equal([][]string{f.logged(0), f.shown()}, [][]string{{"a"}, {"[box] a"}})
}

func TestACrashAfterOrWhileLoggingLeavesOneWholeEntry(t *testing.T) {
	f := newFixture(t)
	f.serve("box", named("a"))
	log, err := os.OpenFile(f.logFile(0), os.O_APPEND|os.O_WRONLY, 0)
	f.equal(err, nil)
	_, err = log.WriteString(`{"format":1,"id":"b","host":"box","title":"b"}` + "\n" + `{"format":1,"id":"c","ho`)
	f.equal(errors.Join(err, log.Close()), nil)
	f.equal(f.logged(2), []string{"a", "b"})
	f.serve("box", named("b"))
	f.serve("box", named("c"))
	f.equal([][]string{f.logged(0), f.shown()}, [][]string{{"a", "b", "c"}, {"[box] a", "[box] b", "[box] c"}})
}

func TestABrokenOrOversizeSummaryLogsNothing(t *testing.T) {
	f := newFixture(t)
	f.equal(f.serve("box", wire.Notice{Members: 3}, named("a"), named("b")), wire.Failed)
	f.equal(f.serve("box", wire.Notice{Members: wire.MaxMembers + 1}), wire.Refused)
	f.equal(f.logged(0), []string(nil))
}

func TestTheLogRotatesAndIsReadAndFollowedAcrossItsFiles(t *testing.T) {
	f := newFixture(t)
	f.serve("box", named("0"))
	followed := make(chan string, 100)
	go func() {
		_ = f.ReadLog(t.Context(), 0, true, func(e Entry) error {
			followed <- e.Title
			return nil
		})
	}()
	f.equal(<-followed, "0")
	for i := 1; i <= logFiles+1; i++ {
		// A hole and a line end make the file full at no cost.
		log, err := os.OpenFile(f.logFile(0), os.O_WRONLY, 0)
		f.equal(err, nil)
		_, err = log.WriteAt([]byte("\n"), logFileSize)
		f.equal(errors.Join(err, log.Close()), nil)
		f.serve("box", named(fmt.Sprint(i)))
		f.equal(<-followed, fmt.Sprint(i))
	}
	f.serve("box", named("0"))
	f.equal(f.logged(0), []string{"2", "3", "4", "5", "6", "7"})
	f.equal(f.logged(3), []string{"5", "6", "7"}) // a hole is no entry
}

func TestTheLastLinesAreFoundAtEveryBoundary(t *testing.T) {
	f := newFixture(t)
	var all []string
	for i := range 12 {
		all = append(all, fmt.Sprint(i))
		f.serve("box", wire.Notice{Title: all[i], Body: strings.Repeat("x", i*3000)})
	}
	for last := 1; last <= 14; last++ {
		f.equal(f.logged(last), all[max(0, 12-last):])
	}
}

func TestIdsAreRememberedForAFullOutboxAndNoLonger(t *testing.T) {
	f := newFixture(t)
	prints := make([]fingerprint, seenKept)
	f.serve("box", named("old"))
	for range 2 {
		f.equal(f.remember("box", prints), nil)
	}
	f.serve("box", named("recent"))
	f.equal(f.remember("box", prints[:2*wire.MaxMembers]), nil)
	f.serve("box", named("recent"))
	f.serve("box", named("old"))
	f.equal(f.logged(0), []string{"old", "recent", "old"})
}

func TestPastTheCapOnePopupCounts(t *testing.T) {
	f := newFixture(t)
	f.Burst = 2
	// A large debt keeps a slow machine from earning the host a popup.
	flood := func(n wire.Notice) {
		f.equal(f.changePopups(t.Context(), origin{name: "box"}, func(p *popups) { p.Spent = 1000 }), nil)
		f.serve("box", n)
	}
	f.serve("box", wire.Notice{}, named("a"), named("b"))
	flood(wire.Notice{Title: "c", Kind: wire.KindError})
	flood(named("d"))
	f.serve("quiet", named("e"))
	f.equal(f.popups[2].Body, "✗ c\n• d\nAll of them: lacode log")
	f.equal(f.changePopups(t.Context(), origin{name: "box"}, func(p *popups) { p.Last = p.Last.Add(-time.Hour) }), nil)
	f.serve("box", named("f"))
	f.equal(f.shown(), []string{"[box] 2 notices", "[box] 1 more, 1 failed", "[box] 2 more, 1 failed#2", "[quiet] e", "[box] f"})
	f.equal(f.logged(0), []string{"a", "b", "c", "d", "e", "f"})
}

func TestANoticeReplacesTheLastOfItsGroupButNeverAPrompt(t *testing.T) {
	f := newFixture(t)
	for _, group := range []string{"one", "two", "one", "", ""} {
		f.serve("box", wire.Notice{Title: group + ".", Group: group})
	}
	f.serve("other", wire.Notice{Title: "one.", Group: "one"})
	f.open(wire.Notice{ID: "p", Title: "?", Group: "one", FreeText: true})
	f.serve("box", wire.Notice{Title: "one.", Group: "one"})
	f.equal(f.shown(), []string{"[box] one.", "[box] two.", "[box] one.#1", "[box] .", "[box] .", "[other] one.", "[box] ?#1", "[box] one."})
}

func TestWhatAPopupShows(t *testing.T) {
	choices := []wire.Choice{{Key: "y", Label: "Yes"}, {Key: "all", Hidden: true}, {Key: "n"}}
	n := wire.Notice{ID: "id", Kind: wire.KindPermission, Title: "Run?", Place: "shop", Body: "rm x", Age: 7260, Choices: choices}
	four := n
	four.Choices = slices.Concat(choices, choices)
	const body = "shop\nrm x\n(2h1m ago)\nlacode answer id"
	for name, c := range map[string]struct {
		Receiver
		Notice wire.Notice
		want   []any
	}{
		"as it is":    {Receiver{}, n, []any{body, []string{"Yes", "n"}, "window-attention"}},
		"silent":      {Receiver{Silent: true}, n, []any{body, []string{"Yes", "n"}, ""}},
		"no buttons":  {Receiver{NoButtons: true}, n, []any{body, []string(nil), "window-attention"}},
		"titles only": {Receiver{TitlesOnly: true}, n, []any{"shop\n(2h1m ago)\nlacode answer id", []string(nil), "window-attention"}},
		"four":        {Receiver{}, four, []any{body, []string(nil), "window-attention"}},
	} {
		f := newFixture(t)
		f.Silent, f.TitlesOnly, f.NoButtons = c.Silent, c.TitlesOnly, c.NoButtons
		f.open(c.Notice)
		p := f.popups[0]
		if diff := cmp.Diff(c.want, []any{p.Body, p.Buttons, p.Sound}); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestAPromptOfAStockClientEndsWithItsSession(t *testing.T) {
	f := newFixture(t)
	_, _, hangUp := f.open(wire.Notice{ID: "p", Choices: []wire.Choice{{Key: "y"}}})
	waiting := f.Waiting()
	hangUp()
	f.equal([]int{len(waiting), len(f.Waiting())}, []int{1, 0})
	f.equal(errors.Is(f.Answer(t.Context(), waiting[0], "y"), errTooLate), true)
}

func TestASettledPromptIsNeverShownAgain(t *testing.T) {
	f := newFixture(t)
	n := wire.Notice{ID: "p", Title: "?", FreeText: true, Settles: true}
	replies, reply, _ := f.open(n)
	for reply.State != wire.Shown { // on a busy machine, "away" comes first
		reply = <-replies
	}
	prompt := f.Waiting()[0]
	f.equal(f.Answer(t.Context(), prompt, strings.Repeat("x", wire.MaxAnswer+1)).Error(), "an answer can hold at most 8 KiB")
	f.equal(f.Answer(t.Context(), prompt, "own\nwords"), nil)
	f.equal(<-replies, wire.Reply{ID: "p", State: wire.Answered, Choice: "own\nwords"})
	f.equal(errors.Is(f.Answer(t.Context(), prompt, "second"), errTooLate), true)
	settled := n
	settled.Settled = wire.Taken
	f.serve("box", settled)
	_, first, _ := f.open(n)
	f.equal([]any{first.State, f.shown(), f.logged(0)}, []any{wire.Settled, []string{"[box] ?"}, []string{"?"}})
}

func TestPromptsPastTheCapWaitForASeat(t *testing.T) {
	f := newFixture(t)
	var hangUp func()
	for range maxPromptPopups {
		_, _, hangUp = f.open(wire.Notice{FreeText: true})
	}
	replies, first, _ := f.open(wire.Notice{FreeText: true})
	f.equal([]any{first.State, len(f.Waiting())}, []any{wire.Away, maxPromptPopups + 1})
	hangUp()
	f.equal((<-replies).State, wire.Shown)
}

func TestPromptsThatComeAndGoRunIntoACapToo(t *testing.T) {
	f := newFixture(t)
	for range 10 * promptBurst {
		_, first, hangUp := f.open(wire.Notice{FreeText: true})
		hangUp()
		if first.State == wire.Away {
			f.equal(len(f.popups) >= promptBurst, true)
			return
		}
	}
	t.Errorf("%d popups", len(f.popups))
}

func TestUS11_ACommandThatFailsOrComplainsHasNotDelivered(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out")
	p := Popup{Host: "box", Title: "{body}", Body: "-$(id) *", Urgency: "low"}
	for _, c := range []struct {
		command       Command
		wrote, failed string
	}{
		{Command{"sh", "-c", `printf '%s|' "$@" "$LACODE_HOST" >"$0"`, out}, "{body}| -$(id) *|box|", ""},
		{Command{"sh", "-c", `printf '%s|' "$@" >"$0"`, out, "--"}, "--|{body}|-$(id) *|", ""},
		{Command{"sh", "-c", `printf '%s|' "$@" >"$0"`, out, "{urgency}", "x{body}", "{title}"}, "low|x{body}|{body}|", ""},
		{Command{"sh", "-c", `: >"$0"; exit 3`, out}, "", "exit status 3"},
		{Command{"sh", "-c", "echo no display >&2"}, "", "no display"},
	} {
		_, err := c.command.Show(t.Context(), p)
		wrote, _ := os.ReadFile(out)
		if string(wrote) != c.wrote || (err == nil) != (c.failed == "") || !strings.Contains(fmt.Sprint(err), c.failed) {
			t.Errorf("%q wrote %q, %v", c.command, wrote, err)
		}
	}
}

func TestASummaryNamesACriticalNoticeFirstAndIsCritical(t *testing.T) {
	f := newFixture(t)
	members := []wire.Notice{{Title: "disk", Urgency: wire.Critical}, {Title: "build", Icon: wire.IconError}}
	for i := range 6 {
		members = append(members, named(fmt.Sprint(i)))
	}
	f.serve("box", wire.Notice{}, members...)
	p := f.popups[0]
	f.equal([]string{p.Title, p.Body, p.Urgency}, []string{"[box] 8 notices, 1 urgent, 1 failed", "! disk\n✗ build\n• 5\n• 4\nAll of them: lacode log", wire.Critical})
}

func TestANoticeIsLoggedAfterALineOfZeros(t *testing.T) {
	for name, keptEnd := range map[string]int{"with its line end": 1, "without": 0} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.serve("box", named("a"))
			f.serve("box", named("b"))
			log, err := os.ReadFile(f.logFile(0))
			f.equal(err, nil)
			clear(log[slices.Index(log, '\n')+1 : len(log)-keptEnd])
			f.equal(os.WriteFile(f.logFile(0), log, 0o600), nil)
			f.serve("box", named("c"))
			f.equal([][]string{f.logged(0), f.logged(1)}, [][]string{{"a", "c"}, {"c"}})
		})
	}
}

// A gate is a Desktop that stays in Show for the title "slow" until it is opened.
type gate struct {
	*screen
	entered, open chan struct{}
}

func (g gate) Show(ctx context.Context, p Popup) (string, error) {
	if strings.HasSuffix(p.Title, "slow") || strings.HasSuffix(p.Title, "notices") {
		g.entered <- struct{}{}
		<-g.open
	}
	return g.screen.Show(ctx, p)
}

func TestASlowOutputHoldsUpOnlyItsOwnResend(t *testing.T) {
	f := newFixture(t)
	g := gate{f.screen, make(chan struct{}, 10), make(chan struct{})}
	f.Desktop = g
	var sessions sync.WaitGroup
	for _, members := range [][]wire.Notice{nil, {named("a"), named("b")}, {named("c"), named("d")}} {
		sessions.Go(func() { f.serve("box", named("slow"), members...) })
		<-g.entered
	}
	sessions.Go(func() { f.serve("box", named("slow")) })
	_, first, _ := f.open(wire.Notice{Title: "prompt", FreeText: true})
	f.equal([]string{first.State, f.serve("box", named("quick"))}, []string{wire.Shown, wire.Shown})
	close(g.open)
	sessions.Wait()
	f.equal(slices.Sorted(slices.Values(f.shown())), []string{"[box] 2 notices", "[box] 2 notices", "[box] prompt", "[box] quick", "[box] slow"})
}

func TestAnAnswerBelongsToOneText(t *testing.T) {
	f := newFixture(t)
	staging := wire.Notice{ID: "deploy", Title: "staging?", FreeText: true, Settles: true}
	production := staging
	production.Title = "production?"
	_, _, hangUp := f.open(staging)
	read := f.Waiting()[0]
	_, refusal, _ := f.open(production)
	hangUp()
	f.equal([]any{refusal.State, f.Answer(t.Context(), read, "kept")}, []any{wire.Refused, nil})

	_, first, hangUp := f.open(production)
	f.equal([]any{first.Choice, errors.Is(f.Answer(t.Context(), read, "stale"), errTooLate), len(f.Waiting())}, []any{"", true, 1})
	hangUp()
	production.Settled = wire.Withdrawn
	f.serve("box", production)
	_, refusal, _ = f.open(wire.Notice{ID: "deploy", Title: "third?", FreeText: true})
	f.equal([]any{refusal.State, f.logged(0)}, []any{wire.Refused, []string{"staging?", "production?", "third?"}})
}

package receiver

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/mute"
	"github.com/lacode-dev/lacode/internal/wire"
)

// samplesOf020 holds an inbox as 0.2.0 wrote it. Every later release must read it, so it never changes.
const samplesOf020 = "testdata/format1-0.2.0"

var sampleTime = time.Date(2026, 12, 1, 9, 30, 0, 0, time.UTC)

// inboxOf020 returns a receiver on a copy of the samples, since reading takes locks and removes files.
func inboxOf020(t *testing.T) Receiver {
	t.Helper()
	r := Receiver{Dir: t.TempDir()}
	if err := os.CopyFS(r.Dir, os.DirFS(samplesOf020)); err != nil {
		t.Fatal(err)
	}
	return r
}

func TestAPromptOf020IsRead(t *testing.T) {
	want := storedPrompt{Settles: true, Prompt: Prompt{
		ID: "p1", Host: "devbox", Time: sampleTime, Kind: "question", Title: "Question", Place: "shop", Body: "Which database?", Detail: "It holds the cart.",
		Choices: []Choice{{Key: "skip", Label: "Skip", Hidden: true, Refuses: true, TakesReason: true}},
		Agent:   "opencode", Session: "k3xq7w2m", FreeText: true, Setback: "the agent was busy",
		Questions: []Question{{Text: "Which database?", Choices: []Choice{{Key: "1", Label: "SQLite"}}, FreeText: true, Multiple: true}},
	}}
	answer := storedAnswer{Answer: wire.Answer{Choice: "skip", Reason: "Ask me later."}, Where: InTerminal}
	w := inboxOf020(t).promptFolder("devbox", "p1")
	if got, err := w.load(); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("the prompt is %+v (%v), want %+v", got, err, want)
	}
	if got, _ := w.answer(); got != answer {
		t.Errorf("the answer is %+v, want %+v", got, answer)
	}
	if got := w.putAwayAt(); !got.Equal(sampleTime.Add(time.Minute)) {
		t.Errorf("it was put away at %v", got)
	}
}

func TestTheLogOf020IsRead(t *testing.T) {
	want := Entry{
		ID: "p1", Time: sampleTime, Host: "devbox", Kind: "permission", Title: "Permission", Body: "bash: make test", Place: "shop",
		Agent: "opencode", Session: "k3xq7w2m", Setback: "the agent was busy", Age: 120, Sent: sampleTime.Add(-2 * time.Minute), NoPopup: "muted",
		Ended: &Ending{Time: sampleTime.Add(time.Minute), How: Answered, Choice: "reject", Label: "Reject", Reason: "Not now.", Where: InTerminal},
	}
	var got []Entry
	err := inboxOf020(t).ReadLog(t.Context(), 10, false, func(e Entry) error {
		got = append(got, e)
		return nil
	})
	if err != nil || !reflect.DeepEqual(got, []Entry{want}) {
		t.Errorf("the log is %+v (%v), want %+v", got, err, want)
	}
}

func TestWhat020HeldBackCountedAndSeatedIsRead(t *testing.T) {
	counted := digest{Count: 3, Failures: 1, Urgent: 1, Critical: []string{"Disk full"}, Failed: []string{"Failed"}, Others: []string{"Done"}}
	holds := []hold{{Scope: mute.Scope{Host: "devbox", Session: "k3xq7w2m"}, Digest: counted}}
	caps := popups{Spent: 20, Last: sampleTime, Counted: counted, CountedAt: sampleTime, Counter: "41", PromptsPaid: sampleTime, Groups: []group{{"k3xq7w2m", "40"}}}
	r := inboxOf020(t)
	var gotHolds []hold
	err := r.changeHeld(t.Context(), func(h *held) error {
		gotHolds = h.Holds
		return nil
	})
	if err != nil || !reflect.DeepEqual(gotHolds, holds) {
		t.Errorf("the holds are %+v (%v), want %+v", gotHolds, err, holds)
	}
	var gotCaps popups
	err = r.changePopups(t.Context(), originOf("devbox"), func(p *popups) { gotCaps = *p })
	if err != nil || !reflect.DeepEqual(gotCaps, caps) {
		t.Errorf("the caps are %+v (%v), want %+v", gotCaps, err, caps)
	}
	var abandoned []string
	r.desktopQueue().closeAbandoned(func(handle string) { abandoned = append(abandoned, handle) })
	if !slices.Equal(abandoned, []string{"42"}) {
		t.Errorf("the popups of the seats are %q", abandoned)
	}
}

// The two readers of a handover wait for another process, so this loads the files as they do.
func TestAHandoverOf020IsRead(t *testing.T) {
	name := filepath.Join(samplesOf020, "popups", "h1")
	want := handover{
		Popup:   Popup{Host: "devbox", Kind: "done", Title: "Done", Body: "The cart is fixed.", Urgency: "normal", Icon: "emblem-default", Sound: "complete", Buttons: []string{"Show"}, Replaces: "40"},
		Subject: subject{Agent: "opencode", Session: "k3xq7w2m", Place: "shop", TakesMessage: true},
	}
	result := receipt{Handle: "41", Error: "no notification server runs", Absent: true}
	var got handover
	if err := disk.Load(name+handoverEnding, &got); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("the handover is %+v (%v), want %+v", got, err, want)
	}
	var gotResult receipt
	if err := disk.Load(name+receiptEnding, &gotResult); err != nil || gotResult != result {
		t.Errorf("the receipt is %+v (%v), want %+v", gotResult, err, result)
	}
}

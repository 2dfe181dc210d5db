package presence

import (
	"os"
	"testing"
	"time"
)

func TestOnlyRecentInputProvesSomebodyPresent(t *testing.T) {
	for reading, want := range map[Reading]State{
		{}:                                 Unknown,
		{Locked: true}:                     Locked,
		{Locked: true, IdleKnown: true}:    Locked,
		{IdleKnown: true, Idle: IdleAfter}: Idle,
		{IdleKnown: true, Idle: IdleAfter - time.Second}: Present,
	} {
		if got := reading.State(); got != want {
			t.Errorf("%+v is %s, want %s", reading, got, want)
		}
	}
}

func TestAWordThatIsOldOrOddIsUnknown(t *testing.T) {
	word, now := Word{t.TempDir()}, time.Now()
	is := func(after time.Duration, want State) {
		t.Helper()
		if got := word.State(now.Add(after)); got != want {
			t.Errorf("after %s it is %s, want %s", after, got, want)
		}
	}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	is(0, Unknown)
	must(word.Hear(Present, now))
	is(OldAfter, Present)
	is(OldAfter+time.Second, Unknown)
	is(-time.Hour, Unknown) // the host's clock was set back
	must(word.Hear("asleep", now))
	is(0, Unknown)
	must(os.WriteFile(word.file(), nil, 0o600))
	is(0, Unknown)
}

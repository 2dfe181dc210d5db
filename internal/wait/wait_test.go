package wait

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestAlignedPollsWakeTogetherAndNeverLate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const period = 3 * time.Second
		time.Sleep(Aligned(3 * period))
		for _, step := range []struct{ after, short, long time.Duration }{
			{0, period, 3 * period},
			{time.Second, 2 * time.Second, 8 * time.Second},
			{6 * time.Second, 2 * time.Second, 2 * time.Second},
		} {
			time.Sleep(step.after)
			if short, long := Aligned(period), Aligned(3*period); short != step.short || long != step.long {
				t.Errorf("got %v and %v, want %+v", short, long, step)
			}
		}
	})
}

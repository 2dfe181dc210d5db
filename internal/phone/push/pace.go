package push

import (
	"time"

	"github.com/lacode-dev/lacode/internal/phone"
	"github.com/lacode-dev/lacode/internal/phone/ntfy"
)

const (
	// ntfy takes 60 requests, and then one in 5 s. The rest is left for the phone, which may share this machine's address.
	requestBurst, requestEvery = 50, 5 * time.Second
	// promptReserve is the part of the burst that only prompts may use.
	promptReserve = 20
	// Notices that come faster than this go as summaries.
	noticeBurst, noticeEvery = 5, 30 * time.Second
	// scarcePause is the time between two pushes of notices once the day's quota runs low.
	scarcePause = 30 * time.Minute
)

// A bucket is a token bucket, stored as the time at which it will be full again.
type bucket struct {
	Full time.Time `json:"full"`
}

func (b bucket) left(burst int, every time.Duration, now time.Time) int {
	missing := int((max(0, b.Full.Sub(now)) + every - 1) / every)
	if missing > 2*burst {
		return burst // the clock was set back
	}
	return burst - missing
}

func (b *bucket) take(burst int, every time.Duration, now time.Time) {
	if b.left(burst, every, now) == burst {
		b.Full = now
	}
	b.Full = b.Full.Add(every)
}

// A hold is a pause that began at some time.
type hold struct {
	Since time.Time     `json:"since"`
	For   time.Duration `json:"for"`
}

func (h hold) holds(now time.Time) bool { return age(h.Since, now) < h.For }

// A pace keeps a route inside the server's limits.
type pace struct {
	Requests bucket `json:"requests,omitzero"`
	Notices  bucket `json:"notices,omitzero"`
	// Retry is the pause after a failure. A new prompt does not wait for it, unless the failure was
	// a rate limit.
	Retry   hold `json:"retry,omitzero"`
	Limited bool `json:"limited,omitempty"`
	// Scarce keeps notices back for the sake of the day's quota.
	Scarce hold `json:"scarce,omitzero"`
}

func (p *pace) allowsPrompt(first bool, now time.Time) bool {
	return p.Requests.left(requestBurst, requestEvery, now) > 0 && (first && !p.Limited || !p.Retry.holds(now))
}

func (p *pace) allowsClear(now time.Time) bool {
	return p.Requests.left(requestBurst, requestEvery, now) > promptReserve && !p.Retry.holds(now)
}

// noticesAllowed is how many pushes of notices may go now.
func (p *pace) noticesAllowed(now time.Time) int {
	if !p.allowsClear(now) || p.Scarce.holds(now) {
		return 0
	}
	return p.Notices.left(noticeBurst, noticeEvery, now)
}

func (p *pace) takeRequest(now time.Time) { p.Requests.take(requestBurst, requestEvery, now) }

// note doubles the pause after each failure, and ends it after a success.
func (p *pace) note(way phone.Way, err error, now time.Time) {
	refusal := ntfy.Refused(err)
	shortest, longest := time.Second, time.Minute
	switch {
	case err == nil:
		shortest, longest = 0, 0
	case way == phone.ByCommand:
		// A program that fails may have sent its message all the same.
		shortest, longest = 15*time.Second, 15*time.Minute
	case refusal.OfQuota():
		shortest, longest = time.Minute, 10*time.Minute
	case refusal.OfRate():
		shortest = requestEvery
	}
	p.Retry, p.Limited = hold{now, min(max(2*p.Retry.For, shortest), longest)}, refusal.OfRate() && !refusal.OfQuota()
}

// quotaReserve is the part of the day's quota that only prompts may use. Notices slow down at twice that.
func quotaReserve(q ntfy.Quota) int { return (q.Daily + 4) / 5 }

package receiver

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/internal/wire"
)

func deploy(id string) wire.Notice {
	return wire.Notice{ID: id, Kind: wire.KindQuestion, Title: "Deploy?", Settles: true, Choices: []wire.Choice{
		{Key: "go", Label: "Deploy"}, {Key: "no", Label: "Cancel", TakesReason: true},
	}}
}

func TestTheLogSaysHowEachPromptEnded(t *testing.T) {
	onHost := wire.Outcome{Where: wire.OnHost, Answer: wire.Answer{Choice: "go"}}
	for name, c := range map[string]struct {
		answer, reason, settled string
		outcome                 wire.Outcome
		want                    Ending
	}{
		"used":        {"Cancel", "not today", wire.Taken, wire.Outcome{}, Ending{How: Answered, Choice: "no", Label: "Cancel", Reason: "not today", Where: InTerminal}},
		"withdrawn":   {"", "", wire.Withdrawn, wire.Outcome{}, Ending{How: Withdrawn}},
		"late":        {"go", "", wire.Withdrawn, wire.Outcome{}, Ending{How: TooLate, Choice: "go", Label: "Deploy", Where: InTerminal}},
		"on the host": {"", "", wire.Withdrawn, onHost, Ending{How: Answered, Choice: "go", Label: "Deploy", Where: OnHost}},
		"second":      {"no", "", wire.Withdrawn, onHost, Ending{How: Answered, Choice: "go", Label: "Deploy", Where: OnHost}},
		"lost":        {"go", "", wire.Taken, wire.Outcome{Undelivered: true}, Ending{How: Undelivered, Choice: "go", Label: "Deploy", Where: InTerminal}},
	} {
		t.Run(name, func(t *testing.T) {
			f, n := newFixture(t), deploy("p")
			_, _, hangUp := f.open(n)
			hangUp()
			f.equal(f.entries(Query{})[0].Ended, (*Ending)(nil))
			if c.answer != "" {
				f.equal(f.AnswerWithReason(t.Context(), f.Waiting()[0], c.answer, c.reason), nil)
			}
			n.Settled, n.Outcome = c.settled, c.outcome
			f.serve("box", n)
			f.serve("box", n) // a resend finds no answer, and must not change the record
			got := f.entries(Query{Kinds: []string{wire.KindQuestion}})
			c.want.Time = got[0].Ended.Time
			f.equal([]any{len(got), *got[0].Ended}, []any{1, c.want})
		})
	}
}

func TestEachTextOfAStockClientsIdHasItsOwnEnding(t *testing.T) {
	f, n := newFixture(t), deploy("p")
	n.Settles = false
	_, _, hangUp := f.open(n)
	hangUp()
	n.Title = "Deploy again?"
	replies, _, hangUp := f.open(n)
	f.equal(f.Answer(t.Context(), f.Waiting()[0], "go"), nil)
	<-replies
	hangUp()
	got := f.entries(Query{})
	f.equal([]any{len(got), got[0].Ended.How, got[1].Ended.How}, []any{2, Withdrawn, Answered})
}

func TestAFollowerHearsOfAnEndingOnceAndApartFromTheNotices(t *testing.T) {
	f := newFixture(t)
	settle := func(id string) {
		n := deploy(id)
		n.Settled = wire.Withdrawn
		f.serve("box", n)
	}
	settle("before")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var heard []string
	q := Query{Follow: true, Host: "box", Ended: func(e Entry) error {
		heard = append(heard, "the end of "+e.ID)
		cancel()
		return nil
	}}
	f.equal(f.SearchLog(ctx, q, func(e Entry) error {
		heard = append(heard, fmt.Sprint(e.ID, " ", e.Ended != nil))
		if e.ID == "before" {
			f.serve("other", wire.Notice{ID: "unwanted"})
			settle("after")
		}
		return nil
	}), nil)
	f.equal(heard, []string{"before true", "after false", "the end of after"})
}

func TestASearchEqualsAFilterOfTheWholeLog(t *testing.T) {
	f, random := newFixture(t), rand.New(rand.NewPCG(1, 2))
	hosts, kinds := []string{"box", "other"}, []string{wire.KindDone, wire.KindError, wire.KindQuestion}
	var ids []string
	for i := range 60 {
		n := wire.Notice{ID: fmt.Sprint("n", i), Kind: kinds[random.IntN(3)], Body: strings.Repeat("<", random.IntN(3)*random.IntN(12_000))}
		if n.Kind == wire.KindQuestion {
			n.Settled = wire.Withdrawn
		}
		f.serve(hosts[random.IntN(2)], n)
		ids = append(ids, n.ID)
		if i%25 == 24 {
			f.equal(f.rotate(), nil)
		}
	}
	all := f.entries(Query{})
	for i, e := range all {
		f.equal([]any{len(all), e.ID, e.Ended != nil}, []any{len(ids), ids[i], e.Kind == wire.KindQuestion})
	}
	for range 12 {
		host, kind, last := hosts[random.IntN(2)], kinds[random.IntN(3)], 1+random.IntN(12)
		want := slices.DeleteFunc(slices.Clone(all), func(e Entry) bool { return e.Host != host || e.Kind != kind })
		f.equal(f.entries(Query{Host: strings.ToUpper(host), Kinds: []string{"limit", kind}, Last: last}), want[max(0, len(want)-last):])
	}
}

func TestADelayedNoticeSaysWhenItWasSent(t *testing.T) {
	f := newFixture(t)
	f.serve("box", wire.Notice{Age: 59})
	f.serve("box", wire.Notice{Age: 3600})
	f.serve("box", wire.Notice{Age: 1 << 62})
	got := f.entries(Query{})
	f.equal([]any{got[0].Sent.IsZero(), got[1].Time.Sub(got[1].Sent), got[2].Sent.Year() > 1800}, []any{true, time.Hour, true})
}

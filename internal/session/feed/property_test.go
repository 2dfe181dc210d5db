package feed

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/wire"
)

// A modelled session follows the table of states in docs/sessions.md, and nothing else.
type modelled struct {
	inTurn, asking, limited, background, ended, unseen bool
	outcome                                            session.State
	reply                                              string
}

// A row is what the board says of a session.
type row struct {
	State  session.State
	Unseen bool
	Reply  string
}

func (m modelled) row() row {
	switch {
	case m.asking:
		return row{State: session.Waiting, Reply: m.reply}
	case m.limited:
		return row{State: session.Limited, Reply: m.reply}
	case m.inTurn || m.background:
		return row{State: session.Working, Reply: m.reply}
	case m.outcome == "":
		return row{State: session.Idle, Reply: m.reply}
	}
	return row{m.outcome, m.unseen, m.reply}
}

func (m *modelled) result(outcome session.State, reply string) {
	m.inTurn, m.limited, m.outcome, m.unseen, m.reply = false, false, outcome, true, reply
}

type walk struct {
	*world
	dice  *rand.Rand
	model map[string]*modelled
}

// onHost makes one session do one thing, in the product and in the model.
func (w *walk) onHost(step int) {
	ctx, key, text := w.t.Context(), fmt.Sprint("s", w.dice.IntN(5)), fmt.Sprint("text ", step)
	h, m := w.session(key), w.model[key]
	if m == nil || m.ended {
		if h.Open(ctx); m == nil {
			m = &modelled{}
		}
		m.ended, w.model[key] = false, m
		return
	}
	var err error
	switch w.dice.IntN(12) {
	case 0, 1:
		if h.Begin(ctx, time.Time{}); !m.inTurn {
			m.inTurn, m.limited, m.outcome, m.unseen = true, false, "", false
		}
	case 2, 3:
		err = h.Finish(ctx, text, time.Time{})
		m.result(session.Done, text)
	case 4:
		err = h.Fail(ctx, text)
		m.result(session.Failed, text)
	case 5:
		h.Interrupt(ctx)
		m.inTurn, m.limited = false, false
	case 6:
		err, m.asking = h.Announce(ctx, session.Prompt{Key: "p", Notice: wire.Notice{Title: "Question"}}), true
	case 7:
		h.Settle(ctx)
		h.Resume(ctx)
		m.asking, m.limited = false, false
	case 8:
		err, m.limited = h.Limit(ctx, session.Limit{Cause: text}), true
	case 9:
		m.background = !m.background
		h.SetBackground(ctx, m.background)
	case 10:
		err, *m = h.Close(ctx), modelled{ended: true, outcome: m.outcome, unseen: m.unseen, reply: m.reply}
	case 11:
		atWork := m.asking || m.inTurn || m.background
		err, *m = h.Die(ctx, time.Time{}), modelled{ended: true, outcome: m.outcome, unseen: m.unseen, reply: m.reply}
		if atWork {
			m.result(session.Failed, w.tracker.Store.Reply(h.ID()))
		}
	}
	if err != nil {
		w.t.Fatal(err)
	}
}

// see shows one of the laptop's unseen results.
func (w *walk) see() {
	for _, s := range w.list().Sessions {
		if s.Unseen {
			if _, err := w.mirror.Do(w.t.Context(), session.Request{Verb: session.See, Session: s.ID, Result: s.Result}); err != nil {
				w.t.Fatal(err)
			}
			w.model[s.Title].unseen = false
			return
		}
	}
}

func (w *walk) board() map[string]row {
	rows := map[string]row{}
	for _, s := range w.list().Sessions {
		rows[s.Title] = row{s.State, s.Unseen, w.mirror.Reply(s.ID)}
	}
	return rows
}

// agree waits until the laptop's board is the host's, field for field, and holds both against the model.
func (w *walk) agree() {
	w.t.Helper()
	want := map[string]row{}
	for key, m := range w.model {
		want[key] = m.row()
	}
	hosts, _ := w.publisher.list()
	w.await(fmt.Sprintf("the host's board, %+v", hosts), func() bool {
		// A stall of the test machine between the two ends counts as a clock's offset.
		return cmp.Equal(hosts, w.list().Sessions, cmpopts.EquateEmpty(), cmpopts.EquateApproxTime(time.Minute),
			cmpopts.SortSlices(func(a, b session.Session) bool { return a.ID < b.ID })) && maps.Equal(w.board(), want)
	})
}

func TestOnceTheLinkIsUpTheLaptopsBoardIsTheHosts(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			w := &walk{newWorld(t), rand.New(rand.NewPCG(seed, 0)), map[string]*modelled{}}
			for step := range 200 {
				switch roll := w.dice.IntN(20); {
				case roll == 0:
					w.cut()
					heard := w.board()
					w.onHost(step)
					same(t, "a cut link is live", w.mirror.Live(), false)
					same(t, "the last that was heard", w.board(), heard)
				case roll == 1: // the laptop restarts after a power cut that damaged its copy
					w.cut()
					_ = os.WriteFile(w.mirror.box().Path(listFile), []byte("\x00\x00"), 0o600)
				case roll <= 4:
					if !w.mirror.Live() {
						w.connect()
					}
					w.agree()
					w.see()
				default:
					w.onHost(step)
				}
				maps.DeleteFunc(w.model, func(_ string, m *modelled) bool { return m.ended && !m.unseen })
			}
			w.connect()
			w.agree()
			replies, _ := os.ReadDir(w.mirror.box().Path(repliesDir))
			same(t, "the number of replies kept", len(replies), len(w.model))
		})
	}
}

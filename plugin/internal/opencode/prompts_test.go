package opencode

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/relay"
)

func TestUS25_APromptAtAnyDepthShowsUnderItsRootAndOnlyTheUserGrants(t *testing.T) {
	inWorld(t, "", func(t *testing.T, w *world) {
		w.askCommand("grandchild", "p", "rm -r build")
		w.askCommand("grandchild", "p", "rm -r build")
		w.pass(1000 * time.Hour)
		w.expect("Permission: Fix the build|bash: rm -r build")
		w.expectCalls()
		w.answer(0, "once")
		w.expectCalls(`permit {"id":"p","session":"grandchild","decision":"once"}`)
	})
}

func TestUS12_AQuestionIsAnsweredAndTheFinishStillComes(t *testing.T) {
	inWorld(t, "", func(t *testing.T, w *world) {
		w.emit("busy", "root")
		w.askQuestion("q")
		same(t, w.Popups()[0].Buttons(), []string{"Postgres", "SQLite"})
		w.answer(0, "2")
		w.expectCalls(`answer {"answers":[["SQLite"]],"id":"q"}`)
		w.emit("settled", "root", object{"id": "q"})
		w.finishTurn("root", time.Second, "ok")
		w.expect("Question: Fix the build|Which database?\n  Postgres / SQLite", "Done: Fix the build|Took 1s\nok")
	})
}

func TestOnlyTheSettledPromptIsWithdrawn(t *testing.T) {
	inWorld(t, "", func(t *testing.T, w *world) {
		w.askCommand("root", "a", "ls")
		w.askCommand("child", "b", "pwd")
		w.askQuestion("c")
		w.emit("settled", "root", object{"id": "a"})
		w.emit("deleted", "child")
		p := w.Popups()
		same(t, []bool{p[0].Ended(), p[1].Ended(), p[2].Ended()}, []bool{true, true, false})
		w.expectCalls()
	})
}

func TestARefusalOfSeveralSaysHowMany(t *testing.T) {
	inWorld(t, "", func(t *testing.T, w *world) {
		w.askCommand("root", "a", "ls")
		w.askCommand("child", "b", "pwd")
		w.askCommand("root", "c", "id")
		same(t, w.Popups()[1].Buttons(), []string{"Allow once", "Reject"})
		same(t, w.Popups()[2].Buttons(), []string{"Allow once", "Reject all 2"})
		w.answer(0, "reject")
		same(t, w.Popups()[3].Title, "Rejected 2 requests: Fix the build")
	})
}

func TestAskTimeoutRejectsOnlyAnUnansweredPermission(t *testing.T) {
	inWorld(t, `{"ask_timeout": "5m"}`, func(t *testing.T, w *world) {
		w.askQuestion("question")
		w.askCommand("child", "answered", "ls")
		w.askCommand("root", "ignored", "rm -r build")
		w.pass(5*time.Minute - time.Second)
		w.emit("settled", "child", object{"id": "answered"})
		w.expectCalls()
		w.pass(time.Hour)
		w.expectCalls(`permit {"id":"ignored","session":"root","decision":"reject","message":"Nobody answered within 5m, so this was rejected."}`)
		same(t, w.Popups()[3].Body, "Nobody answered within 5m, so this was rejected.\nbash: rm -r build")
	})
}

func TestAFormThatCannotBeAnsweredIsAPlainNotice(t *testing.T) {
	inWorld(t, "", func(t *testing.T, w *world) {
		w.emit("asked", "root", object{"id": "f", "questions": []object{{"text": "Which region?"}}})
		w.expect("Question: Fix the build|Which region?")
		same(t, w.Popups()[0].IsPrompt(), false)
	})
}

func TestUS25_AReasonGoesOnlyWithARefusal(t *testing.T) {
	inWorld(t, "", func(t *testing.T, w *world) {
		w.askCommand("root", "a", "ls")
		w.askCommand("child", "b", "pwd")
		same(t, w.Popups()[0].Answer(wire.Answer{Choice: "reject", Reason: " use make\n"}), nil)
		same(t, w.Popups()[1].Answer(wire.Answer{Choice: "once", Reason: "fine"}), nil)
		w.expectCalls(`permit {"id":"a","session":"root","decision":"reject","message":"use make"}`, `permit {"id":"b","session":"child","decision":"once"}`)
	})
}

func expectUndelivered(t *testing.T, err error, cause string) {
	t.Helper()
	if !errors.As(err, new(wire.Undelivered)) || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %v, want it undelivered because of %q", err, cause)
	}
}

func TestAFailedReplyLeavesThePromptOpenAndSaysWhy(t *testing.T) {
	inWorld(t, "", func(t *testing.T, w *world) {
		w.askCommand("root", "p", "ls")
		w.askQuestion("q")
		for i, choice := range []string{"once", "1"} {
			for _, cause := range []string{"database is locked", "Permission request not found"} {
				w.failReplies(cause)
				expectUndelivered(t, w.Popups()[i].Answer(wire.Answer{Choice: choice}), cause)
			}
			w.failReplies("")
			w.answer(i, choice)
		}
	})
}

func TestAnAnswerIsTooLateOnlyIfOpencodeSettledThePrompt(t *testing.T) {
	inWorld(t, "", func(t *testing.T, w *world) {
		w.askCommand("root", "p", "ls")
		w.failReplies("Permission request not found")
		result := make(chan error)
		go func() { result <- w.Popups()[0].Answer(wire.Answer{Choice: "once"}) }()
		w.pass(100 * time.Millisecond)
		w.emit("settled", "root", object{"id": "p"})
		if err := <-result; err == nil || errors.As(err, new(wire.Undelivered)) {
			t.Errorf("got %v, want a plain error", err)
		}
		w.pass(time.Hour)
		same(t, len(w.Popups()), 1)
		same(t, len(w.takeCalls("warn")), 0)
	})
}

func TestUS12_ABadAnswerNeverReachesTheModel(t *testing.T) {
	inWorld(t, "", func(t *testing.T, w *world) {
		w.askQuestion("q")
		expectUndelivered(t, w.Popups()[0].Answer(wire.Answer{Choice: "3"}), "not one of the choices")
		w.expectCalls()
		w.answer(0, "use\nthe\nstaging\ntable")
		w.expectCalls(`answer {"answers":[["use the staging table"]],"id":"q"}`)
	})
}

func TestAskTimeoutTriesAgainUntilOpencodeTakesTheRejection(t *testing.T) {
	inWorld(t, `{"ask_timeout": "5m"}`, func(t *testing.T, w *world) {
		w.failReplies("database is locked")
		w.askCommand("root", "p", "ls")
		w.pass(time.Hour)
		if warnings := w.takeCalls("warn"); len(warnings) != 1 || !strings.Contains(warnings[0], "database is locked") {
			t.Errorf("got the warnings %q", warnings)
		}
		w.expect("Permission: Fix the build|bash: ls")
		same(t, w.Popups()[0].Ended(), false)
		w.failReplies("")
		w.pass(time.Hour)
		same(t, len(w.takeCalls("permit")), 1)
		same(t, w.Popups()[1].Title, "Rejected: Fix the build")
	})
}

func TestAPromptThatCannotBeQueuedIsTriedAgainUnlessTheLinkIsGone(t *testing.T) {
	for fault, shown := range map[error]int{errors.New("no space left on device"): 1, relay.ErrUnlinked: 0, session.ErrUninstalled: 0} {
		inWorld(t, "", func(t *testing.T, w *world) {
			w.Fail(fault)
			w.askCommand("root", "p", "ls")
			w.pass(time.Hour)
			if warnings := w.takeCalls("warn"); len(warnings) != 1 || !strings.Contains(warnings[0], fault.Error()) {
				t.Errorf("got the warnings %q", warnings)
			}
			w.Fail(nil)
			w.pass(time.Hour)
			same(t, len(w.Popups()), shown)
		})
	}
}

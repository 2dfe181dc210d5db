package codex

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/plugin/internal/codex/daemon"
)

const commandApproval = "item/commandExecution/requestApproval"

func TestADaemonThatNoTerminalHasUsedIsLeftAlone(t *testing.T) {
	w := newWorld(t)
	w.lockedAt(time.Now().Add(-time.Hour))
	// A watcher that pauses for an hour looks once, and would stay with a daemon that it had joined.
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	(&watcher{Env: w.env, home: w.home, pace: pace{look: time.Hour}}).run(ctx)
	equal(t, check(t.Context(), w.env, w.site()), nil)
	w.locked(func() { equal(t, w.visits, 0) })
	w.lockedAt(time.Now().Add(time.Second))
	w.watch().locked(func() { equal(t, w.visits, 1) })
}

func TestAMissingMethodTakesItsVerbAway(t *testing.T) {
	for method, left := range map[string]string{startTurn: session.Stop, stopTurn: session.Send} {
		t.Run(method, func(t *testing.T) {
			w := newWorld(t)
			w.drop(method)
			w.watch().begin()
			w.awaitVerbs(left)
			w.finish("All done.")
			equal(t, w.told(), []string{"Done: All done."})
			equal(t, w.doctorSays(method+" has changed").Broken, false)
		})
	}
}

func TestAMethodWhoseParametersChangedTellsTheSenderAndThenGoes(t *testing.T) {
	w := newWorld(t)
	w.pace.lag = time.Second
	w.reply(startTurn, params{"error": params{"code": -32600, "message": "Invalid request: missing field `prompt`"}})
	w.watch().status("idle")
	w.awaitVerbs(session.Send, session.Stop)
	_ = w.do(session.Send, "Go on.") // on a slow machine it counts as queued, and only the popup tells
	if told := w.popup(1); !strings.Contains(told.Body, "missing field `prompt`") {
		t.Errorf("the sender was told %q", told.Body)
	}
	w.awaitVerbs(session.Stop)
	w.doctorSays("`lacode send` is off")
}

func TestWithoutASubscriptionPlainNoticesRemain(t *testing.T) {
	w := newWorld(t)
	w.pace.lag = 10 * time.Millisecond
	w.drop(subscribe)
	w.drop(listTurns)
	w.watch().status("active", "waitingOnApproval")
	equal(t, w.popup(1).IsPrompt(), false)
	w.awaitState(session.Waiting)
	await(t, "the watcher to give up", func() bool { return loadMemory(w.env.Paths).Changed[subscribe] != "" })
	w.awaitVerbs(session.Send)
	w.status("idle")
	w.popup(2)
	w.status("active")
	w.status("systemError")
	w.popup(3)
	w.awaitState(session.Failed)
	for i, word := range []string{"Permission", "Done", "Failed"} {
		if title := w.popup(i + 1).Title; !strings.HasPrefix(title, word) {
			t.Errorf("popup %d is %q, not %s", i+1, title, word)
		}
	}
	if problems := check(t.Context(), w.env, w.site()); len(problems) != 2 || !strings.Contains(problems[0].Detail, "no buttons") {
		t.Errorf("doctor found %+v", problems)
	}
}

func TestHooksSpeakForADaemonOnlyIfItCannotBeFollowed(t *testing.T) {
	inDaemon := []string{"app-server", "--managed-daemon"}
	w := newWorld(t).watch()
	w.replayHooks("compact-auto", inDaemon...)
	equal(t, w.told(), nil)

	for _, method := range []string{"initialize", listLoaded} {
		w = newWorld(t)
		w.pace.look = time.Hour
		w.drop(method)
		w.launch()
		await(t, "the refusal", func() bool { return loadMemory(w.env.Paths).Refusal != "" })
		equal(t, w.doctorSays("so it sends no notices").Broken, true)
		w.replayHooks("compact-auto", inDaemon...)
		equal(t, w.told(), []string{"Done: done by gpt-6-sol"})
	}
}

func TestDoctorNoticesACodexWithoutADaemon(t *testing.T) {
	w := newWorld(t)
	must(t, os.RemoveAll(filepath.Dir(w.home.Socket())))
	equal(t, check(t.Context(), w.env, w.site()), nil)
	must(t, os.Mkdir(w.home.Path("sessions"), 0o700))
	w.doctorSays("without its daemon")
}

func TestATurnThatEndsBetweenTwoWatchersIsAnnouncedOnce(t *testing.T) {
	w := newWorld(t).watch()
	w.begin()
	w.quit()
	w.locked(func() { w.thread("root")["status"] = params{"type": "idle"} })
	w.reply(listTurns, params{"result": params{"data": []params{finished("All done.")}}})
	w.watch().quit()
	w.watch()
	equal(t, w.told(), []string{"Done: All done."})
}

func TestATurnFromBeforeTheInstallIsNoNews(t *testing.T) {
	w, old := newWorld(t), finished("Just before.")
	old["completedAt"] = time.Now().Unix()
	w.locked(func() { w.thread("root") })
	w.reply(listTurns, params{"result": params{"data": []params{old}}})
	w.watch().awaitState(session.Idle)
	equal(t, w.told(), nil)
}

func TestALostConnectionWithdrawsThePromptAndIsNoDeath(t *testing.T) {
	w := newWorld(t).watch()
	w.begin()
	w.request(commandApproval, params{"command": "make"})
	first := w.popup(1)
	w.locked(func() { _ = w.client.CloseNow() })
	await(t, "the prompt to go", first.Ended)
	await(t, "a new subscription", func() bool { return len(w.received(subscribe)) == 2 })
	w.request(commandApproval, params{"command": "make"})
	must(t, w.popup(2).Answer(wire.Answer{Choice: "once"}))
	w.finish("All done.")
	equal(t, w.told(), []string{"Permission: shell: make", "Permission: shell: make", "Done: All done."})
}

func TestARequestTooLongToReadIsAnnouncedWithoutButtons(t *testing.T) {
	w := newWorld(t)
	w.pace.lag = 10 * time.Millisecond
	w.watch().begin()
	w.request(commandApproval, params{"command": strings.Repeat("x", daemon.MaxMessage)})
	w.status("active", "waitingOnApproval")
	equal(t, w.popup(1).IsPrompt(), false)
	equal(t, w.told(), []string{"Permission: Codex waits for an approval in its terminal."})
	w.locked(func() { equal(t, w.visits, 1) })
}

func TestAnUnreadRequestIsAnnouncedOnceTheOneBeforeItIsAnswered(t *testing.T) {
	w := newWorld(t)
	w.pace.lag = time.Nanosecond
	w.watch().begin()
	w.request(commandApproval, params{"command": "make"})
	w.popup(1)
	// The status says only that something waits, so it does not change until the last request is settled.
	w.status("active", "waitingOnApproval")
	w.request(commandApproval, params{"command": strings.Repeat("x", daemon.MaxMessage)})
	w.notify("serverRequest/resolved", params{"requestId": 7})
	w.popup(2)
	equal(t, w.told(), []string{"Permission: shell: make", "Permission: Codex waits for an approval in its terminal."})
}

func TestAHookInTheDaemonStartsAWatcherOnlyIfNoneRuns(t *testing.T) {
	w, starts := newWorld(t), 0
	hooks := *w
	hooks.env.Tracker.Watch = func() { starts++ }
	hooks.hook([]byte("{}"), "app-server", "--managed-daemon")
	equal(t, starts, 1)
	w.watch()
	hooks.hook([]byte("{}"), "app-server", "--managed-daemon")
	equal(t, starts, 1)
}

func TestOnlyALongWaitForTheProviderIsALimit(t *testing.T) {
	retry := func(status int, details string) params {
		info := params{"responseStreamDisconnected": params{"httpStatusCode": status}}
		return params{"willRetry": true, "error": params{"message": "Reconnecting... 1/5", "codexErrorInfo": info, "additionalDetails": details}}
	}
	w := newWorld(t)
	w.pace.limit = time.Millisecond
	w.watch().begin()
	w.notify("error", retry(503, "Service Unavailable"))
	equal(t, w.session().State, session.Working)
	w.notify("error", retry(429, "Too Many Requests"))
	equal(t, w.popup(1).Title, "Rate limited: Fix it")
	w.notify("error", retry(429, "Too Many Requests"))
	equal(t, w.session().State, session.Limited)
	w.notify("item/started", params{"item": params{"type": "agentMessage"}})
	equal(t, w.session().State, session.Working)
	equal(t, len(w.told()), 1)
}

func TestAClosedThreadLeavesTheBoard(t *testing.T) {
	w := newWorld(t).watch()
	w.status("idle")
	w.awaitState(session.Idle)
	w.status("notLoaded")
	w.notify("thread/closed", params{})
	equal(t, len(w.env.Tracker.Store.Records()), 0)
}

func TestASessionGoesByItsFirstMessageUntilItHasAName(t *testing.T) {
	w := newWorld(t).watch()
	w.locked(func() { w.thread("root")["name"] = nil })
	w.begin()
	for _, text := range []string{"Fix the build\nIt fails on arm.", "And the docs"} {
		w.notify("item/started", params{"item": params{"type": "userMessage", "content": textInput(text)}})
		equal(t, w.session().Title, "Fix the build")
	}
	w.notify("thread/name/updated", params{"threadName": "Build on arm"})
	equal(t, w.session().Title, "Build on arm")
}

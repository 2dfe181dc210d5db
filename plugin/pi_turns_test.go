package plugin_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/session"
)

func event(name string, data ...object) step {
	if len(data) == 0 {
		return step{"event", name}
	}
	return step{"event", name, data[0]}
}

func message(role, text string) step {
	return event("message_end", object{"message": object{"role": role, "stopReason": "stop", "content": []object{{"type": "text", "text": text}}}})
}

func replies(text string) step { return message("assistant", text) }

func endsWith(stopReason, errorMessage string) step {
	return event("message_end", object{"message": object{"role": "assistant", "stopReason": stopReason, "errorMessage": errorMessage}})
}

var (
	runStarts, runEnds, settles = event("agent_start"), event("agent_end"), event("agent_settled", object{"aborted": false})
	runContinues                = event("agent_end", object{"willContinue": true})
	piLimit                     = endsWith("error", `429: {"message":"Slow down","type":"limit"}`)
	ompLimitText                = "429 Slow down retry-after-ms=100000\nSlow down (type=limit)"
	ompLimit                    = endsWith("error", ompLimitText)
	ompWaits                    = event("auto_retry_start", object{"delayMs": 100_000, "errorMessage": ompLimitText})
)

func TestPiAndOmpAnnounceEachEndOnce(t *testing.T) {
	for name, c := range map[string]struct {
		steps []step
		// want has a pattern for each popup, as "title|body".
		want []string
	}{
		"pi: a finish is named after the first prompt": {
			[]step{runStarts, message("user", "Mend the cart\nand more"), replies("Mended."), runEnds, settles}, []string{`^Done: Mend the cart\|Took .*\nMended\.$`}},
		"pi: a name wins": {
			[]step{runStarts, message("user", "Mend"), {"set", object{"name": "Shop"}}, event("session_info_changed"), replies("ok"), runEnds, settles}, []string{`^Done: Shop\|`}},
		"pi: retries end in one failure": {
			[]step{runStarts, piLimit, runEnds, runStarts, piLimit, runEnds, settles}, []string{`^Failed: .*\|Slow down \(HTTP 429\)$`}},
		"pi: a retry that works is a finish": {[]step{runStarts, piLimit, runEnds, runStarts, replies("ok"), runEnds, settles}, []string{`^Done`}},
		"pi: Esc":                            {[]step{runStarts, endsWith("aborted", "Request was aborted"), runEnds, event("agent_settled", object{"aborted": true})}, nil},
		"pi: Esc in the wait for a retry":    {[]step{runStarts, piLimit, runEnds, {"key", "\x1b"}, settles}, nil},
		"pi: typing hides no failure":        {[]step{runStarts, piLimit, runEnds, {"key", "\x1b[A"}, settles}, []string{`^Failed`}},
		"pi: /compact":                       {[]step{event("session_before_compact"), event("session_compact")}, nil},
		"pi: quitting in a turn":             {[]step{runStarts, replies("so far")}, nil},
		"pi: a subagent's end": {
			[]step{{"subagent", "session_start"}, {"subagent", "agent_start"}, {"subagent", "message_end", replies("x")[2]}, {"subagent", "agent_settled"}, {"subagent", "session_shutdown"},
				runStarts, replies("mine"), runEnds, settles}, []string{`\nmine$`}},
		"pi: two settles around pi-subagents": {
			[]step{runStarts, {"bus", "subagent:async-started", object{"id": "a"}}, replies("under way"), runEnds, settles,
				runStarts, {"bus", "subagent:async-complete", object{"runId": "a"}}, replies("all done"), runEnds, settles}, []string{`\nall done$`}},
		"pi: a failure is not held for a subagent": {
			[]step{runStarts, {"bus", "subagents:started", object{"id": "a"}}, piLimit, runEnds, settles}, []string{`^Failed`}},
		"pi headless: an exit before the subagent's report": {
			[]step{runStarts, {"bus", "subagents:started", object{"id": "a"}}, replies("under way"), runEnds, settles}, []string{`\nunder way$`}},
		"pi: events that make no sense":  {[]step{event("message_end"), runStarts, event("tool_execution_end"), replies("ok"), runEnds, settles}, []string{`^Done`}},
		"omp: a finish":                  {[]step{runStarts, replies("under way"), runContinues, runStarts, replies("all done"), runEnds}, []string{`\nall done$`}},
		"omp: Esc":                       {[]step{runStarts, endsWith("aborted", "Interrupted by user"), runEnds}, nil},
		"omp: a plan waits":              {[]step{runStarts, endsWith("aborted", "__omp.silent_abort__"), runEnds}, []string{`^Done.*\nA plan waits`}},
		"omp: a limit, and then success": {[]step{runStarts, ompLimit, ompWaits, runContinues, runStarts, replies("ok"), runEnds}, []string{`^Rate limited.*\nSlow down; retry after 100 s \(HTTP 429\)$`, `^Done`}},
		"omp: Esc in a limit": {
			[]step{runStarts, ompLimit, ompWaits, event("auto_retry_end", object{"finalError": "Retry cancelled"}), runEnds}, []string{`^Rate limited`}},
		"omp: a limit that is too long to wait for": {[]step{runStarts, ompLimit, event("auto_retry_end", object{"finalError": "too long"}), runEnds}, []string{`^Failed.*Slow down`}},
	} {
		t.Run(name, func(t *testing.T) {
			traits, _, _ := strings.Cut(name, ":")
			p := startPi(t, "{}", strings.Fields(traits)...)
			p.play(c.steps...)
			p.quit()
			var got []string
			for _, popup := range p.Popups() {
				got = append(got, popup.Title+"|"+popup.Body)
			}
			if !slices.EqualFunc(got, c.want, func(popup, pattern string) bool { return regexp.MustCompile(pattern).MatchString(popup) }) {
				t.Errorf("want %q, got %q", c.want, got)
			}
		})
	}
}

func TestATurnEndsWhenPiOrOmpFallsQuiet(t *testing.T) {
	for name, steps := range map[string][]step{
		"omp: after a compaction":            {event("auto_compaction_start"), runContinues, event("auto_compaction_end")},
		"omp: beside a server":               {{"set", object{"jobs": []object{{"type": "bash"}}}}, runContinues},
		"pi: when a report starts no run":    {{"bus", "subagents:started", object{"id": "a"}}, runEnds, settles, {"bus", "subagents:failed", object{"id": "a"}}},
		"pi: without the event for settling": {runEnds},
	} {
		t.Run(name, func(t *testing.T) {
			agent, _, _ := strings.Cut(name, ":")
			p := startPi(t, "{}", agent)
			p.play(append([]step{runStarts, replies("the reply")}, steps...)...)
			if popup := p.awaitPopup(1); !strings.HasSuffix(popup.Body, "the reply") {
				t.Errorf("got %+v", popup.Notice)
			}
		})
	}
}

func TestPisOwnSettingsSayWhetherItWaitsOutALimit(t *testing.T) {
	patient := step{"set", object{"idle": false, "settings": object{"retry": object{"baseDelayMs": 40_000, "maxAgentDelayMs": 100_000}}}}
	p := startPi(t, "{}")
	p.play(patient, runStarts, piLimit, runEnds, runStarts, piLimit, runEnds) // only the second wait passes a minute
	p.awaitState(session.Limited)
	p.play(runStarts, replies("at last"))
	p.awaitState(session.Working)
}

func TestANewSessionInPiOrOmpReplacesTheOld(t *testing.T) {
	for agent, steps := range map[string][]step{
		"pi":  {event("session_shutdown", object{"reason": "new"}), {"reload"}, event("session_start")},
		"omp": {event("session_switch", object{"reason": "new"})},
	} {
		t.Run(agent, func(t *testing.T) {
			p := startPi(t, "{}", agent)
			p.play(runStarts, message("user", "The old title"))
			p.awaitState(session.Working)
			p.play(append([]step{{"set", object{"session": "second"}}}, steps...)...)
			p.await("the new session takes messages", func(s session.Session) bool {
				return s.ID == session.ID(agent, "second") && s.State == session.Idle && s.Title == "" && slices.Contains(s.Can, session.Send)
			})
			if len(p.Popups()) > 0 {
				t.Errorf("got %+v", p.Popups()[0].Notice)
			}
		})
	}
}

func TestAMessageToAPiThatIsBusyAfterAllIsAFollowUp(t *testing.T) {
	p := startPi(t, "{}")
	p.play(step{"set", object{"idle": false}}, step{"dialog", "custom"}, step{"answer", "set"})
	p.awaitSaid("got set")
	s := p.await("it takes messages", func(s session.Session) bool { return slices.Contains(s.Can, session.Send) })
	_, err := p.store.Do(t.Context(), session.Request{ID: "aaaaaaaa", Verb: session.Send, Session: s.ID, Text: "/quit"})
	check(t, err)
	p.awaitSaid(`sent /quit {"deliverAs":"followUp"}`)
}

func TestAPiWithoutSendAndAbortStillAnnounces(t *testing.T) {
	p := startPi(t, "{}", "old")
	p.play(runStarts, replies("ok"), runEnds, settles)
	if done := p.awaitState(session.Done); len(done.Can) > 0 {
		t.Errorf("it can %q", done.Can)
	}
	p.awaitProblem("`lacode send` is off")
	p.awaitProblem("`lacode stop` is off")
}

func TestTheOffSwitchCoversPi(t *testing.T) {
	p := startPi(t, `{"enabled": false}`)
	p.play(runStarts, step{"dialog", "confirm", "Sure?", ""})
	<-p.served // the child ends while pi goes on
	p.play(step{"answer", true}, replies("ok"), runEnds, settles)
	p.awaitSaid("got true")
	if len(p.Popups()) > 0 || !p.store.Empty() {
		t.Errorf("got the popups %v and the sessions %v", p.Popups(), p.store.Records())
	}
}

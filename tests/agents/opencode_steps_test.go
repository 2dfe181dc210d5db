package agents

import (
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/lacode-dev/lacode/tests/opencode"
	"github.com/lacode-dev/lacode/tests/rig"
)

func (o *opencodeAgent) steps() (alive, dead []scenario) {
	step := func(name string, run func()) scenario { return scenario{name, func(*stage) { run() }} }
	alive = []scenario{
		step("a long reply", o.aLongReply),
		step("a message keeps the agent and the model", o.messageKeepsTheChoices),
		step("messages of odd text", o.oddMessages),
		step("five messages to a busy session", o.fiveMessages),
		step("a message at an open dialog", o.messageAtADialog),
		step("a cut during a send", o.cutDuringASend),
		step("a subagent in the background asks and fails", o.backgroundAsksAndFails),
		step("a subagent in the background is stopped", o.backgroundIsStopped),
		step("lacode's processes are killed and restarted", o.restarts),
		step("a second session", o.aSecondSession),
	}
	if o.home.Generation == 2 {
		alive = append(alive, step("two panes in one directory", o.twoPanes), step("a run beside a terminal", o.aRun))
	} else {
		alive = append(alive, step("a run continues the terminal's session", o.aRunContinues))
	}
	return alive, []scenario{
		step("an idle session goes with its agent", func() { o.awaitGone(o.older) }),
		step("a full queue, and its loss", o.aFullQueue),
	}
}

func (o *opencodeAgent) awaitGone(id string) {
	o.T.Helper()
	o.Await("the session "+id+" to leave the board", func() bool {
		return !slices.ContainsFunc(o.Laptop.Sessions(), func(got rig.Session) bool { return got.ID == id })
	})
}

// lastRequest is the newest that offered tools, and so was not for a title.
func (o *opencodeAgent) lastRequest() opencode.Request {
	requests := slices.DeleteFunc(o.home.Model.Requests(), func(r opencode.Request) bool { return len(r.Tools) == 0 })
	return requests[len(requests)-1]
}

// checkConversationEnds checks the last messages of the user's, as the model last had them.
func (o *opencodeAgent) checkConversationEnds(want ...string) {
	o.T.Helper()
	var said []string
	for _, m := range o.lastRequest().Messages {
		if m.Role == "user" {
			said = append(said, m.Text)
		}
	}
	before := len(said) - len(want)
	o.check(before > 0 && slices.Equal(said[before:], want) && said[before-1] != want[0], fmt.Sprintf("each of %q once, in order", want), said)
}

// message is a text that makes the model give the reply.
func (o *opencodeAgent) message() (text, reply string) {
	reply = o.name("reply")
	return o.prompt(cue{act: finish, reply: reply}), reply
}

// trySend gives the text on stdin.
func (o *opencodeAgent) trySend(text string) rig.Result {
	cmd := o.Laptop.Command("lacode", "send", o.id, "-")
	cmd.Stdin = strings.NewReader(text)
	return o.Laptop.StartCommand(cmd).Result()
}

func (o *opencodeAgent) aLongReply() {
	opening, half := o.name("opening"), strings.Repeat("Nothing was left out of this line.\n\n", 380)
	o.play(cue{act: finish, reply: opening + "\n\n" + half + "The middle.\n\n" + half + "The end."})
	o.awaitDone(opening)
	shown := o.lacode("show", o.id)
	o.check(strings.Count(shown, "Nothing was left out") == 760 && strings.Contains(shown, "The middle.") && strings.Contains(shown, "The end."), "all 27 KB", len(shown))
}

// pick opens one of opencode's lists by its key, and chooses from it.
func (o *opencodeAgent) pick(key, heading, item string) {
	o.pane.press("C-x", key)
	o.pickListed(heading, item)
}

func (o *opencodeAgent) pickListed(heading, item string) {
	o.pane.await(heading)
	o.pane.await("Search")
	o.pane.write(item)
	o.pane.awaitGone("Search")
	o.pane.press("Enter")
	o.pane.awaitGone(heading)
}

func (o *opencodeAgent) messageKeepsTheChoices() {
	o.pick("a", "Select agent", "careful")
	o.pick("m", "Select model", "m2")
	o.pickListed("Select variant", "high")
	o.awaitDone(o.play(cue{act: finish}).reply)
	o.sendToTheChosen()
	o.check(strings.Contains(string(o.lastRequest().Body), `"reasoning_effort":"high"`), "the terminal's variant")
	if o.home.Generation == 1 { // after a shell command of the user's, the shim has to look them up
		o.pane.write("!")
		o.submit("echo shell-$((6*7))")
		o.pane.await("shell-42")
		o.awaitState("idle")
		o.sendToTheChosen()
	}
}

func (o *opencodeAgent) sendToTheChosen() {
	o.T.Helper()
	text, reply := o.message()
	said := o.lacode("send", o.id, text)
	o.check(strings.HasPrefix(said, "Sent"), "an idle session to take it at once", said)
	o.awaitDone(reply)
	request := o.lastRequest()
	o.check(request.Model == "m2" && request.Mentions(carefulPrompt), "the terminal's agent and model", request.Model, request.Messages[0])
}

func (o *opencodeAgent) oddMessages() {
	o.Devbox.Write("shop/secret.txt", "what the file holds")
	var sent []string
	for _, odd := range []string{"/compact", "!touch pwned", "@secret.txt and @general", "a \"b\" 'c' $(touch pwned) `d` \\n\n\n\t- 日本語 🙂\n\x1b[2J<b>&amp; {{x}} $ARGUMENTS"} {
		text, reply := o.message()
		sent = append(sent, odd+" "+text)
		result := o.trySend(odd + " " + text)
		o.check(result.Status == 0, "the message to be sent", result)
		o.awaitDone(reply)
	}
	o.checkConversationEnds(sent...)
	o.check(!o.exists("pwned") && !o.lastRequest().Mentions("what the file holds"), "text to stay text")
}

func (o *opencodeAgent) fiveMessages() {
	busy := o.play(cue{act: finish, gate: o.name("gate")})
	o.awaitState("working")
	var sent, replies []string
	for i := range 5 {
		text, reply := o.message()
		sent, replies = append(sent, text), append(replies, reply)
		said := o.lacode("send", o.id, text)
		o.check(strings.Contains(said, fmt.Sprint("number ", i+1)), "its place in the queue", said)
	}
	o.await("five queued messages", func(got rig.Session) bool { return got.State == "working" && got.Queued == 5 })
	o.release(busy.gate)
	done, _ := o.awaitDone(replies[4])
	o.check(done.Queued == 0, "an empty queue", done)
	o.checkConversationEnds(sent...)
	for _, reply := range append(replies[:4], busy.reply) {
		o.check(o.lastRequest().Mentions(reply), "each message to wait for the reply before it", reply)
	}
}

func (o *opencodeAgent) messageAtADialog() {
	file := o.name("unapproved")
	o.play(cue{act: touch, files: []string{file}})
	prompt := o.awaitPrompts(1)[0]
	o.pane.await("Allow once")
	text, reply := o.message()
	o.lacode("send", o.id, "y\n"+text)
	waiting := o.await("the queued message", func(got rig.Session) bool { return got.Queued == 1 })
	o.check(waiting.State == "waiting" && slices.Equal(waiting.Prompts, []string{prompt}) && o.pane.shows("Allow once"), "the dialog to stay", waiting)
	o.refuse(prompt)
	o.awaitDone(reply)
	o.checkConversationEnds("y\n" + text)
	o.check(!o.exists(file), "nothing to be approved")
}

// cutDuringASend freezes the plugin's child, so that the link goes after the host has the message and before it replies.
func (o *opencodeAgent) cutDuringASend() {
	text, reply := o.message()
	o.Devbox.Signal("lacode plugin", syscall.SIGSTOP)
	sending := o.Laptop.Start("lacode", "send", o.id, text)
	o.Devbox.AwaitSession("the message on the host", func(got rig.Session) bool { return got.ID == o.id && got.Queued == 1 })
	mend := o.cutLink()
	o.Devbox.Signal("lacode plugin", syscall.SIGCONT)
	first := sending.Result()
	unsent := o.trySend("never sent")
	o.check(unsent.Status != 0 && strings.Contains(unsent.Stderr, "nothing was sent"), "a refusal while the link is down", unsent)
	mend()
	o.awaitDone(reply)
	if first.Status != 0 { // on a slow machine the host may have replied in time
		said := o.lacode("send", o.id, text)
		o.check(strings.Contains(said, "not sent again"), "the retry to be known", first, said)
	}
	next, reply := o.message()
	o.lacode("send", o.id, next)
	o.awaitDone(reply)
	o.checkConversationEnds(text, next)
}

// inBackground starts a subagent that takes these steps, and waits for the end of the turn that did.
func (o *opencodeAgent) inBackground(steps ...opencode.Step) (reply string) {
	interim, reply := o.name("interim"), o.name("reply")
	delegate := o.home.Subagent("general", steps...)
	delegate.Args["background"] = true
	o.submit(o.home.Model.Cue(opencode.Call(delegate), opencode.Step{Text: interim}, opencode.Step{Text: reply}))
	o.pane.await(interim)
	return reply
}

func (o *opencodeAgent) backgroundAsksAndFails() {
	file, asks, fails := o.name("background"), o.name("gate"), o.name("gate")
	reply := o.inBackground(opencode.Step{Gate: asks, Tools: []opencode.Tool{o.home.Shell("touch " + file)}}, opencode.Step{Gate: fails, Status: 401})
	o.awaitState("working")
	o.release(asks)
	o.grant(o.awaitPrompts(1)[0])
	o.awaitState("working")
	o.release(fails)
	o.awaitDone(reply)
	o.check(o.exists(file), "the subagent's command to have run")
}

func (o *opencodeAgent) backgroundIsStopped() {
	var unwanted string
	o.quietly(func() {
		unwanted = o.inBackground(opencode.Step{Stall: true})
		o.awaitState("working")
		o.lacode("stop", o.id)
		o.awaitState("idle")
	})
	text, reply := o.message()
	o.lacode("send", o.id, text)
	o.awaitDone(reply)
	o.check(!o.lastRequest().Mentions(unwanted), "the stopped subagent not to set its parent to work")
}

// restarts kills the watcher, the plugin's child and all of lacode on the laptop while a permission and a message wait.
func (o *opencodeAgent) restarts() {
	c := o.play(cue{act: touch, files: []string{o.name("survived")}})
	first := o.awaitPrompts(1)[0]
	text, reply := o.message()
	o.lacode("send", o.id, text)

	o.Devbox.Signal("lacode watch", syscall.SIGKILL)
	o.Devbox.Signal("lacode plugin", syscall.SIGKILL)
	// The new child's prompt may cross before its wait is stored, and until then the laptop may have the old child's.
	waitsAnew := func(got rig.Session) bool {
		return got.ID == o.id && got.State == "waiting" && got.Queued == 1 && len(got.Prompts) == 1 && got.Prompts[0] != first
	}
	o.Devbox.AwaitSession("the prompt of the new child", waitsAnew)
	o.await("the prompt of the new child", waitsAnew)

	o.Laptop.Signal("lacode", syscall.SIGKILL)
	o.Laptop.Systemctl("stop", "lacode-tunnel@devbox")
	o.await("the last that was heard", func(got rig.Session) bool { return got.Stale && got.State == "waiting" && got.Queued == 1 })
	o.Laptop.Systemctl("start", "lacode-tunnel@devbox")
	o.awaitState("waiting")
	o.grant(o.awaitPrompts(1)[0])
	o.awaitDone(reply)
	o.checkConversationEnds(text)
	o.check(o.exists(c.files[0]) && len(o.Laptop.Popups("Cut off")) == 0, "the turn to go on unharmed")
	o.Await("a new watcher", func() bool { return len(o.Devbox.PIDs("lacode watch")) > 0 })
}

// newSession goes back to the start page.
func (o *opencodeAgent) newSession() {
	o.pane.press("C-x", "n")
	o.pane.await(opencodeLogo)
}

// firstTurn takes a turn on a start page, and returns the session that it makes.
func (o *opencodeAgent) firstTurn(p *pane, title string) (rig.Session, rig.Popup) {
	o.home.Model.SetTitle(title)
	text, reply := o.message()
	o.submitAt(p, text)
	done := o.Laptop.AwaitSession("the first turn of "+title, func(got rig.Session) bool { return got.State == "done" && got.Text == reply && got.Title == title })
	return done, o.awaitPopup("Done", reply)
}

// aSecondSession leaves the first one idle, and goes on in the second.
func (o *opencodeAgent) aSecondSession() {
	o.hang()
	o.interrupt()
	o.older = o.awaitState("idle").ID
	o.newSession()
	second, _ := o.firstTurn(o.pane, "The second session")
	o.id = second.ID
	o.check(second.Pane == tmuxSession+":0" && len(o.Laptop.Sessions()) == 2, "both sessions", o.Laptop.Sessions())
}

// twoPanes starts with both on the start page, so that only a title that opencode has cut tells them apart.
func (o *opencodeAgent) twoPanes() {
	other := o.start()
	o.newSession()
	theirs, popup := o.firstTurn(other, "Find out why the nightly build fails on arm64 alone")
	o.check(theirs.Pane == tmuxSession+":1" && strings.Contains(popup.Body, "tmux "+theirs.Pane), "the second pane", theirs, popup)
	ours, popup := o.firstTurn(o.pane, "The third session")
	o.check(ours.Pane == tmuxSession+":0" && strings.Contains(popup.Body, "tmux "+ours.Pane), "the first pane", ours, popup)
	o.id = ours.ID

	o.killTerminal(other)
	o.awaitLeft(theirs.Text)
}

// aRun has the service do the work of an `opencode run`.
func (o *opencodeAgent) aRun() {
	o.home.Model.SetTitle("A run")
	text, reply := o.message()
	o.openPane(o.project, o.home.Env, "opencode", "run", text)
	popup := o.awaitPopup("Done", reply)
	o.check(!strings.Contains(popup.Body, tmuxSession+":0"), "the run not to get the terminal's pane", popup)
	o.awaitLeft(reply)
}

// aRunContinues has a second process take a turn of the session, and end. The terminal's next turn takes it back.
func (o *opencodeAgent) aRunContinues() {
	text, reply := o.message()
	o.openPane(o.project, o.home.Env, "opencode", "run", "--continue", text)
	o.await("the run's end", func(got rig.Session) bool { return got.Text == reply && !slices.Contains(got.Can, "send") })
	text, reply = o.message()
	o.submit(text)
	o.await("the terminal to take messages again", func(got rig.Session) bool { return got.Text == reply && slices.Contains(got.Can, "send") })
}

// awaitLeft waits until the session with this reply has ended, and sees that it goes once it is shown.
func (o *opencodeAgent) awaitLeft(reply string) {
	o.T.Helper()
	left := o.Laptop.AwaitSession("only the unseen result to stay", func(got rig.Session) bool {
		return got.Text == reply && got.Unseen && !slices.Contains(got.Can, "send")
	})
	o.lacode("show", left.ID)
	o.awaitGone(left.ID)
	o.await("the terminal's session to stay", func(got rig.Session) bool { return slices.Contains(got.Can, "send") })
}

// aFullQueue starts opencode again, with its history.
func (o *opencodeAgent) aFullQueue() {
	for _, s := range o.Laptop.Sessions() {
		o.lacode("show", s.ID)
	}
	o.pane = o.start()
	again, _ := o.firstTurn(o.pane, "After the crash")
	if o.home.Generation == 2 { // its new service takes up the turn that was cut off
		o.awaitState("working")
	}
	for _, s := range o.Laptop.Sessions() {
		o.check(s.ID == again.ID || s.ID == o.id && s.State == "working", "no session of the history", s)
	}
	o.id = again.ID

	o.hang()
	tooLong := o.trySend(strings.Repeat("x", 64<<10+1))
	o.check(tooLong.Status != 0 && strings.Contains(tooLong.Stderr, "64 KiB"), "a refusal that names the limit", tooLong)
	for i := range 50 {
		o.lacode("send", o.id, fmt.Sprintf("queued %02d", i))
	}
	tooMany := o.trySend("one more")
	o.check(tooMany.Status != 0 && strings.Contains(tooMany.Stderr, "50 messages"), "a refusal that names the limit", tooMany)
	o.kill()
	var lost []rig.Entry
	o.Await("the report of each message", func() bool {
		lost = o.Laptop.Log("Message not delivered")
		return len(lost) >= 50
	})
	for i, entry := range lost {
		o.check(strings.HasSuffix(entry.Body, fmt.Sprintf("queued %02d", i)), "each message back, in order", i, entry)
	}
}

package agents

import (
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/lacode-dev/lacode/tests/opencode"
	"github.com/lacode-dev/lacode/tests/rig"
)

func (p *piAgent) steps() (alive, dead []scenario) {
	step := func(name string, run func()) scenario { return scenario{name, func(*stage) { run() }} }
	own := []scenario{
		step("pi's own example of a guard", p.exampleGuard),
		step("a screen of an extension's own", p.customScreen),
		step("a subagent in a process of its own", p.subagentProcess),
		step("a reload", p.reload),
	}
	if p.isOmp {
		own = []scenario{step("a write is refused with a reason", p.refusalWithAReason)}
	}
	alive = slices.Concat([]scenario{
		step("the install adds one file", p.installAddsOneFile),
		step("a confirmation", p.confirmation),
		step("a typed answer", p.typedAnswer),
		step("two dialogs at once", p.twoDialogs),
		step("a message and a stop at an open dialog", p.messageAndStopAtADialog),
		step("a stop cannot reach the background", p.stopInTheBackground),
		step("messages of odd text", p.oddMessages),
	}, own, []scenario{
		step("a new session", p.newSession),
		step("lacode is frozen, deleted, or on a full disk", p.faultsInTheTerminal),
	})
	return alive, []scenario{
		step("interfaces are missing", p.missingInterfaces),
		step("its folder is moved", p.movedFolder),
		step("headless runs", p.headlessRuns),
		step("headless runs with lacode off or broken", p.headlessWithoutLacode),
		step("an uninstall", p.uninstall),
	}
}

func (p *piAgent) installAddsOneFile() {
	left := maps.Clone(p.afterInstall)
	delete(left, "extensions")
	delete(left, "extensions/lacode.js")
	p.check(p.afterInstall["extensions/lacode.js"] != "" && maps.Equal(left, p.beforeInstall), "only the extension to be new", p.beforeInstall, p.afterInstall)
	said := p.Devbox.Try("lacode", "doctor").Stdout
	p.check(strings.Contains(said, "it is set up in "+p.folder) && !strings.Contains(said, "loaded the extension") && !strings.Contains(said, "this "+p.driver.program),
		"doctor to find the extension, and no fault in it", said)
}

// calling is a prompt on which the model makes one call, and then replies with its result.
func (p *piAgent) calling(tool string, args map[string]any) (prompt, reply string) {
	reply = p.name("reply")
	return p.model.Cue(piTool(tool, args), opencode.Step{Text: reply, Echo: true}), reply
}

// submitGuarded starts a turn, and waits for the guard's dialog about the command that makes a file.
func (p *piAgent) submitGuarded() (file, reply string) {
	file = p.name("guarded")
	prompt, reply := p.calling("bash", map[string]any{"command": "mkdir " + file})
	p.submit(prompt)
	p.pane.await(piGuardAsks)
	return file, reply
}

func (p *piAgent) confirmation() {
	file, reply := p.submitGuarded()
	p.awaitPopup("Permission", "mkdir "+file)
	p.lacode("answer", p.awaitPrompts(1)[0], "no")
	done, _ := p.awaitDone(reply)
	p.pane.awaitGone(piGuardAsks)
	p.check(strings.Contains(done.Text, "Refused") && !p.exists(file), "the guard to block the command", done)

	file, reply = p.submitGuarded()
	popup := p.awaitPopup("Permission", "mkdir "+file)
	p.check(slices.Equal(popup.Buttons, []string{"Yes", "No"}) && p.pane.shows(piGuardAsks), "the choice on both sides", popup)
	p.Laptop.Press(popup, "Yes")
	p.awaitDone(reply)
	p.pane.awaitGone(piGuardAsks)
	p.check(p.exists(file), "the command to have run")
}

func (p *piAgent) typedAnswer() {
	prompt, reply := p.calling("type_in", map[string]any{"text": "Which port?"})
	p.submit(prompt)
	p.awaitPopup("Question", "Which port?")
	p.lacode("answer", p.awaitPrompts(1)[0], "8080, or 日本語")
	p.awaitDone(reply + "; tool said: 8080, or 日本語")
}

// twoDialogs answers the one that the other covers, which must leave that one on the screen.
func (p *piAgent) twoDialogs() {
	texts, reply := []string{p.name("Which one"), p.name("Which one")}, p.name("reply")
	choose := func(text string) opencode.Tool {
		return opencode.Tool{Name: "choose", Args: map[string]any{"text": text}}
	}
	p.submit(p.model.Cue(opencode.Call(choose(texts[0]), choose(texts[1])), opencode.Step{Text: reply}))
	p.awaitPrompts(2)
	shown, covered := texts[1], texts[0] // pi stacks them, and omp queues them
	if p.isOmp {
		shown, covered = covered, shown
	}
	p.Laptop.Press(p.awaitPopup("Question", covered), "SQLite")
	p.awaitPrompts(1)
	p.pane.await(shown)
	p.pane.await("Postgres")
	p.pane.press("Enter")
	p.awaitDone(reply)
	p.check(slices.ContainsFunc(p.model.Requests(), func(r opencode.Request) bool {
		return r.Mentions(covered+" SQLite") && r.Mentions(shown+" Postgres")
	}), "each to get its own answer")
}

func (p *piAgent) messageAndStopAtADialog() {
	file, _ := p.submitGuarded()
	popup, reply := p.awaitPopup("Permission", "mkdir "+file), p.name("reply")
	p.awaitPrompts(1)
	p.lacode("send", p.id, "y\n"+p.prompt(cue{act: finish, reply: reply}))
	waiting := p.await("the queued message", func(got rig.Session) bool { return got.Queued == 1 })
	p.check(waiting.State == "waiting" && p.pane.shows(piGuardAsks), "the dialog to stay", waiting)
	p.lacode("stop", p.id)
	p.Laptop.AwaitClosed(popup)
	p.awaitDone(reply)
	p.pane.awaitGone(piGuardAsks)
	p.check(!p.exists(file), "nothing to be approved")
}

func (p *piAgent) stopInTheBackground() {
	c, interim := cue{act: background, gate: p.name("gate"), reply: p.name("reply")}, p.name("interim")
	p.submit(p.model.Cue(p.delegating(c.gate), opencode.Step{Text: interim}, opencode.Step{Text: c.reply}))
	p.pane.await(interim)
	p.pane.awaitGone("Working")
	stop := p.Laptop.Try("lacode", "stop", p.id)
	p.check(stop.Status != 0 && strings.Contains(stop.Stderr, "only its subagents are at work"), "the stop to say what it cannot do", stop)
	p.release(c.gate)
	p.awaitDone(c.reply)
}

func (p *piAgent) oddMessages() {
	for _, odd := range []string{"/compact", "!touch pwned", "a \"b\" $(touch pwned) `d` \\n\n\n\t- 日本語 🙂\n<b>&amp; $ARGUMENTS"} {
		reply := p.name("reply")
		text := odd + " " + p.prompt(cue{act: finish, reply: reply})
		p.lacode("send", p.id, text)
		p.awaitDone(reply)
		p.check(p.wasHeard(text) && !p.exists("pwned"), "text to stay text", p.heard())
	}
}

func (p *piAgent) exampleGuard() {
	folder := p.name("doomed")
	p.Devbox.Run("mkdir", "shop/"+folder)
	prompt, reply := p.calling("bash", map[string]any{"command": "rm -r " + folder})
	p.submit(prompt)
	p.Laptop.Press(p.awaitPopup("Permission", "rm -r "+folder), "Yes")
	p.awaitDone(reply)
	p.check(!p.exists(folder), "the command to have run")
}

func (p *piAgent) customScreen() {
	prompt, reply := p.calling("question", map[string]any{"question": "Which cache?", "options": []map[string]string{{"label": "Redis"}}})
	p.submit(prompt)
	popup := p.awaitPopup("Question", "A screen in the terminal")
	p.check(len(popup.Buttons) == 0, "a plain notice", popup)
	p.awaitState("waiting")
	p.pane.await("Type something.")
	p.pane.press("Enter")
	p.awaitDone(reply)
}

func (p *piAgent) subagentProcess() {
	report := p.name("report")
	prompt, reply := p.calling("subagent", map[string]any{"agent": "helper", "task": p.model.Cue(opencode.Step{Text: report})})
	p.submit(prompt)
	p.awaitDone(reply + "; tool said: " + report)
	p.check(len(p.Laptop.Popups(report)) == 1 && len(p.Laptop.Sessions()) == 1, "one finish and one session", p.Laptop.Popups(report), p.Laptop.Sessions())
}

func (p *piAgent) reload() {
	before := p.Devbox.PIDs("lacode plugin")
	p.submit("/reload")
	p.pane.await("Reloaded")
	p.Await("one new child", func() bool {
		now := p.Devbox.PIDs("lacode plugin")
		return len(now) == 1 && !slices.Contains(before, now[0])
	})
	c := p.play(cue{act: touch, files: []string{p.name("reloaded")}})
	p.grant(p.awaitPrompts(1)[0])
	p.awaitDone(c.reply)
}

func (p *piAgent) refusalWithAReason() {
	file := p.name("unwritten")
	prompt, _ := p.calling("write", map[string]any{"path": file, "content": "a secret"})
	p.submit(prompt)
	p.awaitPopup("Permission", "write: "+file)
	shown := p.lacode("show", p.awaitPrompts(1)[0])
	p.check(strings.Contains(shown, "a secret"), "the content to be shown", shown)
	p.lacode("answer", p.awaitPrompts(1)[0], "reject", "--reason", "use the wiki")
	p.Await("the model to get the reason", func() bool { return p.wasHeard("use the wiki") })
	p.awaitState("done")
	p.check(!p.exists(file), "the file not to be written")
}

func (p *piAgent) newSession() {
	p.lacode("show", p.id)
	p.submit("/new")
	p.Await("only the new session", func() bool {
		sessions := p.Laptop.Sessions()
		if len(sessions) != 1 || sessions[0].ID == p.id || !slices.Contains(sessions[0].Can, "send") {
			return false
		}
		p.id = sessions[0].ID
		return true
	})
	c := cue{act: touch, files: []string{p.name("fresh")}, reply: p.name("reply")}
	p.lacode("send", p.id, p.prompt(c))
	p.grant(p.awaitPrompts(1)[0])
	p.awaitDone(c.reply)
}

// replaceLacode takes the host's lacode away, and leaves a script in its place unless that is empty.
func (p *piAgent) replaceLacode(script string) (mend func()) {
	const binary = ".local/bin/lacode"
	p.Devbox.Run("mv", binary, "lacode.away")
	if script != "" {
		p.Devbox.Write(binary, "#!/bin/sh\n"+script)
		p.Devbox.Run("chmod", "+x", binary)
	}
	return func() { p.Devbox.Run("mv", "lacode.away", binary) }
}

// fillDisk covers lacode's state on the host with a file system that has no room.
func (p *piAgent) fillDisk() (mend func()) {
	state := p.Devbox.Path(".local/state/lacode")
	mend = p.Devbox.MountDisk(".local/state/lacode", "4k")
	filling := p.Devbox.Try("sh", "-c", `cat /dev/zero >"$0/filler"`, state)
	p.check(strings.Contains(filling.Stderr, "No space"), "a full disk", filling)
	return mend
}

// turnByKeyboard takes a turn with a dialog, and looks only at the terminal.
func (p *piAgent) turnByKeyboard() {
	c := p.play(cue{act: touch, files: []string{p.name("alone")}})
	p.allow(c.files[0])
	p.pane.await(c.reply)
	p.check(p.exists(c.files[0]), "the command to have run")
}

func (p *piAgent) faultsInTheTerminal() {
	mend := p.fillDisk()
	p.turnByKeyboard()
	mend()

	p.Devbox.Signal("lacode plugin", syscall.SIGSTOP)
	mend = p.replaceLacode("")
	p.turnByKeyboard()
	p.Await("the extension to end its frozen child", func() bool { return len(p.Devbox.PIDs("lacode plugin")) == 0 })
	p.turnByKeyboard()
	mend()

	p.Await("a new child", func() bool { return len(p.Devbox.PIDs("lacode plugin")) == 1 })
	p.awaitDone(p.play(cue{act: finish}).reply)
}

func (p *piAgent) startHeadless(prompt string) *rig.Process {
	cmd := p.Devbox.With(p.env...).Command("env", p.driver.program, "-p", prompt)
	cmd.Dir = p.project
	return p.Devbox.StartCommand(cmd)
}

// headlessRuns has the guard ask in the first, where nobody could answer. The last ends by Ctrl-C.
func (p *piAgent) headlessRuns() {
	file := p.name("headless")
	prompt, reply := p.calling("bash", map[string]any{"command": "mkdir " + file})
	run := p.startHeadless(prompt).Result()
	p.check(run.Status == 0 && strings.Contains(run.Stdout, reply) && !p.exists(file), "the run to end by itself", run)
	p.awaitPopup("Done", reply)
	p.check(len(p.Laptop.Popups("mkdir "+file)) == 0, "no prompt", p.Laptop.Popups(file))

	cause := p.name("cause")
	run = p.startHeadless(p.prompt(cue{act: fail, reply: cause})).Result()
	p.check(run.Status == 1, "the run to fail", run)
	p.awaitPopup("Failed", cause)

	p.quietly(func() {
		hanging := p.startHeadless(p.prompt(cue{act: hang}))
		p.id = p.Laptop.AwaitSession("the run", func(got rig.Session) bool { return got.State == "working" && slices.Equal(got.Can, []string{"stop"}) }).ID
		p.Must(hanging.Signal(syscall.SIGINT))
		hanging.Result()
		p.awaitTheEnd()
	})
}

// missingInterfaces loads lacode.js through pi-changed.js, and ends with a quit.
func (p *piAgent) missingInterfaces() {
	p.pane = p.startWith("--no-extensions", "-e", piTestdata+"/pi-changed.js", "-e", piTestdata+"/pi-dialogs.js")
	found := p.Laptop.AwaitSession("the new session", func(got rig.Session) bool { return got.State == "idle" })
	p.id = found.ID
	c := p.play(cue{act: touch, files: []string{p.name("announced")}})
	waiting := p.awaitState("waiting")
	p.check(len(waiting.Prompts) == 0 && slices.Equal(waiting.Can, []string{"jump"}), "neither an answer, a message nor a stop", waiting)
	p.awaitPopup("Question", map[bool]string{false: piGuardAsks, true: "Allow the tool bash?"}[p.isOmp])
	p.allow(c.files[0])
	p.awaitDone(c.reply)
	said := p.Laptop.Try("lacode", "doctor").Stdout
	for _, finding := range []string{"`lacode send` is off", "`lacode stop` is off", "only announced"} {
		p.check(strings.Contains(said, finding), "doctor to say "+finding, said)
	}

	p.lacode("show", p.id)
	p.quietly(func() {
		p.pane.press("C-d")
		p.Await("the agent to quit", func() bool { return p.pane.format("#{pane_dead}") == "1" })
		p.awaitTheEnd()
	})
}

func (p *piAgent) awaitTheEnd() {
	p.Await("the child and the session to go", func() bool {
		return len(p.Devbox.PIDs("lacode plugin")) == 0 && !slices.ContainsFunc(p.Laptop.Sessions(), func(got rig.Session) bool { return got.ID == p.id })
	})
}

// movedFolder sets the variable in the user's shell alone. The steps after it run from the new folder.
func (p *piAgent) movedFolder() {
	moved := p.Devbox.Path("moved agent")
	p.Devbox.Sh(`mkdir "$2"; find "$1" -maxdepth 1 \( -name '*.json' -o -name '*.yml' \) -exec cp -t "$2" {} +
		echo "export PI_CODING_AGENT_DIR='$2'" | tee -a .profile >>.bashrc`, p.folder, moved)
	said := p.Laptop.Try("lacode", "doctor").Stdout
	p.check(strings.Contains(said, "reads its config from "+moved), "doctor to notice", said)
	p.Install()
	_, err := os.Stat(p.folder + "/extensions/lacode.js")
	p.check(os.IsNotExist(err), "the extension to leave the old folder", err)
	p.folder, p.env = moved, append(p.env, "PI_CODING_AGENT_DIR="+moved)
}

func (p *piAgent) headlessWithoutLacode() {
	const settings = ".config/lacode/config.json"
	for _, fault := range []struct {
		name  string
		begin func() (mend func())
	}{
		{"off", func() func() {
			before := p.Devbox.Read(settings)
			p.Devbox.Write(settings, `{"enabled": false}`)
			return func() { p.Devbox.Write(settings, before) }
		}},
		{"deleted", func() func() { return p.replaceLacode("") }},
		{"frozen", func() func() { return p.replaceLacode("exec sleep 1000") }},
		{"on a full disk", p.fillDisk},
	} {
		reply := p.name("reply")
		p.quietly(func() {
			mend := fault.begin()
			run := p.startHeadless(p.prompt(cue{act: finish, reply: reply})).Result()
			p.check(run.Status == 0 && run.Stdout == reply+"\n" && !strings.Contains(run.Stderr, "lacode"), "only the reply with lacode "+fault.name, run)
			p.Await("the child to end", func() bool { return len(p.Devbox.PIDs("lacode plugin")) == 0 })
			mend()
		})
		p.check(!slices.ContainsFunc(p.Devbox.Sessions(), func(got rig.Session) bool { return got.Text == reply }), "no session with lacode "+fault.name)
	}
}

func (p *piAgent) uninstall() {
	p.lacode("uninstall", "--remote", "devbox")
	_, err := os.Stat(p.folder + "/extensions")
	p.check(os.IsNotExist(err), "the extension and its folder to go", err)
}

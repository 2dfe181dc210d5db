package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/tests/opencode"
	"github.com/lacode-dev/lacode/tests/rig"
)

// The guide's examples use these ids.
const guideSession, guidePrompt = "k3xq7w2m", "liduslfw"

// guideShare makes the real opencode visible in a rig that follows the guide.
func guideShare(t *testing.T) map[string]string {
	if rig.Inside() {
		return nil
	}
	return map[string]string{"opencode": filepath.Dir(opencode.Generation(1).Binary(t))}
}

func TestTheGuideWorksAfterAGoInstallFromAClone(t *testing.T) {
	rig.Need(t)
	if !rig.Inside() {
		goInstallFromClone(t, "gobin-plain", "")
	}
	rig.Run(t, rig.Options{Release: true, Share: guideShare(t)}, func(r *rig.Rig) {
		r.Laptop.Sh(`mkdir -p go/bin; cp "$1" go/bin/`, filepath.Dir(rig.Binary)+"/gobin-plain/lacode")
		followGuide(r, r.Laptop.With("PATH="+r.Laptop.Path("go/bin")+":/usr/bin:/bin"))
	})
}

// followGuide types each command of docs/guide.md as the reader, in the laptop's home, and checks the output that the guide shows.
// It plays the reader's part at the agent with a real opencode.
func followGuide(r *rig.Rig, reader *rig.User) {
	guide, err := os.ReadFile(rig.Checkout + "/docs/guide.md")
	r.Must(err)
	home := opencode.OnDevbox(r, 1, map[string]any{"permission": map[string]any{"bash": "ask"}})
	ids := strings.NewReplacer()
	var session *opencode.Session
	// before holds what the guide tells the reader to do, or to wait for, before a command.
	before := map[string]func(){
		"lacode ls": func() {
			r.Laptop.AwaitPopup("Hello")
			pane := r.Devbox.Run("tmux", "-S", r.Devbox.Path("tmux"), "new-session", "-dP", "-s", "work", "-F", "TMUX=#{socket_path},0,0 TMUX_PANE=#{pane_id}", "cat")
			home.Env = append(home.Env, strings.Fields(pane)...)
			session = home.ServeOnDevbox(r).Session(r.T, r.Devbox.Path("shop"), "Clean up").Prompt(opencode.Call(home.Shell("make clean")))
			r.Laptop.AwaitPopup("make clean")
			waiting := r.Laptop.AwaitPrompt("Clean up")
			ids = strings.NewReplacer(guideSession, waiting.ID, guidePrompt, waiting.Prompts[0])
		},
		"lacode doctor": func() {
			r.Await("the model to get the message", func() bool {
				return slices.ContainsFunc(home.Model.Requests(), func(request opencode.Request) bool { return request.Newest("user") == "Now run the tests" })
			})
			session.Wait()
		},
	}
	age, typed := regexp.MustCompile(`\b\d+s\b`), 0
	plain := func(text string) string { return strings.Join(strings.Fields(age.ReplaceAllString(text, "")), " ") }
	for _, block := range regexp.MustCompile("(?s)```console\n(.*?)```").FindAllStringSubmatch(string(guide), -1) {
		var printed string
		for line := range strings.Lines(block[1]) {
			command, isCommand := strings.CutPrefix(strings.TrimSpace(line), "$ ")
			if !isCommand {
				contains(r, plain(printed), plain(ids.Replace(line)))
				continue
			}
			if prepare := before[command]; prepare != nil {
				prepare()
				delete(before, command)
			}
			printed = reader.Sh(ids.Replace(command))
			typed++
			if strings.HasPrefix(command, "lacode answer") {
				r.Laptop.AwaitSteerable("Clean up", "done")
			}
		}
	}
	equal(r, "the guide has all of its steps", len(before) == 0 && typed >= 10, true)
	equal(r, "lacode is still on the host", r.Devbox.Try("test", "-e", ".local/bin/lacode").Status == 0, false)
}

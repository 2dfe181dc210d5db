package codex

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/lacode-dev/lacode/internal/adapter"
	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/plugin/internal/codex/daemon"
)

const (
	// Codex reads hooksFile, which is the user's. It does not read offeredFile, from which the user copies.
	hooksFile, offeredFile = "hooks.json", "lacode/hooks.json"
	// hookCall marks lacode's hooks among the user's.
	hookCall = "hook " + name
	// hookTimeout is in seconds, and is the most that Codex allows at a session's end.
	hookTimeout  = 3
	questionTool = "request_user_input"
	maxSettings  = 4 << 20
)

// files returns the hooks in a file that Codex does not read, for the user to
// copy. Putting them in place would greet the user with "Hooks need review".
//
// Codex's trust covers a hook's whole definition, so a change here makes users review them again.
func files(site adapter.Site) []adapter.File {
	// The shell makes it exit 0 and take its input, also when lacode is missing or is too old to know the command.
	command := fmt.Sprintf(`/bin/sh -c '"$0" %s >/dev/null 2>&1 || cat >/dev/null' %s`, hookCall, shellWord(site.Binary))
	handlers := []params{{"type": "command", "command": command, "timeout": hookTimeout}}
	hooks := params{"PreToolUse": []params{{"matcher": ".*" + questionTool + "$", "hooks": handlers}}}
	for _, event := range []string{"SessionStart", "UserPromptSubmit", "PermissionRequest", "PostToolUse", "SubagentStop", "Stop", "Interrupt", "SessionEnd"} {
		hooks[event] = []params{{"hooks": handlers}}
	}
	var content bytes.Buffer
	encoder := json.NewEncoder(&content)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(params{"hooks": hooks}) // texts and numbers always encode
	return []adapter.File{{Path: offeredFile, Content: content.Bytes()}}
}

func shellWord(text string) string {
	if !strings.ContainsFunc(text, needsQuotes) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func advice(site adapter.Site) []string {
	home := daemon.Home(site.ConfigDir)
	if hooksAreOn(home) {
		return nil
	}
	return []string{"Codex needs no restart. To hear of `codex exec` too, " + howToTurnHooksOn(home)}
}

const howToTrust = "start `codex` and trust the hooks when it asks"

func howToTurnHooksOn(home daemon.Home) string {
	offered, own := shellWord(home.Path(offeredFile)), shellWord(home.Path(hooksFile))
	if _, err := os.Lstat(home.Path(hooksFile)); err == nil {
		return fmt.Sprintf("add the hooks in %s after your own in %s, then %s", offered, own, howToTrust)
	}
	return fmt.Sprintf("run `cp -n %s %s`, then %s", offered, own, howToTrust)
}

func hooksAreOn(home daemon.Home) bool {
	hooks, _ := disk.Read(home.Path(hooksFile), maxSettings)
	return bytes.Contains(hooks, []byte(hookCall))
}

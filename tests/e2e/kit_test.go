package e2e

import (
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/tests/rig"
)

// TestKitsCrossTheLink has two hosts, of which the first has a tunnel key. tests/agents shows that the agents read the files.
func TestKitsCrossTheLink(t *testing.T) {
	rig.Run(t, rig.Options{Remotes: []string{"web"}, Release: true}, func(r *rig.Rig) {
		const kit = ".config/lacode/kits/mine/"
		web := r.User("web")
		kits := func(args ...string) string { return r.Laptop.Run(append([]string{"lacode", "kit"}, args...)...) }
		r.Devbox.Sh(agentFolders + "; mkdir shop; printf 'Mine, with no line end' >.codex/AGENTS.md")
		web.Write(".claude/commands/deploy.md", "Deploy the site.\n")
		r.Laptop.Write(kit+"rules/tone.md", "Be brief.\n")
		r.Laptop.Write(kit+"skills/lint/SKILL.md", "Run lint.sh.\n")
		r.Laptop.Write(kit+"skills/lint/lint.sh", "#!/bin/sh\n")
		r.Laptop.Sh("chmod +x " + kit + "skills/lint/lint.sh; mkdir .claude")
		untouched := r.Devbox.Snapshot()
		r.Install("--tunnel-key")
		r.Laptop.Run("lacode", "install", "--remote", "webbox")

		r.Step("a dry run shows a diff and writes nothing", func() {
			before := r.Devbox.Snapshot(".local")
			contains(r, kits("on", "mine", "--remote", "devbox", "--dry-run"), "+++ ~/.codex/AGENTS.md", "+Be brief.", "nothing was changed")
			equal(r, "the host's files", r.Devbox.Snapshot(".local"), before)
		})
		r.Step("on, everywhere", func() {
			contains(r, kits("on", "mine", "--all"), "mine on this machine", "mine on devbox", "mine on webbox")
			contains(r, kits("on", "mine", "--remote", "devbox", "--project=shop"), "mine on devbox in ~/shop")
			r.Devbox.Run(r.Devbox.Path(".pi/agent/skills/lint/lint.sh"))
			equal(r, "the rule", []string{web.Read(".claude/rules/tone.md"), r.Laptop.Read(".claude/rules/tone.md"), r.Devbox.Read("shop/.claude/rules/tone.md")},
				[]string{"Be brief.\n", "Be brief.\n", "Be brief.\n"})
		})
		r.Step("only what has changed crosses", func() {
			contents := func(args ...string) int { return strings.Count(sentBy(r, args...), `"content"`) }
			equal(r, "the files sent for an unchanged kit", contents("lacode", "kit", "on", "mine", "--remote", "webbox"), 0)
			r.Laptop.Write(kit+"rules/tone.md", "Be kind.\n")
			equal(r, "the files sent for a status", contents("lacode", "kit", "status", "--remote", "webbox"), 0)
			equal(r, "the files sent after one change", contents("lacode", "kit", "on", "mine", "--remote", "webbox"), 1)
			equal(r, "the rule", web.Read(".claude/rules/tone.md"), "Be kind.\n")
			contains(r, kits("status"), "mine on devbox\n  opencode  1 outdated, 1 current", "mine on webbox\n  claude    2 current")
		})
		r.Step("import from a host", func() {
			contains(r, kits("import", "site", "--remote", "webbox"), "with 1 command.")
			equal(r, "the command", r.Laptop.Read(".config/lacode/kits/site/commands/deploy.md"), "Deploy the site.\n")
		})
		r.Step("a host that fails stops no other", func() {
			web.Run("mv", ".local/bin/lacode", "aside")
			failed := r.Laptop.Try("lacode", "kit", "on", "site", "--all")
			web.Run("mv", "aside", ".local/bin/lacode")
			failsWith(r, failed, "webbox: lacode does not start there", "run `lacode install --remote webbox`")
			equal(r, "the other host's command", r.Devbox.Read(".pi/agent/prompts/deploy.md"), "Deploy the site.\n")
		})
		r.Step("an uninstall takes the kits back", func() {
			contains(r, r.Laptop.Run("lacode", "uninstall", "--remote", "devbox"), "the kit mine is off")
			equal(r, "the host's files", r.Devbox.Snapshot(), untouched)
		})
	})
}

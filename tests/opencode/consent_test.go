package opencode

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/paths"
	"github.com/lacode-dev/lacode/internal/running"
	"github.com/lacode-dev/lacode/tests/rig"
)

// freeRequests counts the requests with tools that went to any model but the user's own.
func freeRequests(m *Model) int {
	return len(slices.DeleteFunc(m.Requests(), func(r Request) bool { return r.Provider == "paid" || len(r.Tools) == 0 }))
}

// The host sets XDG_CONFIG_HOME for interactive shells alone, and ~/.config/opencode is a link into it.
func TestConsentHoldsInAnyEnvironmentAndAnUninstallIsFinal(t *testing.T) {
	Each(t, func(t *testing.T, g Generation) {
		inRig(t, g, rig.Options{}, func(r *rig.Rig, remote *remoteHome) {
			host := r.Devbox
			host.Sh(`mkdir dotfiles; mv .config/opencode dotfiles/; ln -s ../dotfiles/opencode .config/opencode`)
			host.Write(".bashrc", "case $- in *i*) export XDG_CONFIG_HOME=~/dotfiles;; esac\n")
			host.Write("dotfiles/lacode/pool.json", `{"slots": ["freeb/m"]}`)
			host.Write("dotfiles/opencode/agents/explore-fast.md", "---\nmode: subagent\ndescription: Looks around\n---\nLook around.\n")
			remote.Env = append(remote.Env, "XDG_CONFIG_HOME="+host.Path("dotfiles"))
			shop := host.Path("shop")
			explores := func(server *Server, model string) {
				t.Helper()
				reply := server.Session(t, shop, "Explore").Prompt(Call(g.Subagent("explore-fast"))).Wait().Reply()
				if !strings.Contains(strings.TrimPrefix(reply, "done by paid/big"), "done by "+model) {
					t.Fatalf("want a subagent on %s, got %q", model, reply)
				}
			}

			r.Install("--notify-only")
			server := remote.start()
			explores(server, "paid/big")
			r.Laptop.AwaitPopup("Done: Explore")
			if count := freeRequests(remote.Model); count != 0 {
				t.Fatalf("the pool's providers got %d requests", count)
			}
			server.Stop()

			contains(t, r.Install("--yes"), "freeb")
			server = remote.start()
			explores(server, "freeb/m")

			// The uninstall meets a subagent on a slot, and an open prompt.
			before := freeRequests(remote.Model)
			pooled := server.Session(t, shop, "Pooled").Prompt(Call(g.Subagent("explore-fast", Step{Hang: true})))
			asking := server.Session(t, shop, "Asking").Prompt(Call(g.Shell("touch asked")))
			r.Laptop.AwaitPopup("touch asked")
			r.Await("the subagent's request", func() bool { return freeRequests(remote.Model) > before })
			contains(t, r.Laptop.Run("lacode", "uninstall", "--remote", "devbox"), "still has the plugin loaded; restart it")
			pooled.Wait()
			asking.Abort().Wait()
			explores(server, "paid/big")
			server.Stop()
			r.Await("the plugin to end", func() bool { return len(host.PIDs("lacode plugin")) == 0 })
			const usersOwn = "dotfiles/lacode\ndotfiles/lacode/pool.json\n"
			if left := host.Sh("find .local .config dotfiles -path '*lacode*'"); left != usersOwn {
				t.Errorf("the host has:\n%s", left)
			}
			if count := freeRequests(remote.Model); count != before+1 {
				t.Errorf("the pool's providers got %d requests after the uninstall", count-before-1)
			}
		})
	})
}

func TestAnUninstallOnTheLaptopUnderARunningOpencodeLeavesOnlyTheLog(t *testing.T) {
	inRig(t, 2, rig.Options{}, func(r *rig.Rig, remote *remoteHome) {
		laptop, h := r.Laptop, remote.Home
		laptop.Write(".config/opencode/opencode.json", r.Devbox.Read(".config/opencode/opencode.json"))
		laptop.Run("git", "init", "-q", "shop")
		laptop.Run(rig.Binary, "install", "--notify-only")
		h.Dir, h.Env = laptop.Home, slices.Concat(h.Env, laptop.Env, []string{"TMPDIR=" + laptop.Home})
		server := h.serve(t, laptop.Command("/run/rig/share/opencode/opencode"))
		session := server.Session(t, laptop.Path("shop"), "Asking").Prompt(Call(h.Shell("touch asked")))
		popup := laptop.AwaitPopup("touch asked")

		laptop.Run("lacode", "uninstall")
		laptop.AwaitClosed(popup)
		session.Abort().Wait().Prompt().Wait()
		server.Stop()
		r.Await("lacode's processes to end", func() bool { return len(laptop.PIDs("bin/lacode")) == 0 })
		if left := laptop.Sh("ls -A .local/state/lacode"); left != "inbox\n" {
			t.Errorf("the state folder holds:\n%s", laptop.Sh("find .local/state/lacode"))
		}
	})
}

func TestAnAgentCannotGrantAPermissionFromItsOwnShell(t *testing.T) {
	Each(t, func(t *testing.T, g Generation) {
		server := Start(t, g, Options{Config: object{"permission": object{"edit": "ask"}}})
		project := server.Project(t, "project")
		target := filepath.Join(project, "granted")
		asking := server.Session(t, project, "Asking").Prompt(Call(g.Write(target, "x")))
		var id string
		Eventually(t, "the permission is asked", func() bool {
			for _, n := range server.Notices(t) {
				if n.Kind == "permission" {
					id = n.ID
				}
			}
			return id != ""
		})

		loaded, _, err := running.LastLoad(paths.Paths{Home: server.Dir}, "opencode")
		if loaded.PID != server.Process.Pid || loaded.Generation != int(g) || !strings.HasSuffix(loaded.File, "opencode/plugins/lacode.js") {
			t.Errorf("opencode is process %d, and the record has %+v, %v", server.Process.Pid, loaded, err)
		}
		const refusal = "an agent may not grant a permission"
		grant := server.Lacode + " answer " + id + " once"
		for _, command := range []string{grant, "sh -c 'env -i HOME=" + server.Dir + " " + grant + "; true'"} {
			results := server.Session(t, project, "Granting").Prompt(Call(g.Shell(command))).Wait().ToolResults()
			contains(t, results[0].Output, refusal)
			if _, err := os.Stat(target); err == nil || !asking.Busy() {
				t.Fatalf("%s granted it: %+v", command, results)
			}
		}
		// In opencode 2 this only talks to a background service, which runs the tool.
		said, err := server.Run(t, project, Script(Call(g.Shell(grant))))
		must(t, err)
		contains(t, said, refusal)

		server.Exec(t, project, "sh", "-c", grant)
		asking.Wait()
		if _, err := os.Stat(target); err != nil {
			t.Errorf("the user's own answer did not grant it: %v", err)
		}
	})
}

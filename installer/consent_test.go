package installer

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/consent"
	"github.com/lacode-dev/lacode/internal/edits"
	"github.com/lacode-dev/lacode/plugin"
)

const bothTrue = `{"pool":true,"context_map":true}`

func (s scratchHome) poolIs(when string, on bool) {
	s.t.Helper()
	if state := consent.Status(s.home().paths); state.Pool != on || state.ContextMap != on {
		s.t.Errorf("%s: %+v", when, state)
	}
}

// agreedUnderFirstRelease is a home with a yes that was given to 0.1.0.
func agreedUnderFirstRelease(t *testing.T) scratchHome {
	s := newScratchHome(t)
	s.write(settingsFile, bothTrue)
	s.write(pluginFile, "old")
	s.write(recordFile, fmt.Sprintf(`{"format":1,"edits":[{"owner":"machine","kind":"file","path":%q,"sum":"%x"}],"created":null}`+"\n",
		s.path(pluginFile), sha256.Sum256([]byte("old"))))
	return s
}

func TestCopiedDotfilesAreNoConsent(t *testing.T) {
	s := newScratchHome(t)
	s.write(pluginFile, string(plugin.Shim("/elsewhere/lacode")))
	s.write(settingsFile, bothTrue)
	s.run(func(*home) { s.poolIs("with the plugin on record", false) })
	s.install(machineRequest{})
	s.poolIs("after the install", false)
}

func TestABlockedUninstallLeavesNoConsent(t *testing.T) {
	refused := newScratchHome(t)
	refused.write(settingsFile, bothTrue)
	refused.write(".config/opencode/opencode.json", "{}")
	refused.install(machineRequest{choice: answered(false)})
	for name, s := range map[string]scratchHome{"a no": refused, "0.1.0": agreedUnderFirstRelease(t)} {
		// Unlike a mode, a folder that is a loop of links stops root too.
		folder := s.path(".config/opencode/plugins")
		s.must(errors.Join(os.Rename(folder, folder+".away"), os.Symlink("plugins", folder)))
		if s.uninstall() == nil {
			t.Fatalf("%s: the uninstall was not blocked", name)
		}
		s.poolIs(name+", after the uninstall", false)
		s.must(errors.Join(os.Remove(folder), os.Rename(folder+".away", folder)))
		s.install(machineRequest{})
		s.poolIs(name+", after the next install", false)
	}
}

func TestAYesToTheFirstReleaseOutlastsAllButAFinishedChange(t *testing.T) {
	s := agreedUnderFirstRelease(t)
	before := s.read(recordFile)
	s.run(func(h *home) {
		s.converge(h, machineRequest{choice: answered(false)})
		s.poolIs("with a no in place", false)
		s.must(h.rollBack(t.Context(), nil))
	})
	s.poolIs("after a rollback", true)
	if after := s.read(recordFile); strings.Contains(after, "stamped") {
		t.Errorf("the record was %s and is %s", before, after)
	}

	s.run(func(h *home) {
		stopped, stop := context.WithCancel(t.Context())
		stop()
		if _, err := h.converge(stopped, dropping(ownerMachine)); err == nil {
			t.Error("the change was not stopped")
		}
	})
	s.poolIs("after a change that was cut short", true)

	s.run(func(h *home) {
		_, err := h.converge(t.Context(), changes{goals: []edits.Goal{{Owner: ownerHost + "a", Wants: []edits.Want{file(s.path("link"), "", []byte("a"))}}}})
		s.must(err)
	})
	s.poolIs("after a change to a link", true)
	s.install(machineRequest{})
	s.poolIs("after the upgrade", true)
}

// poolOf is a pool.json with one slot for each provider.
func poolOf(providers ...string) []byte {
	return []byte(`{"slots":["` + strings.Join(providers, `/m","`) + `/m"]}`)
}

func TestAYesDoesNotCoverTheModelsOfAHostsSettings(t *testing.T) {
	s := newScratchHome(t)
	s.write(settingsFile, `{"models":`+string(poolOf("other"))+`}`)
	asked := answered(true)
	asked.Asked, asked.Told = true, []string{"private"}
	warnings := s.install(machineRequest{choice: asked, pool: poolOf("private")})
	if len(warnings) != 1 || !strings.Contains(warnings[0], "other, which the question did not name") {
		t.Errorf("got %q", warnings)
	}
	s.poolIs("after the question", false)
	s.install(machineRequest{choice: answered(true), pool: poolOf("private")})
	s.poolIs("after --yes", true)
}

func TestACopyOfAPoolAddsProvidersOnlyWithAYes(t *testing.T) {
	s := newScratchHome(t)
	for _, step := range []struct {
		name       string
		choice     choice
		pool, want []string
		warning    string
	}{
		{"a first copy, with no answer", choice{}, []string{"a"}, []string{"a"}, ""},
		{"a yes", answered(true), []string{"a", "b"}, []string{"a", "b"}, ""},
		{"another provider", choice{}, []string{"a", "c"}, []string{"a", "b"}, "to c; to agree to that, install again with --yes"},
		{"fewer", choice{}, []string{"b"}, []string{"b"}, ""},
		{"one that is on record", choice{}, []string{"a"}, []string{"a"}, ""},
		{"another, with a yes", answered(true), []string{"a", "c"}, []string{"a", "c"}, ""},
	} {
		said := strings.Join(s.install(machineRequest{choice: step.choice, pool: poolOf(step.pool...)}), "\n")
		got := consent.Status(s.home().paths).Providers
		if !slices.Equal(got, step.want) || !strings.Contains(said, step.warning) || (said == "") != (step.warning == "") {
			t.Errorf("%s: got %q and %q", step.name, got, said)
		}
	}
	s.write(".config/lacode/pool.json", string(poolOf("own")))
	if warnings := s.install(machineRequest{pool: poolOf("d")}); len(warnings) > 0 {
		t.Errorf("a host with a pool of its own got %q", warnings)
	}
}

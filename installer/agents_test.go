package installer

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/adapter"
	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/running"
	"github.com/lacode-dev/lacode/internal/session"
)

// testAdapters are one agent with two files, two that share a variable and a file's name, and one with no file.
func testAdapters() []adapter.Adapter {
	files := func(paths ...string) func(adapter.Site) []adapter.File {
		return func(site adapter.Site) (files []adapter.File) {
			for _, path := range paths {
				files = append(files, adapter.File{Path: path, Content: []byte("run " + site.Binary)})
			}
			return files
		}
	}
	return []adapter.Adapter{
		{Name: "ant", Title: "Ant", ConfigVariable: "ANT_DIR", ConfigDir: ".ant", Files: files("lacode/a/one", "lacode/two"),
			Advice: func(adapter.Site) []string { return []string{"reload Ant"} }},
		{Name: "bee", Title: "Bee", ConfigVariable: "HIVE", ConfigDir: ".bee", Files: files("lacode.js")},
		{Name: "wasp", Title: "Wasp", ConfigVariable: "HIVE", ConfigDir: ".wasp", Files: files("lacode.js")},
		{Name: "moth", Title: "Moth", ConfigDir: ".config/moth"},
	}
}

var antFiles = []string{".ant/lacode/a/one", ".ant/lacode/two"}

// An agentHome is a scratchHome whose agents are the test's, and whose shell reads .profile.
type agentHome struct{ scratchHome }

// newAgentHome makes a folder for a path that ends in a slash, and a program for any other.
func newAgentHome(t *testing.T, profile string, paths ...string) agentHome {
	s := agentHome{newScratchHome(t)}
	s.adapters = testAdapters()
	s.write(".profile", profile+"\n")
	for _, path := range paths {
		if strings.HasSuffix(path, "/") {
			s.must(os.MkdirAll(s.path(path), 0o700))
		} else {
			s.must(disk.Write(s.path(path), []byte("#!/bin/sh\n"), 0o700))
		}
	}
	return s
}

// installAgents returns all that the user is told.
func (s agentHome) installAgents(request machineRequest) string {
	s.t.Helper()
	var told []string
	s.run(func(h *home) {
		told = h.findConfig(s.t.Context(), s.getenv)
		before, _ := h.installedSites()
		steps, warnings := s.converge(h, request)
		summary, advice := h.agentNews(before, steps)
		told = slices.Concat(told, warnings, []string{summary}, advice)
	})
	return strings.Join(told, "\n")
}

// entries lists what is in the home, but for lacode's own folders. A folder ends in a slash.
func (s agentHome) entries() (names []string) {
	s.must(fs.WalkDir(os.DirFS(s.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if name == ".local" {
			return fs.SkipDir
		} else if err == nil && entry.IsDir() {
			name += "/"
		}
		names = append(names, name)
		return err
	}))
	return names
}

func (s agentHome) wantFiles(want ...string) {
	s.t.Helper()
	got := slices.DeleteFunc(s.entries(), func(name string) bool { return !strings.HasPrefix(s.read(name), "run ") })
	if !slices.Equal(got, want) {
		s.t.Fatalf("lacode's files are %q, want %q", got, want)
	}
}

func (s agentHome) wantTold(told string, parts ...string) {
	s.t.Helper()
	for _, part := range parts {
		if !strings.Contains(told, part) {
			s.t.Fatalf("%q is missing from:\n%s", part, told)
		}
	}
}

func (s agentHome) checked(name string) string {
	if err := s.home().checkAgent(name); err != nil {
		return err.Error()
	}
	return "fine"
}

func TestOnlyTheAgentsThatAreThereAreSetUpAndAllIsUndone(t *testing.T) {
	for name, c := range map[string]struct {
		profile string
		there   []string
		summary string
		files   []string
	}{
		"none":                    {"", nil, "no agent", nil},
		"by its folder":           {"", []string{".ant/"}, "for Ant\n", antFiles},
		"on the shell's PATH":     {"PATH=~/tools:$PATH", []string{"tools/ant", "elsewhere/bee"}, "for Ant\n", antFiles},
		"in a usual place":        {"", []string{".bun/bin/wasp"}, "for Wasp\n", []string{".wasp/lacode.js"}},
		"a folder is no program":  {"", []string{"bin/ant/"}, "no agent", nil},
		"a file is no folder":     {"", []string{".ant"}, "no agent", nil},
		"by its variable":         {"export ANT_DIR=~/work", []string{"work/", ".ant/"}, "for Ant\n", []string{"work/lacode/a/one", "work/lacode/two"}},
		"a variable alone":        {"export ANT_DIR=~/work", nil, "no agent", nil},
		"a relative variable":     {"export ANT_DIR=work", []string{".ant/"}, `ANT_DIR is "work"`, antFiles},
		"by XDG_CONFIG_HOME":      {"export XDG_CONFIG_HOME=~/cfg", []string{"cfg/moth/"}, "for Moth", nil},
		"two share one file":      {"export HIVE=~/hive", []string{"bin/bee", "bin/wasp"}, "for Bee, Wasp\n", []string{"hive/lacode.js"}},
		"the folder is another's": {"export HIVE=~/hive", []string{"bin/wasp", "hive/"}, "for Wasp\n", []string{"hive/lacode.js"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newAgentHome(t, c.profile, c.there...)
			before := s.entries()
			s.wantTold(s.installAgents(machineRequest{}), c.summary)
			s.wantFiles(c.files...)
			if c.files == nil && !slices.Equal(s.entries(), before) {
				t.Errorf("it wrote %q", s.entries())
			}
			for _, ad := range s.adapters {
				s.wantTold(s.checked(ad.Name), "fine")
			}
			s.must(s.uninstall())
			if !slices.Equal(s.entries(), before) {
				t.Errorf("the uninstall left %q of %q", s.entries(), before)
			}
		})
	}
}

func TestTheSitesAreStoredAndAdviceComesWithAChange(t *testing.T) {
	s := newAgentHome(t, "", "bin/ant", ".bee/")
	s.wantTold(s.installAgents(machineRequest{}), "reload Ant", "restart any running Bee")
	sites, err := adapter.LoadSites(s.home().paths)
	s.must(err)
	if want := (adapter.Site{ConfigDir: s.path(".ant"), Program: s.path("bin/ant"), Binary: s.path(".local/bin/lacode")}); sites.Agents["ant"] != want || len(sites.Agents) != 2 {
		t.Errorf("got %+v, want %+v and one more", sites, want)
	}
	if told := s.installAgents(machineRequest{}); told != "it is set up for Ant, Bee" {
		t.Errorf("a second run said: %s", told)
	}
	s.must(os.Remove(s.path(".bee/lacode.js")))
	s.wantTold(s.checked("bee"), "~/.bee/lacode.js is missing")
	if told := s.installAgents(machineRequest{}); !strings.Contains(told, "running Bee") || strings.Contains(told, "reload Ant") {
		t.Errorf("a repair said: %s", told)
	}
}

func TestAChoiceOfAgentsIsRememberedUntilAllAreAskedFor(t *testing.T) {
	s := newAgentHome(t, "", ".ant/", ".bee/")
	s.installAgents(machineRequest{})
	s.wantTold(s.installAgents(withAgents("wasp", "bee")), "for Bee, Wasp;", "leaves out Ant", "Ant is no longer set up")
	s.installAgents(machineRequest{})
	s.wantFiles(".bee/lacode.js", ".wasp/lacode.js")

	// An agent that is gone with its folder is neither missed nor brought back.
	s.must(os.RemoveAll(s.path(".wasp")))
	s.wantTold(s.checked("wasp"), "fine")
	s.installAgents(withAgents(AllAgents))
	s.wantFiles(append(antFiles, ".bee/lacode.js")...)

	// The laptop of `install --remote HOST --agent wasp` has no wasp.
	s.installAgents(machineRequest{agents: []string{"wasp"}})
	s.wantFiles()
}

func TestTheFilesFollowAFolderThatMoves(t *testing.T) {
	s := newAgentHome(t, "", ".ant/")
	s.installAgents(machineRequest{})
	s.write(".profile", "export ANT_DIR=~/work\n")
	s.wantTold(s.installAgents(machineRequest{}), "reload Ant")
	s.wantFiles("work/lacode/a/one", "work/lacode/two")

	s.write(".profile", "exit\n")
	s.wantTold(s.installAgents(machineRequest{}), "cannot tell where")
	s.wantFiles("work/lacode/a/one", "work/lacode/two")
}

func TestAFileOfTheUsersIsNeverReplacedOrRemoved(t *testing.T) {
	s := newAgentHome(t, "", ".ant/", ".wasp/lacode.js/")
	s.write(".bee/lacode.js", "mine")
	s.wantTold(s.installAgents(machineRequest{}), "~/.bee/lacode.js is yours", "Wasp is not fully set up", "it is a folder")
	s.write(".ant/lacode/two", "changed")
	s.wantTold(s.installAgents(machineRequest{}), "~/.ant/lacode/two is yours or has your changes")
	s.wantTold(s.checked("ant")+s.checked("bee"), "two is yours", "lacode.js is yours")
	s.must(s.uninstall())
	if got := s.read(".bee/lacode.js") + " " + s.read(".ant/lacode/two"); got != "mine changed" {
		t.Errorf("the user's files hold %q", got)
	}
	s.wantFiles()
}

func TestAFolderThatLinksToAnotherAgentsSharesItsFile(t *testing.T) {
	s := newAgentHome(t, "", ".bee/")
	s.must(os.Symlink(".bee", s.path(".wasp")))
	s.wantTold(s.installAgents(machineRequest{}), "for Bee, Wasp")
	s.installAgents(withAgents("wasp"))
	s.wantFiles(".bee/lacode.js")
	s.must(s.uninstall())
	s.wantFiles()
}

func TestAnAgentsFilesAreRemovedAfterTheStateWasLost(t *testing.T) {
	s := newAgentHome(t, "", ".ant/")
	s.installAgents(machineRequest{})
	s.must(os.RemoveAll(s.path(filepath.Dir(recordFile))))
	s.must(s.uninstall())
	s.wantFiles()
}

func TestThePluginOfTheFirstReleaseStaysWithoutASignOfOpencode(t *testing.T) {
	s := agreedUnderFirstRelease(t)
	s.write(".profile", "PATH=/nowhere:/usr/bin:/bin; export OPENCODE_CONFIG_DIR=~/new\n")
	agentHome{s}.installAgents(machineRequest{})
	if !isIntactShim([]byte(s.read("new/" + foundShim))) {
		t.Error("the plugin did not follow")
	}
}

func TestAnUninstallNamesTheAgentsThatOnlyTheirSessionsShow(t *testing.T) {
	s := newAgentHome(t, "")
	self, err := running.Find(os.Getpid())
	s.must(err)
	ended := self
	ended.Start++
	for id, facts := range map[string]session.Facts{
		"a": {Agent: "ant", Process: self}, "b": {Agent: "ant", Process: self}, "c": {Agent: "bee", Process: ended},
	} {
		s.must(disk.Save(s.home().paths.State("sessions", strings.Repeat(id, 8), "state.json"), session.Record{Facts: facts}))
	}
	if lines := s.home().restartAdvice(); len(lines) != 1 || !strings.HasPrefix(lines[0], "Ant (process ") {
		t.Errorf("got %q", lines)
	}
}

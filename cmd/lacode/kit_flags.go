package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lacode-dev/lacode/cmd/lacode/internal/app"
	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/kit/deploy"
)

// thisProject is the value of a bare --project.
const thisProject = "."

// kitFlags say where a kit command works.
type kitFlags struct {
	hosts            []string
	all, dryRun      bool
	project, session string
}

func (f *kitFlags) addPlaces(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.hosts, "remote", nil, "work on the linked `HOST`, and not on this machine; may be repeated")
	flags.BoolVar(&f.all, "all", false, "work on this machine and on every linked host")
	flags.StringVar(&f.project, "project", "", "work in the project that you are in or, with --project=`DIR`, in that folder")
	flags.Lookup("project").NoOptDefVal = thisProject
	_ = cmd.RegisterFlagCompletionFunc("remote", complete(func(a *app.App, _ []string) []cobra.Completion { return a.HostNames() }))
}

func (f *kitFlags) addChange(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.session, "session", "", "work on the running session `ID` alone")
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "show a diff, and change nothing")
	_ = cmd.RegisterFlagCompletionFunc("session", complete(func(a *app.App, _ []string) []cobra.Completion { return completeSession("")(a, nil) }))
}

// ask has the machines that the flags name carry a request out.
func (f kitFlags) ask(cmd *cobra.Command, a *app.App, q deploy.Request) ([]app.KitResult, error) {
	if err := f.check(cmd); err != nil {
		return nil, misuse{err}
	}
	scope := app.KitScope{Hosts: f.hosts, All: f.all, Project: f.project, Session: f.session}
	if f.project != "" && !f.reachesHosts() {
		var err error
		scope.Project, err = localProject(f.project, a.Paths.Home)
		if err != nil {
			return nil, fmt.Errorf("cannot tell which folder you are in (%w); give the project's full path as --project=DIR", err)
		}
	}
	return a.Kits(cmd.Context(), scope, q, warn)
}

func (f kitFlags) reachesHosts() bool { return f.all || len(f.hosts) > 0 }

func (f kitFlags) check(cmd *cobra.Command) error {
	// An empty flag, as from a shell variable that is not set, would widen the scope.
	for _, name := range []string{"project", "session"} {
		if flag := cmd.Flag(name); flag != nil && flag.Changed && flag.Value.String() == "" {
			return fmt.Errorf("--%s is empty", name)
		}
	}
	switch {
	case slices.Contains(f.hosts, ""):
		return errors.New("--remote is empty")
	case f.all && len(f.hosts) > 0:
		return errors.New("give either --all or --remote")
	case f.session != "" && (f.reachesHosts() || f.project != ""):
		return errors.New("a session's id says where it is, so --session goes without --remote, --all and --project")
	case f.project == thisProject && f.reachesHosts():
		return errors.New("for a host, name the project's folder from its home, as in --project=src/shop")
	}
	return nil
}

// localProject is the full path of the folder that --project names. A bare flag means the git repository
// around the working folder or, where there is none short of the home, that folder itself.
func localProject(typed, home string) (string, error) {
	if strings.HasPrefix(typed, "~/") || filepath.IsAbs(typed) {
		return typed, nil
	}
	working, err := os.Getwd()
	if err != nil || typed != thisProject {
		return filepath.Join(working, typed), err
	}
	for dir := working; dir != home && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if !disk.Gone(filepath.Join(dir, ".git")) {
			return dir, nil
		}
	}
	return working, nil
}

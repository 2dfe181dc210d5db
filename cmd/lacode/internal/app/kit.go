package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/lacode-dev/lacode/internal/kit"
	"github.com/lacode-dev/lacode/internal/kit/deploy"
	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/internal/machine"
	"github.com/lacode-dev/lacode/plugin"
	"github.com/lacode-dev/lacode/presets"
)

// KitLibrary is the user's kits, and those that ship with lacode.
func (a *App) KitLibrary() kit.Library {
	library := kit.Library{Dir: a.Paths.Config("kits"), Shown: a.Paths.Config("kits"), Bundled: presets.Kits()}
	if below, found := strings.CutPrefix(library.Dir, a.Paths.Home+"/"); found {
		library.Shown = "~/" + below
	}
	for _, ad := range plugin.Adapters() {
		library.Agents = append(library.Agents, ad.Name)
	}
	return library
}

func (a *App) kitMachine() deploy.Machine {
	return deploy.Machine{Paths: a.Paths, Getenv: a.Getenv, Adapters: plugin.Adapters()}
}

// KitsOn names the kits that are on anywhere on this machine.
func (a *App) KitsOn() []string { return a.kitMachine().KitsOn() }

// A KitScope says where a kit command works. The zero value is all of this machine's projects.
type KitScope struct {
	// Hosts are linked ones. All means this machine and every linked host.
	Hosts []string
	All   bool
	// Project is a folder on each of those machines.
	Project string
	// Session is a session's id as the user typed it, which also says on which machine it is.
	Session string
}

// A KitResult is what one machine has answered.
type KitResult struct {
	Machine string
	// Here marks this machine's.
	Here bool
	deploy.Report
	Err error
}

// Kits has each machine of a scope carry a request out, side by side. It fails only if it cannot
// tell which those are. warn hears of a login that waits for the user, from another goroutine.
func (a *App) Kits(ctx context.Context, scope KitScope, q deploy.Request, warn func(string)) ([]KitResult, error) {
	q.Project = scope.Project
	hosts, err := a.kitHosts(scope)
	if scope.Session != "" {
		var s Session
		s, err = a.Session(scope.Session)
		hosts, q.Session = []*link.Host{s.link}, s.ID
	}
	if err != nil {
		return nil, err
	}
	results := make([]KitResult, len(hosts))
	caller := &kitCaller{app: a, warn: warn}
	var working sync.WaitGroup
	for i, host := range hosts {
		working.Go(func() {
			if host == nil {
				results[i] = KitResult{Machine: machine.Name(), Here: true}
				results[i].Report, results[i].Err = a.kitMachine().Do(ctx, q)
			} else {
				results[i] = KitResult{Machine: host.Name}
				results[i].Report, results[i].Err = caller.call(ctx, *host, q)
			}
		})
	}
	working.Wait()
	return results, nil
}

// kitHosts lists a scope's machines, with nil for this one.
func (a *App) kitHosts(scope KitScope) (hosts []*link.Host, err error) {
	names := scope.Hosts
	if len(names) == 0 {
		hosts = []*link.Host{nil}
	}
	if scope.All {
		if _, err := link.Hosts(a.Paths); err != nil {
			return nil, err
		}
		names = a.HostNames()
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		host, err := link.Named(a.Paths, name)
		if err != nil {
			return nil, err
		}
		hosts = append(hosts, &host)
	}
	return hosts, nil
}

// LoadKits reads and checks the named kits, each alone and all together.
func (a *App) LoadKits(names []string) (kits []kit.Kit, err error) {
	for _, name := range names {
		k, err := a.KitLibrary().Load(name)
		if err != nil {
			return nil, err
		}
		kits = append(kits, k)
	}
	return kits, deploy.CheckTogether(kits)
}

// CompareKits marks in a status what differs from this machine's kits. It returns a warning for each that it cannot compare.
func (a *App) CompareKits(results []KitResult) (warnings []string) {
	library := a.KitLibrary()
	loaded, failures := map[string]kit.Kit{}, map[string]error{}
	for _, result := range results {
		for i := range result.Kits {
			report := &result.Kits[i]
			failure, tried := failures[report.Name]
			if !tried {
				loaded[report.Name], failure = library.Load(report.Name)
				failures[report.Name] = failure
			}
			switch {
			case failure == nil:
				report.Compare(loaded[report.Name])
			case tried:
			case errors.Is(failure, kit.ErrUnknown):
				warnings = append(warnings, fmt.Sprintf("the kit %s is not in %s here, so it is compared only with what was last turned on", report.Name, library.Shown))
			default:
				warnings = append(warnings, fmt.Sprintf("the kit %s is compared only with what was last turned on: %v", report.Name, failure))
			}
			report.Digests = nil
		}
	}
	return warnings
}

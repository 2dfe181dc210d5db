package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/cmd/lacode/internal/poolcheck"
	"github.com/lacode-dev/lacode/internal/adapter"
	"github.com/lacode-dev/lacode/internal/consent"
	"github.com/lacode-dev/lacode/internal/slotcheck"
	"github.com/lacode-dev/lacode/internal/userenv"
	"github.com/lacode-dev/lacode/plugin"
	"github.com/lacode-dev/lacode/pool"
)

// A PoolCheck is what `lacode pool check` is about to do.
type PoolCheck struct {
	// Providers are those that may get a request.
	Providers []string
	Agents    []poolcheck.Agent
	Plan      slotcheck.Plan
	Warnings  []string
}

// PlanPoolCheck finds the agents that use the working directory's pool. It sends nothing.
// onlyAgent and onlyModels narrow the check, unless they are empty.
func (a *App) PlanPoolCheck(ctx context.Context, onlyAgent string, onlyModels []string) (PoolCheck, error) {
	dir, _ := os.Getwd() // without one there is no project
	whole, off, warnings := consent.PoolAt(a.Paths, dir)
	if off != "" {
		return PoolCheck{}, errors.New("nothing was sent, because the pool is off: " + off)
	}
	for _, model := range onlyModels {
		if !slices.Contains(whole.Models(), pool.Model(model)) {
			return PoolCheck{}, fmt.Errorf("the pool has no slot for %s; `lacode pool status` lists the slots", model)
		}
	}
	check := PoolCheck{Plan: slotcheck.Plan{Directory: dir, Only: onlyModels}, Warnings: warnings}
	adapters := slices.DeleteFunc(plugin.Adapters(), func(ad adapter.Adapter) bool { return ad.PromptArgs == nil })
	sites := userenv.Inherited(a.Paths.Home, a.Getenv, adapters).Sites(adapters, a.Paths.Binary())
	var names []string
	for _, ad := range adapters {
		names = append(names, ad.Name)
		site, models := sites[ad.Name], modelsOf(ad.Name, whole, onlyModels)
		if onlyAgent != "" && onlyAgent != ad.Name || site.Program == "" || len(models) == 0 {
			continue
		}
		check.Agents = append(check.Agents, poolcheck.Agent{
			Name: ad.Name, Program: site.Program, Args: ad.PromptArgs(ctx, a.adapterEnv(), site, slotcheck.Task), Env: os.Environ(),
		})
		for _, model := range models {
			if !slices.Contains(check.Providers, model.Provider()) {
				check.Providers = append(check.Providers, model.Provider())
			}
		}
	}
	switch {
	case len(check.Agents) > 0:
		return check, nil
	case onlyAgent != "" && !slices.Contains(names, onlyAgent):
		return check, fmt.Errorf("%s does not use the pool; --agent takes %s", onlyAgent, strings.Join(names, ", "))
	}
	return check, errors.New("no agent on this machine uses these slots: the pool serves opencode, and in pi and omp the subagents that a profile names; " +
		"run this where the agent is, or see `lacode pool profile --help`")
}

// modelsOf lists the models of a pool that an agent may be given, less those that a list leaves out.
func modelsOf(agent string, p pool.Pool, only []string) []pool.Model {
	if agent != "opencode" {
		p = p.Named()
	}
	return slices.DeleteFunc(p.Models(), func(m pool.Model) bool { return len(only) > 0 && !slices.Contains(only, string(m)) })
}

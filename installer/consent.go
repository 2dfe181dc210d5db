package installer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/consent"
	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/edits"
	"github.com/lacode-dev/lacode/internal/jsonc"
)

// The settings of the two features that send code to the pool's providers.
const settingPool, settingMap = "pool", "context_map"

// thisMachine names the laptop in what the user reads.
const thisMachine = "this machine"

// maxPool leaves room for a pool.json in one message to a host.
const maxPool = 700 << 10

// A choice is what the user said of the pool and the context map, for one machine.
// The zero value keeps what is on record there, which is a no if nothing is.
type choice struct {
	Given      bool `json:"given"`
	Pool       bool `json:"pool"`
	ContextMap bool `json:"context_map"`
	// Asked means that a question named the providers in Told, so that a yes holds for no others.
	Asked bool     `json:"asked"`
	Told  []string `json:"told"`
}

func answered(yes bool) choice { return choice{Given: true, Pool: yes, ContextMap: yes} }

// choose settles the choice for the laptop and for each host. Without a flag, it asks about
// a laptop that has no answer on record, and about new hosts unless the laptop's answer is no.
func (l *laptop) choose(ctx context.Context, hosts []*host) error {
	if l.options.Yes || l.options.NotifyOnly {
		l.choice = answered(!l.options.NotifyOnly)
		for _, h := range hosts {
			h.l.choice = l.choice
		}
		return nil
	}
	earlier, found, _ := consent.Load(l.paths) // a damaged answer is asked for again
	var question Question
	var concerned []*laptop
	if !found {
		question.Machines, concerned = []string{thisMachine}, []*laptop{l}
	}
	for _, h := range hosts {
		if _, linked := l.hostByID(h.ID); !linked && (!found || earlier.Pool || earlier.ContextMap) {
			question.Machines, concerned = append(question.Machines, h.Name), append(concerned, h.l)
		}
	}
	question.Providers, _ = consent.Providers(l.paths)
	ask := l.Ask
	if ask == nil && l.Consent != nil {
		ask = func(ctx context.Context, _ Question) (bool, error) { return l.Consent(ctx) }
	}
	// A pool that cannot be read names nobody to agree to.
	if ask == nil || len(concerned) == 0 || len(question.Providers) == 0 {
		return nil
	}
	yes, err := ask(ctx, question)
	for _, machine := range concerned {
		machine.choice = answered(yes)
		machine.choice.Asked, machine.choice.Told = true, question.Providers
	}
	return err
}

// readPool returns the laptop's pool.json, or nil if it has none.
func (h *home) readPool() ([]byte, error) {
	path := consent.PoolFile(h.paths)
	content, err := disk.Read(path, maxPool)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot copy %s to a host (%w); mend it and try again", h.short(path), err)
	}
	return content, nil
}

// consentWants plans the record of a machine's choice and, on a host, its copy
// of the laptop's pool.
func (h *home) consentWants(request machineRequest, byHand map[string]string) (wants []edits.Want, warnings []string, err error) {
	settings, err := jsonc.Load(h.paths.Config("config.json"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, fmt.Errorf("cannot use %w; mend it and try again", err)
	}
	answer, _, _ := consent.Load(h.paths) // a damaged answer is a no
	given := request.choice
	if !given.Given && (answer.Pool || answer.ContextMap) && request.pool != nil && !h.hasOwnPool(request.pool) {
		// Whatever a pool.json names counts as agreed, so a copy would stretch a yes that was given for others.
		if added := answer.Added(h.paths, request.pool); len(added) > 0 {
			request.pool = nil
			warnings = append(warnings, fmt.Sprintf("its pool stays as it is, since the laptop's pool.json would also send code to %s; to agree to that, install again with --yes", strings.Join(added, ", ")))
		}
	}
	copied, providers := h.poolCopy(request.pool, byHand)
	if given.Given {
		untold := slices.DeleteFunc(slices.Clone(providers), func(name string) bool { return slices.Contains(given.Told, name) })
		answer = consent.Record{Pool: given.Pool, ContextMap: given.ContextMap}
		if given.Pool || given.ContextMap {
			answer.Providers = providers
			if given.Asked && len(untold) > 0 {
				answer = consent.Record{}
				warnings = append(warnings, fmt.Sprintf("its own pool would send code to %s, which the question did not name; to agree to that, install again with --yes", strings.Join(untold, ", ")))
			}
		}
	}
	answer.ConfigHome = h.paths.ConfigHome
	note := "the model pool and the context map stay off"
	if answer.Pool || answer.ContextMap {
		note = "your consent to send code to the pool's providers"
	}
	wants = append([]edits.Want{stateFile(consent.File(h.paths), note, answer)}, copied...)
	for _, feature := range []struct {
		key string
		on  bool
	}{{settingPool, answer.Pool}, {settingMap, answer.ContextMap}} {
		written := settings.Get(feature.key)
		switch {
		case given.Given && feature.on:
			// Any `false` that an install wrote goes. One that the user wrote stays, and wins.
		case given.Given && written != nil && string(written.JSON) == "true":
			// An opencode that still runs 0.1.0's plugin goes by this file alone.
			off := edits.Setting(h.paths.Config("config.json"), feature.key, []byte("false"))
			off.Note, byHand[off.Path] = feature.key+" = false", "restart any running opencode, so that it learns that the pool is off"
			wants = append(wants, off)
		default:
			wants = append(wants, h.kept(ownerMachine, func(e edits.Edit) bool { return e.Kind == edits.KindSetting && e.Key == feature.key })...)
		}
	}
	return wants, warnings, nil
}

// poolCopy plans a copy of the laptop's pool.json, unless this machine has its
// own. If content is nil, it keeps the copy that is there. providers are those
// of the pool that will apply afterwards.
func (h *home) poolCopy(content []byte, byHand map[string]string) (wants []edits.Want, providers []string) {
	isCopy := func(e edits.Edit) bool { return strings.HasSuffix(e.Path, "/lacode/pool.json") }
	if content == nil || h.hasOwnPool(content) {
		providers, _ = consent.Providers(h.paths) // a pool that cannot be read has none
		return h.kept(ownerMachine, isCopy), providers
	}
	copied := h.copyOfPool(content)
	byHand[copied.Path] = "copy the laptop's pool.json there, or its pool stays as it is"
	return []edits.Want{copied}, consent.ProvidersWith(h.paths, content)
}

func (h *home) copyOfPool(content []byte) edits.Want {
	copied := file(consent.PoolFile(h.paths), "a copy of the laptop's", content)
	copied.Manner = edits.ReplaceOwn
	return copied
}

// hasOwnPool reports whether a pool.json that the user wrote or changed is in the way of a copy.
func (h *home) hasOwnPool(content []byte) bool {
	return h.stepFor(ownerMachine, h.copyOfPool(content)).Action == edits.Skip
}

// sharing says whether a machine sends code to the pool's providers after an
// install.
type sharing struct {
	consent.State
	// Agreed means that there is a yes on record. Would lists those who would get code after one.
	Agreed bool     `json:"agreed"`
	Would  []string `json:"would"`
}

func (h *home) sharing() sharing {
	answer, _, _ := consent.Load(h.paths)
	s := sharing{State: consent.Status(h.paths), Agreed: answer.Pool || answer.ContextMap}
	s.Would, _ = consent.Providers(h.paths)
	return s
}

// String says whether code leaves the machine, and for whom.
func (s sharing) String() string {
	names := func(providers []string) string {
		if len(providers) == 0 {
			return "nobody, as it has no usable pool (see `lacode pool status` there)"
		}
		return strings.Join(providers, ", ")
	}
	switch {
	case s.Pool && s.ContextMap:
		return "the model pool and the context map are on, and send code to: " + names(s.Providers)
	case s.Pool:
		return "the model pool is on, and sends code to: " + names(s.Providers) + "; the context map is off: " + s.MapOff
	case s.ContextMap:
		return "the context map is on; the model pool is off, and would send code to: " + names(s.Would) + "; " + s.PoolOff
	case s.Agreed:
		return "the model pool and the context map are off, and would send code to: " + names(s.Would) + "; " + s.PoolOff
	}
	return "the model pool and the context map are off, and would send code to: " + names(s.Would)
}

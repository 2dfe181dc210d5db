package consent

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/config"
	"github.com/lacode-dev/lacode/internal/jsonc"
	"github.com/lacode-dev/lacode/internal/paths"
	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/pool"
)

// Providers lists the providers that would get code from this machine if the user agreed now. An
// error says why the pool cannot be used, in which case none would.
func Providers(p paths.Paths) ([]string, error) {
	settings, _ := config.Load(p)
	return providersOf(pool.Sources{Options: settings.Models, User: Record{}.poolFile(p)})
}

// ProvidersOf is Providers for the text of a pool.json that is not in place yet. No text means the preset.
func ProvidersOf(poolFile []byte) ([]string, error) {
	return providersOf(pool.Sources{Options: poolFile})
}

// ProvidersWith names all that may get code once this text is the user's pool.json:
// its own providers, and those of the setting "models", which wins while it is there.
func ProvidersWith(p paths.Paths, poolFile []byte) []string {
	settings, _ := config.Load(p)
	providers, _ := ProvidersOf(poolFile) // a pool that cannot be read has none
	if len(settings.Models) == 0 || string(settings.Models) == "null" {
		return providers
	}
	winning, _ := ProvidersOf(settings.Models)
	return append(winning, slices.DeleteFunc(providers, func(provider string) bool { return slices.Contains(winning, provider) })...)
}

func providersOf(from pool.Sources) ([]string, error) {
	slots, warnings := pool.Resolve(from)
	if providers := slots.Providers(); len(providers) > 0 {
		return providers, nil
	}
	return nil, errors.New(strings.Join(warnings, "; "))
}

// PoolFile is the user's pool.json that counts. If there is none, it is where a new one belongs.
func PoolFile(p paths.Paths) string {
	r, _, _ := Load(p)
	return r.poolFile(p)
}

// PoolSum is the SHA-256 of the user's pool.json, or "" if there is none to read.
func PoolSum(p paths.Paths) string {
	text, err := jsonc.ReadFile(PoolFile(p))
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256(text))
}

func (r Record) poolFile(p paths.Paths) string {
	for _, folder := range r.folders(p) {
		if root, err := jsonc.LoadOptional(folder.PoolFile()); root != nil || err != nil {
			return folder.PoolFile()
		}
	}
	return p.PoolFile()
}

// Pool returns the pool for a directory, without the slots of providers that the user has not
// agreed to. Limit decides whether the pool is on at all.
func Pool(p paths.Paths, settings config.Config, dir string) (_ pool.Pool, warnings []string) {
	r, _, _ := Load(p)
	return r.resolve(p, settings, dir)
}

// resolve implements Pool. A provider counts as agreed if it is on record, or if the user has named
// it in their own settings. Being named by the preset or by a project's file is not enough, since
// others write those.
func (r Record) resolve(p paths.Paths, settings config.Config, dir string) (pool.Pool, []string) {
	from := pool.Sources{Options: settings.Models, User: r.poolFile(p)}
	agreed := slices.Concat(r.Providers, namedByUser(from), settings.PoolProviders)

	from.Dir = dir
	slots, warnings := pool.Resolve(from)
	refused := slices.DeleteFunc(slots.Providers(), func(provider string) bool { return slices.Contains(agreed, provider) })
	if len(refused) == 0 {
		return slots, warnings
	}
	warning := fmt.Sprintf(`the pool (%s) would send code to %s, which you have not agreed to; those slots are not used unless you list them under "pool_providers" in %s`,
		slots.Source, wire.Cut(strings.Join(refused, ", "), 200), p.Config("config.json"))
	return without(slots, refused), append(warnings, wire.CleanLine(warning))
}

// namedByUser lists a pool's providers, less those that it has from the preset.
func namedByUser(from pool.Sources) []string {
	own, _ := pool.Resolve(from)
	if own.Bundled {
		own.Slots = nil
	}
	return own.Providers()
}

// Added lists the providers that would newly count as agreed if this text became the user's pool.json.
func (r Record) Added(p paths.Paths, poolFile []byte) []string {
	settings, _ := config.Load(p)
	agreed := slices.Concat(r.Providers, settings.PoolProviders,
		namedByUser(pool.Sources{Options: settings.Models}), namedByUser(pool.Sources{User: r.poolFile(p)}))
	return slices.DeleteFunc(namedByUser(pool.Sources{Options: poolFile}), func(provider string) bool { return slices.Contains(agreed, provider) })
}

// without takes some providers' slots out of a pool.
func without(p pool.Pool, providers []string) pool.Pool {
	unwanted := func(s pool.Slot) bool { return slices.Contains(providers, s.Model.Provider()) }
	p.Slots = slices.DeleteFunc(p.Slots, unwanted)
	for i, profile := range p.Profiles {
		p.Profiles[i].Slots = slices.DeleteFunc(profile.Slots, unwanted)
	}
	return p
}

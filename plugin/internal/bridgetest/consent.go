// Package bridgetest prepares a home for tests of the plugin.
package bridgetest

import (
	"testing"

	"github.com/lacode-dev/lacode/internal/consent"
	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/paths"
)

// Agree records a yes to the pool, the context map and the preset's providers, as `lacode install --yes` does.
func Agree(t testing.TB, p paths.Paths) {
	t.Helper()
	providers, err := consent.ProvidersOf(nil)
	if err == nil {
		err = disk.Save(consent.File(p), consent.Record{Pool: true, ContextMap: true, Providers: providers})
	}
	if err != nil {
		t.Fatal(err)
	}
}

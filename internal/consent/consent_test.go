package consent

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/config"
	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/paths"
)

const (
	record    = ".local/state/lacode/consent.json"
	installed = ".local/state/lacode/install.json"
	settings  = ".config/lacode/config.json"
	ownPool   = ".config/lacode/pool.json"

	yes      = `{"format":1,"pool":true,"context_map":true,"providers":["opencode"],"config_home":"~/installed"}`
	bothTrue = `{"pool":true,"context_map":true}`
)

// files maps paths below a home to their text, in which ~ is that home. A text of "-> TARGET" makes a link.
type files map[string]string

// home writes the files. Its process has another settings folder than the install had.
func (f files) home(t *testing.T) paths.Paths {
	t.Helper()
	home := t.TempDir()
	for name, text := range f {
		path := filepath.Join(home, name)
		err := os.MkdirAll(filepath.Dir(path), 0o700)
		if target, isLink := strings.CutPrefix(text, "-> "); err == nil && isLink {
			err = os.Symlink(target, path)
		} else if err == nil {
			err = disk.Write(path, []byte(strings.ReplaceAll(text, "~", home)), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return paths.Paths{Home: home, ConfigHome: filepath.Join(home, "shell")}
}

// oldRecord is an install.json of 0.1.0 that edited these files.
func oldRecord(edited ...string) string {
	var edits []string
	for _, path := range edited {
		edits = append(edits, `{"owner":"machine","path":"~/`+path+`","value":true}`)
	}
	return `{"format":1,"edits":[` + strings.Join(edits, ",") + `]}`
}

func TestOnlyARecordedYesThatNoSettingContradictsTurnsAFeatureOn(t *testing.T) {
	old := oldRecord(settings)
	for name, c := range map[string]struct {
		files            files
		pool, contextMap bool
	}{
		"nothing":                      {files{}, false, false},
		"settings alone":               {files{settings: bothTrue, "shell/lacode/config.json": bothTrue}, false, false},
		"a yes":                        {files{record: yes}, true, true},
		"a no, and true by hand":       {files{record: `{"format":1}`, installed: old, settings: bothTrue}, false, false},
		"a damaged record":             {files{record: yes[:40], installed: old, settings: bothTrue}, false, false},
		"an empty record":              {files{record: "", installed: old, settings: bothTrue}, false, false},
		"a record that leads nowhere":  {files{record: "-> gone", installed: old, settings: bothTrue}, false, false},
		"a later release's record":     {files{record: strings.Replace(yes, "1", "2", 1)}, false, false},
		"false where the agent looks":  {files{record: yes, "shell/lacode/config.json": `{"Pool":"off"}`}, false, true},
		"false where the install did":  {files{record: yes, "installed/lacode/config.json": `{"contextMap":false}`}, true, false},
		"false in the default place":   {files{record: yes, settings: `{"pool":false}`, "shell/lacode/config.json": bothTrue}, false, true},
		"broken settings":              {files{record: yes, settings: `{"pool":`}, false, false},
		"settings that lead nowhere":   {files{record: yes, ".config/lacode": "-> unmounted"}, false, false},
		"0.1.0: yes":                   {files{installed: old, settings: bothTrue}, true, true},
		"0.1.0: yes, then false":       {files{installed: old, settings: `{"pool":false,"context_map":true}`}, false, true},
		"0.1.0: as people save it":     {files{installed: old, settings: "\ufeff{ // mine\r\n\"POOL\": \"yes\",}"}, true, false},
		"0.1.0: true before install":   {files{installed: oldRecord("x/opencode/plugins/lacode.js"), "x/lacode/config.json": bothTrue}, true, true},
		"0.1.0: true somewhere else":   {files{installed: old, settings: `{}`, "shell/lacode/config.json": bothTrue}, false, false},
		"0.1.0: settings gone":         {files{installed: old}, false, false},
		"0.1.0: settings damaged":      {files{installed: old, settings: bothTrue[:20]}, false, false},
		"0.1.0: install.json damaged":  {files{installed: old[:30], settings: bothTrue}, false, false},
		"0.1.0: nothing was installed": {files{installed: oldRecord(), settings: bothTrue}, false, false},
		"a record that was deleted":    {files{installed: oldRecord(settings, record), settings: bothTrue}, false, false},
	} {
		p := c.files.home(t)
		limited, state := Limit(p, config.Default()), Status(p)
		if limited.Pool != c.pool || limited.ContextMap != c.contextMap || state.Pool != c.pool || state.ContextMap != c.contextMap {
			t.Errorf("%s: the pool is %v and the map %v; %+v", name, limited.Pool, limited.ContextMap, state)
		}
	}
}

func TestAFalseInThePluginOptionsOutweighsAYes(t *testing.T) {
	options, _ := config.Default().WithOptions([]byte(`{"pool":false}`))
	if limited := Limit(files{record: yes}.home(t), options); limited.Pool || !limited.ContextMap {
		t.Errorf("got %+v", limited)
	}
}

func TestOnlyProvidersThatTheUserAgreedToOrNamedKeepTheirSlots(t *testing.T) {
	const (
		private     = `{"slots":["private/m"]}`
		project     = "project/.opencode/lacode-pool.json"
		mixed       = `{"slots":["stranger/m","private/other"],"profiles":[{"slots":["stranger/n"]}]}`
		onlyPrivate = `{"format":1,"pool":true,"providers":["private"],"config_home":"~/installed"}`
	)
	for name, c := range map[string]struct {
		files   files
		want    []string
		warning string
	}{
		"the preset has grown":        {files{record: yes}, []string{"opencode"}, "openrouter, nvidia, zai"},
		"a pool written later":        {files{record: yes, ownPool: private}, []string{"private"}, ""},
		"the pool that install saw":   {files{record: onlyPrivate, "installed/lacode/pool.json": private}, []string{"private"}, ""},
		"that pool has gone":          {files{record: onlyPrivate}, nil, "not agreed"},
		"a typo":                      {files{record: yes, ownPool: private[1:]}, nil, "no pool"},
		"profiles over the preset":    {files{record: onlyPrivate, ownPool: `{"profiles":[` + private + `]}`}, []string{"private"}, "opencode"},
		"a project's pool":            {files{record: onlyPrivate, project: mixed}, []string{"private"}, "stranger"},
		"a project's, when allowed":   {files{record: onlyPrivate, project: mixed, "shell/lacode/config.json": `{"pool_providers":["stranger"]}`}, []string{"stranger", "private"}, ""},
		"0.1.0: the preset":           {files{installed: oldRecord(settings), settings: bothTrue}, oldPreset(), ""},
		"0.1.0: a pool":               {files{installed: oldRecord(settings), settings: bothTrue, ownPool: private, project: `{"slots":["opencode/m"]}`}, nil, "opencode"},
		"0.1.0: the copy has gone":    {files{installed: oldRecord(settings, ownPool), settings: bothTrue}, nil, "not agreed"},
		"0.1.0: the copy is in place": {files{installed: oldRecord(settings, ownPool), settings: bothTrue, ownPool: private}, []string{"private"}, ""},
	} {
		p := c.files.home(t)
		loaded, _ := config.Load(p)
		slots, warnings := Pool(p, loaded, filepath.Join(p.Home, "project"))
		said := strings.Join(warnings, "\n")
		if !slices.Equal(slots.Providers(), c.want) || !strings.Contains(said, c.warning) || (said == "") != (c.warning == "") {
			t.Errorf("%s: got %q and %q", name, slots.Providers(), warnings)
		}
	}
}

func TestProvidersAreNamedBeforeTheUserAgrees(t *testing.T) {
	if got, err := Providers(files{ownPool: `{"slots":["a/m","b/m","a/n"]}`}.home(t)); !slices.Equal(got, []string{"a", "b"}) {
		t.Errorf("got %q, %v", got, err)
	}
	if got, err := ProvidersOf(nil); !slices.Contains(got, "opencode") {
		t.Errorf("got %q, %v", got, err)
	}
	if got, err := ProvidersOf([]byte(`{"slots":["a/m"`)); err == nil {
		t.Errorf("a broken file gave %q", got)
	}
}

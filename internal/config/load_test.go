package config

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/paths"
)

func loadText(t *testing.T, text string) (Config, string) {
	t.Helper()
	p := paths.Paths{ConfigHome: t.TempDir()}
	if err := disk.Write(p.Config("config.json"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	c, warnings := Load(p)
	return c, strings.ReplaceAll(strings.Join(warnings, "\n"), p.Config()+"/", "")
}

func TestUS15_NoSettingsMeansEverythingOn(t *testing.T) {
	c, warnings := Load(paths.Paths{ConfigHome: t.TempDir()})
	if !c.Enabled || !c.Pool || !c.ContextMap || len(warnings) > 0 {
		t.Errorf("got %+v, %q", c, warnings)
	}
}

func TestLoad(t *testing.T) {
	same := func(*Config) {}
	consentOff := func(c *Config) { c.Pool, c.ContextMap = false, false }
	interval := func(c *Config) { c.ContextMapInterval = Duration(90 * time.Second) }
	for _, row := range []struct {
		text    string
		change  func(*Config)
		warning string
	}{
		{"", same, ""},
		{`{"$schema": "x", "//": "a note", "pool": null}`, same, ""},
		{"\ufeff// mine\r\n{\"Pool\": false, \"contextMap\": \"Off\",}\r\n", consentOff, ""},
		{`{"notify": {"sounds": false}}`, func(c *Config) { c.Notify.Sounds = false }, ""},
		{`{"notify.sounds": "no"}`, func(c *Config) { c.Notify.Sounds = false }, ""},
		{`{"desktop": {"burst": "7", "command": ["Say"]}}`, func(c *Config) { c.Desktop.Burst, c.Desktop.Command = 7, []string{"Say"} }, ""},
		{`{"delegation": "Enforce", "deepModel": "a/B/c"}`, func(c *Config) { c.Delegation, c.DeepModel = "enforce", "a/B/c" }, ""},
		{`{"context_map_interval": 90}`, interval, ""},
		{`{"context_map_interval": "90"}`, interval, ""},
		{`{"context_map_interval": "1 min 30 S"}`, interval, ""},

		{`{"context_map_interval": "soon"}`, same, `must be a time such as "30s"`},
		{`{"context_map_interval": -1}`, same, "must be at least 0s, not -1"},
		{"{\n\"desktop\": {\n\"burst\": 0}}", same, `config.json: line 3: "desktop.burst" must be at least 1, not 0; it is ignored`},
		{`{"desktop": {"burst": 1.5}}`, same, "must be a whole number"},
		{`{"desktop": {"command": ["a", 1]}}`, same, "must be a list"},
		{`{"notify": true}`, same, "must be an object"},
		{`{"delegation": "force"}`, same, `must be "advise" or "enforce"`},
		{`{"deep_model": "opus"}`, same, `"provider/model-id"`},
		{`{"notify": {"sonuds": false}}`, same, `no setting "notify.sonuds"; did you mean "notify.sounds"?`},
		{`{"sounds": false}`, same, `did you mean "notify.sounds"?`},
		{`{"colour": "\u001b"}`, same, `no setting "colour"; docs/settings.md`},
		{`{"pool": false, "pool": true}`, same, "set twice"},

		{`{"pool": "never"}`, func(c *Config) { c.Pool = false }, "it counts as false"},
		{`{"contxt_map": false}`, func(c *Config) { c.ContextMap = false }, `did you mean "context_map"? That one is off`},
		{"{\n\"pool\": false\n\"context_map\": false}", consentOff, "config.json: line 3"},
		{"\xff\xfe{\x00}\x00", consentOff, "save it as UTF-8"},
		{"[]", consentOff, "must be one object"},
	} {
		want := Default()
		row.change(&want)
		got, warning := loadText(t, row.text)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%q:\n%s", row.text, diff)
		}
		if !strings.Contains(warning, row.warning) || row.warning == "" && warning != "" {
			t.Errorf("%q warned %q, want %q", row.text, warning, row.warning)
		}
	}
}

func TestUnknownKeysDoNotFloodOrHideTheKnownOnes(t *testing.T) {
	got, warnings := Default().WithOptions([]byte("{" + strings.Repeat(`"colour": 1,`, 1000) + `"pool": false}`))
	if got.Pool || len(warnings) != maxWarnings {
		t.Errorf("pool is %v, with %d warnings", got.Pool, len(warnings))
	}
}

func TestPluginOptionsOverrideTheFile(t *testing.T) {
	file, _ := loadText(t, `{"pool": false, "notify": {"sounds": false}}`)
	got, warnings := file.WithOptions([]byte(`{"pool": true, "notify": {"buttons": false}, "enabld": true}`))
	if !got.Pool || got.Notify.Sounds || got.Notify.Buttons || file.Pool {
		t.Errorf("got %+v", got)
	}
	if len(warnings) != 1 || !strings.HasPrefix(warnings[0], "lacode's plugin options: ") {
		t.Errorf("warned %q", warnings)
	}
	for _, none := range []string{"", "null", "{}"} {
		if got, warnings := file.WithOptions([]byte(none)); !cmp.Equal(got, file) || len(warnings) > 0 {
			t.Errorf("%q gave %+v, %q", none, got, warnings)
		}
	}
}

// Whatever is accepted, the defaults included, can be written down and read again.
func FuzzOptions(f *testing.F) {
	f.Add([]byte(`{}`))
	f.Add([]byte(`{"Pool": "off", "context_map_interval": "2m", "desktop": {"burst": 3, "comand": []}}`))
	f.Fuzz(func(t *testing.T, options []byte) {
		c, _ := Default().WithOptions(options)
		written, err := json.Marshal(c)
		if again, warnings := Default().WithOptions(written); err != nil || len(warnings) > 0 || !cmp.Equal(again, c) {
			t.Errorf("%s gave %+v, %q, %v", written, again, warnings, err)
		}
	})
}

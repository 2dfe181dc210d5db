package installer

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/jsonc"
	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/internal/paths"
	"github.com/lacode-dev/lacode/internal/sshkey"
	"github.com/lacode-dev/lacode/internal/version"
	"github.com/lacode-dev/lacode/plugin"

	"golang.org/x/crypto/ssh"
)

// The settings that need the user's consent, because they send code to the pool's providers.
const settingPool, settingMap = "pool", "context_map"

func file(path, what string, content []byte) want {
	return want{edit: edit{Kind: kindFile, Path: path}, what: what, content: content, mode: 0o600}
}

func stateFile(path, what string, state any) want {
	content, _ := disk.Marshal(state) // these plain structs always encode
	return file(path, what, content)
}

// keyLine is a line of an authorized_keys file.
func keyLine(path, what, text, key string) want {
	return want{edit: edit{Kind: kindLine, Path: path, Text: text, Key: key}, what: what, mode: 0o600}
}

func setting(p paths.Paths, key string, on bool, m manner) want {
	value := strconv.FormatBool(on)
	return want{edit: edit{Kind: kindSetting, Path: p.Config("config.json"), Key: key, Value: []byte(value)}, what: key + " = " + value, mode: 0o600, manner: m}
}

// keyFile keeps the key at path, or makes one if it is missing or unusable.
func keyFile(path, what string) (want, ssh.PublicKey, error) {
	key, err := sshkey.Load(path)
	var content []byte
	if err == nil {
		content, err = os.ReadFile(path)
	} else {
		key, content, err = sshkey.New()
	}
	if err != nil {
		return want{}, nil, err
	}
	return file(path, what, content), key.PublicKey(), nil
}

// identify stores this home's id. No uninstall of a single host takes it away.
func (h *home) identify(me link.Identity) error {
	current, err := read(link.IdentityFile(h.paths))
	if err != nil || current != nil {
		return err
	}
	return h.write(link.IdentityFile(h.paths), nil, stateFile("", "", me).content, 0o600)
}

// machineWants is the running binary and its plugin. configEntry is nil to keep the way that was chosen before.
func (h *home) machineWants(configEntry *bool) ([]want, error) {
	self, err := os.Executable()
	var content []byte
	if err == nil {
		content, err = os.ReadFile(self)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read this program: %w", err)
	}
	binary := file(h.paths.Binary(), "lacode "+version.Number, content)
	binary.mode = 0o755
	shim := plugin.Shim(h.paths.Binary())
	if !or(configEntry, h.record.has(func(e edit) bool { return e.Kind == kindEntry })) {
		return []want{binary, file(shimFile(h.paths), "the opencode plugin", shim)}, nil
	}
	// opencode 2 takes only a folder, and opencode 1 drops the options of a plugin that it also finds by itself.
	folder := filepath.Dir(entryShimFile(h.paths))
	return []want{
		binary,
		file(entryShimFile(h.paths), "the opencode plugin", shim),
		file(filepath.Join(folder, "package.json"), "the plugin's name", []byte(`{"name": "lacode", "private": true, "type": "module", "main": "index.js"}`+"\n")),
		{edit: edit{Kind: kindEntry, Path: h.opencodeConfig(), Key: "plugin", Text: folder}, what: "list the plugin", mode: 0o600},
	}, nil
}

func or[T any](given *T, fallback T) T {
	if given != nil {
		return *given
	}
	return fallback
}

func shimFile(p paths.Paths) string      { return p.Opencode("plugins", "lacode.js") }
func entryShimFile(p paths.Paths) string { return p.Opencode("lacode", "index.js") }

// opencodeConfig picks the file whose plugin list counts: among the global
// files, a later list replaces an earlier one.
func (h *home) opencodeConfig() string {
	existing := ""
	for _, name := range []string{"opencode.jsonc", "opencode.json", "config.json"} {
		path := h.paths.Opencode(name)
		root, err := jsonc.Load(path)
		if errors.Is(err, os.ErrNotExist) {
			continue
		}
		if err != nil || root.Get("plugin") != nil {
			return path
		}
		if existing == "" && name != "config.json" {
			existing = path
		}
	}
	if existing == "" {
		return h.paths.Opencode("opencode.json")
	}
	return existing
}

// CheckPlugin says what is wrong with the opencode plugin on this machine, if anything is.
func (in Installer) CheckPlugin() error {
	h, err := in.openHome()
	if err != nil {
		return err
	}
	path := shimFile(h.paths)
	for _, e := range h.record.Edits {
		if e.Kind == kindEntry {
			path = filepath.Join(e.Text, "index.js")
			if _, _, missing, err := h.try(want{edit: e}, h.record); err != nil || missing != nil {
				return fmt.Errorf("%s does not list the plugin", h.short(e.Path))
			}
		}
	}
	switch content, _ := read(path); {
	case content == nil:
		return fmt.Errorf("%s is missing", h.short(path))
	case !bytes.Equal(content, plugin.Shim(h.paths.Binary())):
		return fmt.Errorf("%s is not the one of this release", h.short(path))
	}
	if _, err := os.Stat(h.paths.Binary()); err != nil {
		return fmt.Errorf("%s, which the plugin runs, is missing", h.short(h.paths.Binary()))
	}
	return nil
}

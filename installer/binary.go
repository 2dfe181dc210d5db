package installer

import (
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/version"
)

const (
	module = "github.com/lacode-dev/lacode"
	// installedBinary is as a remote command spells it.
	installedBinary = "~/.local/bin/lacode"
)

// binaries lists the files on this machine that were built for the host's
// platform, with the likeliest to run there first.
func (h *host) binaries() ([]string, error) {
	if given := h.l.options.Binary; given != "" {
		if _, err := os.Stat(given); err != nil {
			return nil, fmt.Errorf("cannot read --binary: %w", err)
		}
		if built := builtFor(given); built != "" && built != h.platform {
			return nil, fmt.Errorf("%s is for %s, and %s is %s; pass another --binary", given, built, h.Name, h.platform)
		}
		return []string{given}, nil
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	release := "lacode-" + strings.ReplaceAll(h.platform, "/", "-")
	files := []string{self}
	for _, folder := range append(releaseFolders(self), "/usr/lib/lacode") {
		files = append(files, filepath.Join(folder, release))
	}
	return slices.DeleteFunc(files, func(file string) bool { return builtFor(file) != h.platform }), nil
}

// builtFor returns the GOOS/GOARCH of a Go program, or "" for any other file.
func builtFor(file string) (platform string) {
	info, err := buildinfo.ReadFile(file)
	if err != nil {
		return ""
	}
	settings := map[string]string{}
	for _, s := range info.Settings {
		settings[s.Key] = s.Value
	}
	return settings["GOOS"] + "/" + settings["GOARCH"]
}

// sourceDir finds lacode's source: where this binary was built, above it, or here.
func sourceDir() string {
	if _, err := exec.LookPath("go"); err != nil {
		return ""
	}
	_, thisFile, _, _ := runtime.Caller(0)
	self, _ := os.Executable()
	here, _ := os.Getwd()
	for _, dir := range []string{filepath.Dir(filepath.Dir(thisFile)), filepath.Dir(filepath.Dir(self)), filepath.Dir(self), here} {
		if mod, _ := os.ReadFile(filepath.Join(dir, "go.mod")); strings.HasPrefix(string(mod), "module "+module+"\n") {
			return dir
		}
	}
	return ""
}

// needsBinary reports whether lacode must be uploaded. It need not be if the
// host already has one of the files that binaries lists, or a newer release.
func (h *host) needsBinary() (bool, error) {
	if h.l.options.Binary == "" && version.Newer(h.installed.Version, version.Number) {
		return false, nil
	}
	files, err := h.binaries()
	if err != nil {
		return false, err
	}
	if slices.ContainsFunc(files, h.has) {
		return false, nil
	}
	if len(files) > 0 || sourceDir() != "" {
		return true, nil
	}
	// There is none to compare with, and the version says that it will do.
	if h.installed.Version == version.Number {
		return false, nil
	}
	return false, h.noBinary("there is no lacode for it here")
}

func (h *host) has(file string) bool {
	sum, err := version.Sum(file)
	return err == nil && sum == h.installed.SHA256
}

func (h *host) noBinary(why string) error {
	goos, goarch, _ := strings.Cut(h.platform, "/")
	return fmt.Errorf("%s is %s, and %s; pass --binary with lacode-%s-%s from a release, or build one with `CGO_ENABLED=0 GOOS=%[4]s GOARCH=%[5]s go build ./cmd/lacode`",
		h.Name, h.platform, why, goos, goarch)
}

// provide returns the remote path of a lacode that is known to run on the host.
// It uploads one if needed, and as a last resort builds it first.
func (h *host) provide(ctx context.Context) (program string, err error) {
	if needed, err := h.needsBinary(); err != nil || !needed {
		return installedBinary, err
	}
	files, err := h.binaries()
	if err != nil {
		return "", err
	}
	var unfit *unfitError
	for _, file := range files {
		program, err = h.upload(ctx, file)
		if !errors.As(err, &unfit) {
			return program, err
		}
	}
	if source := sourceDir(); source != "" && h.l.options.Binary == "" {
		built, failed := h.build(ctx, source)
		if failed != nil || h.has(built) {
			return installedBinary, failed
		}
		program, err = h.upload(ctx, built)
		if !errors.As(err, &unfit) {
			return program, err
		}
	}
	return "", h.noBinary(err.Error())
}

func (h *host) build(ctx context.Context, source string) (file string, err error) {
	dir, err := os.MkdirTemp("", "lacode-build-")
	if err != nil {
		return "", err
	}
	h.l.plan.cleanUp = append(h.l.plan.cleanUp, func() { _ = os.RemoveAll(dir) })
	ctx, cancel := context.WithTimeout(ctx, 15*time.Minute)
	defer cancel()
	h.l.say("build lacode for " + h.platform + " from " + h.l.short(source))
	goos, goarch, _ := strings.Cut(h.platform, "/")
	file = filepath.Join(dir, "lacode")
	cmd := exec.CommandContext(ctx, "go", "build", "-trimpath", "-ldflags=-s -w -X "+module+"/internal/version.Number="+version.Number, "-o", file, "./cmd/lacode")
	cmd.Dir, cmd.Env = source, append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch)
	if output, err := cmd.CombinedOutput(); err != nil {
		lines := strings.Split(strings.TrimSpace(string(output)), "\n")
		return "", h.noBinary(fmt.Sprintf("building lacode for it failed (%v: %s)", err, lines[len(lines)-1]))
	}
	return file, nil
}

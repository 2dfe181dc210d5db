package app

import (
	"context"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/receiver"
	"github.com/lacode-dev/lacode/relay"
)

// storedHome opens a copy of a home as format 1 left it. Never change the
// samples: a release that cannot open them needs a migration.
func storedHome(t *testing.T, sample, originalHome string) *App {
	t.Helper()
	home := t.TempDir()
	must(t, os.CopyFS(home, os.DirFS(filepath.Join("testdata/format1", sample))))
	env := map[string]string{"HOME": home, "XDG_CONFIG_HOME": home + "/.config", "XDG_RUNTIME_DIR": home}
	a, err := New(func(name string) string { return env[name] }, slog.New(slog.DiscardHandler))
	must(t, err)
	record, err := os.ReadFile(a.Paths.State("install.json"))
	must(t, err)
	// Every path moves with the copy. The plugin entry is text in a file of the sample, and stays.
	moved := strings.NewReplacer(`"text":"`+originalHome, `"text":"`+originalHome, `"`+originalHome, `"`+home, `\"`+originalHome, `\"`+originalHome).Replace(string(record))
	must(t, os.WriteFile(a.Paths.State("install.json"), []byte(moved), 0o600))
	return a
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same(t *testing.T, what string, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s: %s", what, diff)
	}
}

// silentDesktop counts its popups. Notices and prompts arrive on separate goroutines.
type silentDesktop struct{ shown atomic.Int32 }

func (d *silentDesktop) Show(context.Context, receiver.Popup) (string, error) {
	d.shown.Add(1)
	return "", nil
}

func (*silentDesktop) Hold(context.Context, receiver.Popup, func(error), func(int)) {}

func TestBothHomesOfFormat1OpenWhole(t *testing.T) {
	laptop, remote := storedHome(t, "laptop", "/home/ada"), storedHome(t, "remote", "/home/dev")
	host, err := link.Named(laptop.Paths, "devbox")
	must(t, err)
	me, err := link.Identify(laptop.Paths)
	must(t, err)
	there, err := link.Identify(remote.Paths)
	must(t, err)
	same(t, "the link", host, link.Host{ID: there.ID, Name: "devbox", Laptop: me.ID, SSHDPort: 22, Port: 4700, TunnelKey: true})
	same(t, "the desktop", laptop.recordedDesktop(), link.Desktop{Bus: "unix:path=/run/user/61001/bus", ConfigHome: "/home/ada/.config"})
	same(t, "when it was last heard", host.Status(laptop.Paths).Since.Format(time.DateOnly), "2026-12-25")
	env := host.SSH(t.Context(), laptop.Paths, laptop.Getenv).Env
	same(t, "the login", env[len(env)-1], "PATH=/home/ada/.local/bin:/usr/local/bin:/usr/bin:/bin")
	markers, err := link.Markers(remote.Paths)
	must(t, err)
	same(t, "the marker", []any{markers[0].Laptop, markers[0].User, markers[0].Port}, []any{me.ID, "ada", 4700})
	must(t, laptop.Doctor().CheckKeys(host, remote.Doctor().Keys(markers[0]), ""))

	unlock, err := disk.TryLock(laptop.Paths.State("inbox/hosts/@devbox/prompts/id-jgli7sqp/lock"))
	must(t, err)
	status, err := laptop.Status()
	must(t, err)
	unlock()
	var prompts []string
	for _, prompt := range status.Waiting {
		prompts = append(prompts, prompt.ID, prompt.Host, prompt.Title)
		for _, choice := range prompt.Choices {
			prompts = append(prompts, choice.Key, choice.Label)
		}
	}
	same(t, "the prompts", prompts, []string{"jgli7sqp", "devbox", "Deploy?", "go", "Deploy", "stop", "Cancel"})

	// The remote's outbox drains into the laptop's inbox, which knows what it has seen.
	desktop, inbox := &silentDesktop{}, laptop.Inbox()
	inbox.Desktop = desktop
	resend, _ := wire.Encode(wire.Notice{ID: "wqlljxzvohrvm62e", Title: "Build failed"})
	must(t, inbox.Serve(t.Context(), "devbox", resend, nil, io.Discard))
	outbox := markers[0].Outbox(remote.Paths)
	same(t, "the queue", outbox.Len(), 4)
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	go func() {
		_ = wait.Until(ctx, func() bool { return outbox.Len() == 0 })
		stop()
	}()
	must(t, relay.Courier{Outbox: outbox, Transport: func(ctx context.Context, payload string, _ []byte, output io.Writer) error {
		return inbox.Serve(ctx, "devbox", payload, nil, output)
	}}.Run(ctx))
	log := map[string]string{}
	must(t, inbox.ReadLog(t.Context(), 0, false, func(e receiver.Entry) error {
		log[e.Title] += "[" + e.Body + "]"
		return nil
	}))
	same(t, "the log", log, map[string]string{
		"lacode works": "[Notices from here reach this desktop.]", "Build failed": "[two\nlines]", "Restart?": "[]", "Deploy?": "[to staging]",
		"Queued one": "[caído]", "Queued two": "[]", "Your answer came too late": "[“go” was not used. This was already answered or withdrawn: Restart?]",
	})
	same(t, "the number of popups", int(desktop.shown.Load()), 3)
}

func TestAnInstallRecordOfFormat1IsUndone(t *testing.T) {
	laptop := storedHome(t, "laptop", "/home/ada")
	plan, err := laptop.Installer(func(string) {}, nil).Uninstall(t.Context(), nil)
	must(t, err)
	defer plan.Close()
	must(t, plan.Apply(t.Context()))
	for path, want := range map[string]string{
		".ssh/authorized_keys":           "# mine",
		".config/lacode/config.json":     "{ // mine\n  \"pool\": true\n}\n",
		".config/opencode/opencode.json": "{}\n",
		".local/state/lacode/host_key":   "",
	} {
		got, _ := os.ReadFile(filepath.Join(laptop.Paths.Home, path))
		same(t, path, string(got), want)
	}
}

package jump

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/running"
)

func TestTheUsersChoiceOfTerminalComesBeforeTheDesktops(t *testing.T) {
	for _, c := range []struct{ installed, env, setting, want string }{
		{"xterm my", "TERMINAL=xterm", "my --run", "my --run"},
		{"xterm", "", "my --run", "desktop.terminal names my, which is not installed; mend it in config.json"},
		{"xdg-terminal-exec wezterm", "TERMINAL=wezterm", "", "wezterm start --"},
		{"xdg-terminal-exec konsole", "XDG_CURRENT_DESKTOP=KDE TERMINAL=missing", "", "xdg-terminal-exec"},
		{"kitty konsole gnome-terminal", "XDG_CURRENT_DESKTOP=KDE", "", "konsole -e"},
		{"kitty konsole gnome-terminal", "XDG_CURRENT_DESKTOP=ubuntu:GNOME", "", "gnome-terminal --"},
		{"foot xterm", "WAYLAND_DISPLAY=wayland-1", "", "foot"},
		{"foot xterm", "DISPLAY=:0", "", "xterm -e"},
		{"", "", "", "no terminal was found to open; name yours as desktop.terminal in config.json"},
	} {
		dir := t.TempDir()
		for name := range strings.FieldsSeq(c.installed) {
			if err := os.WriteFile(filepath.Join(dir, name), nil, 0o755); err != nil {
				t.Fatal(err)
			}
		}
		argv, err := Terminal(strings.Fields(c.setting), append(strings.Fields(c.env), "PATH="+dir))
		got := strings.TrimPrefix(strings.Join(argv, " "), dir+"/")
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestANewTerminalHasNothingOfTheHostsOrTheUnits(t *testing.T) {
	own := running.Environment{
		"HOME=/home/ada", "DISPLAY=localhost:10", "SSH_ORIGINAL_COMMAND=payload", "SSH_CONNECTION=a 1 b 2",
		"LC_ALL=hosts", "LANG=hosts", "TMUX=/stale,1,0", "NOTIFY_SOCKET=/unit", "WATCHDOG_USEC=1",
	}
	got := OnDesktop(own, running.Environment{"WAYLAND_DISPLAY=wayland-1", "LANG=de_DE.UTF-8", "NOTIFY_SOCKET=/other"}.Get)
	if want := (running.Environment{"HOME=/home/ada", "WAYLAND_DISPLAY=wayland-1", "LANG=de_DE.UTF-8"}); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

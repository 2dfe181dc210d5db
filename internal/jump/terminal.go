package jump

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/lacode-dev/lacode/internal/platform"
	"github.com/lacode-dev/lacode/internal/running"
)

// startPatience is how long Open waits for a terminal to fail, so that the user can be told why.
const startPatience = 500 * time.Millisecond

// Terminal gives the command line to which a new terminal's command is appended, with the program's whole path.
// setting is desktop.terminal. Without it, the user's or the desktop's own choice wins over whatever is installed.
func Terminal(setting []string, env running.Environment) ([]string, error) {
	if len(setting) > 0 {
		program := lookPath(setting[0], env)
		if program == "" {
			return nil, fmt.Errorf("desktop.terminal names %s, which is not installed; mend it in config.json", setting[0])
		}
		return append([]string{program}, setting[1:]...), nil
	}
	if platform.IsMac() {
		return macTerminal()
	}
	names := []string{env.Get("TERMINAL"), "xdg-terminal-exec"}
	switch desktop := env.Get("XDG_CURRENT_DESKTOP"); {
	case strings.Contains(desktop, "GNOME"):
		names = append(names, "ptyxis", "gnome-terminal", "kgx")
	case strings.Contains(desktop, "KDE"):
		names = append(names, "konsole")
	}
	names = append(names, "x-terminal-emulator", "ghostty", "kitty", "alacritty", "wezterm", "foot", "ptyxis", "gnome-terminal", "konsole", "xfce4-terminal", "xterm")
	for _, name := range names {
		program := lookPath(name, env)
		file, _ := filepath.EvalSymlinks(program)
		if program != "" && (filepath.Base(file) != "foot" || env.Get("WAYLAND_DISPLAY") != "") {
			return append([]string{program}, commandFlags(filepath.Base(name))...), nil
		}
	}
	return nil, errors.New("no terminal was found to open; name yours as desktop.terminal in config.json")
}

// macTerminal opens a window of Terminal, which takes a command only as a line for the shell. The script quotes each argument.
func macTerminal() ([]string, error) {
	const script = `on run argv
set theCommand to "exec"
repeat with theArgument in argv
set theCommand to theCommand & " " & quoted form of (theArgument as text)
end repeat
tell application "Terminal"
do script theCommand
activate
end tell
end run`
	program, err := platform.Find("osascript")
	if err != nil {
		return nil, fmt.Errorf("%w; name a terminal as desktop.terminal in config.json", err)
	}
	return []string{program, "-e", script, "--"}, nil
}

// commandFlags is what a terminal wants in front of a command and its arguments.
func commandFlags(terminal string) []string {
	switch terminal {
	case "xdg-terminal-exec", "kitty", "foot":
		return nil
	case "ptyxis", "gnome-terminal", "kgx":
		return []string{"--"}
	case "wezterm":
		return []string{"start", "--"}
	case "xfce4-terminal", "mate-terminal", "terminator":
		return []string{"-x"}
	}
	return []string{"-e"}
}

// lookPath searches the desktop's PATH, which may not be this process's. It is empty if there is no such program.
func lookPath(name string, env running.Environment) string {
	candidates := []string{name}
	if !strings.Contains(name, "/") {
		candidates = nil
		for _, folder := range filepath.SplitList(env.Get("PATH")) {
			candidates = append(candidates, filepath.Join(folder, name))
		}
	}
	for _, path := range candidates {
		if _, err := exec.LookPath(path); err == nil && filepath.IsAbs(path) {
			return path
		}
	}
	return ""
}

// Open starts a terminal that outlives this process. systemd ends all that a unit has
// started when it restarts the unit, so from within one the terminal gets a scope of its own.
func Open(argv []string, env running.Environment, inUnit bool) error {
	terminal := filepath.Base(argv[0])
	if inUnit && !platform.IsMac() {
		argv = slices.Concat([]string{"systemd-run", "--user", "--scope", "--quiet", "--collect", "--description=Terminal opened by lacode", "--"}, argv)
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = env.Get("HOME"), env, &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("cannot open %s (%w); name a terminal that works as desktop.terminal in config.json", terminal, err)
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	select {
	case err := <-ended:
		if err != nil {
			return fmt.Errorf("%s did not open (%w); name a terminal that works as desktop.terminal in config.json", terminal, err)
		}
	case <-time.After(startPatience):
	}
	return nil
}

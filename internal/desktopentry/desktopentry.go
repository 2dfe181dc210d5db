// Package desktopentry is the .desktop file that Plasma needs before it keeps a program's notifications in its history.
package desktopentry

import "path/filepath"

// ID is the file's name without its ending, and the value of the desktop-entry hint.
// It differs from the app name "lacode" on purpose: GNOME 46 and later would recognise
// the app by that name, and destroy its notices when their sender leaves the bus.
const ID = "lacode-notices"

// Path is where the user's desktop looks for the file.
func Path(home string, getenv func(string) string) string {
	data := getenv("XDG_DATA_HOME")
	if !filepath.IsAbs(data) {
		data = filepath.Join(home, ".local/share")
	}
	return filepath.Join(data, "applications", ID+".desktop")
}

// File returns the file's content. The entry starts nothing, and no menu lists it.
func File() []byte {
	return []byte(`[Desktop Entry]
Type=Application
Name=lacode
Comment=Notices and prompts from your coding agents
Icon=utilities-terminal
Exec=true
NoDisplay=true
`)
}

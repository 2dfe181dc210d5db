package presets

import (
	"embed"
	"io/fs"
)

//go:embed kits
var kits embed.FS

// Kits has a folder for each kit that ships with lacode.
func Kits() fs.FS {
	folders, _ := fs.Sub(kits, "kits") // embedded above
	return folders
}

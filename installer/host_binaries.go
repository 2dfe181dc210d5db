package installer

import (
	"os"
	"path/filepath"

	"github.com/lacode-dev/lacode/internal/edits"
)

// releaseFolders lists where a release keeps its binaries for other platforms:
// an archive beside this program, and a package or an install in its lib folder.
func releaseFolders(self string) []string {
	// macOS gives the path by which the program was started, which may be a symlink.
	if file, err := filepath.EvalSymlinks(self); err == nil {
		self = file
	}
	return []string{filepath.Dir(self), filepath.Join(filepath.Dir(self), "../lib/lacode")}
}

// hostBinaries plans to install a release's Linux binaries together with a
// Mac's own. A Mac's binary cannot run on a Linux host, so without them the
// installed lacode could neither link nor repair one.
func (l *laptop) hostBinaries() (wants []edits.Want) {
	self, err := os.Executable()
	if err != nil {
		return nil
	}
	for _, arch := range []string{"amd64", "arm64"} {
		name := "lacode-linux-" + arch
		for _, folder := range releaseFolders(self) {
			content, err := os.ReadFile(filepath.Join(folder, name))
			if err != nil {
				continue
			}
			want := edits.File(filepath.Join(filepath.Dir(l.paths.Binary()), "../lib/lacode", name), content, 0o755)
			want.Note = "lacode for hosts that run Linux on " + arch
			wants = append(wants, want)
			break
		}
	}
	return wants
}

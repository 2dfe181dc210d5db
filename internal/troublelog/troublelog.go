// Package troublelog keeps a small file of what one link dropped or had to try again.
//
// The far end's stderr is lost with its link, and that of `lacode receive` goes
// to the host, so neither can leave this to the service manager's journal.
package troublelog

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
)

// File is the log's name. The one before it ends in .1.
const File = "trouble.log"

const maxSize = 256 << 10

// New returns a logger whose warnings go to the file in the folder that dir
// returns. It never creates the folder, so that nothing comes back after an uninstall.
func New(dir func() string) *slog.Logger {
	return slog.New(slog.NewTextHandler(writer(dir), &slog.HandlerOptions{Level: slog.LevelWarn}))
}

// A writer opens the file for each line, since several processes share it.
type writer func() string

func (dir writer) Write(line []byte) (int, error) {
	path := filepath.Join(dir(), File)
	if info, err := os.Stat(path); err == nil && info.Size() >= maxSize {
		_ = os.Rename(path, path+".1") // another process may have done it just now
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return 0, err
	}
	written, err := file.Write(line)
	return written, errors.Join(err, file.Close())
}

package edits

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/jsonc"
)

// The largest files that are read, to replace them whole and to edit their lines.
const (
	maxFile = 256 << 20
	maxText = 16 << 20
)

// sizeLimit is the largest file that an edit of this kind reads.
func (k Kind) sizeLimit() int64 {
	switch k {
	case KindSetting, KindEntry:
		return jsonc.MaxSize
	case KindLine, KindBlock:
		return maxText
	}
	return maxFile
}

// A state is what stands at a path. The zero value is nothing.
type state struct {
	exists, folder bool
	content        []byte
	mode           fs.FileMode
}

func (s state) sameContent(other state) bool {
	return s.exists == other.exists && s.folder == other.folder && bytes.Equal(s.content, other.content)
}

func (s state) equal(other state) bool { return s.sameContent(other) && s.mode == other.mode }

// fingerprint tells apart the contents that a path can have.
func (s state) fingerprint() string {
	switch {
	case !s.exists:
		return ""
	case s.folder:
		return "folder"
	}
	return sum(s.content)
}

// holding returns the state of the file with new content. mode applies only if the file is new.
func (s state) holding(content []byte, mode fs.FileMode) state {
	if s.exists {
		mode = s.mode
	}
	return state{exists: true, content: content, mode: mode}
}

func readState(path string, limit int64) (state, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return state{}, nil
	} else if err != nil {
		return state{}, err
	}
	s := state{exists: true, folder: info.IsDir(), mode: info.Mode().Perm()}
	if !s.folder {
		s.content, err = disk.Read(path, limit)
	}
	return s, err
}

// Target follows every symlink in a path, also where its end does not exist yet.
func Target(path string) (string, error) {
	target, err := disk.Resolve(path)
	if err != nil {
		return path, err
	}
	if exists(target) {
		return target, nil
	}
	dir, err := Target(filepath.Dir(target))
	return filepath.Join(dir, filepath.Base(target)), err
}

// SameTarget reports whether two paths are one after their symlinks, even if that does not exist.
func SameTarget(a, b string) bool {
	first, err := Target(a)
	second, _ := Target(b)
	return err == nil && first == second
}

func isLink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}

// checkWritable says why target cannot be replaced. A read-only file is refused, although a rename could replace it.
func checkWritable(target string, now state) error {
	if now.exists && !now.folder && now.mode&0o200 == 0 {
		return fmt.Errorf("it is read-only: %w", fs.ErrPermission)
	}
	dir := filepath.Dir(target)
	if missing := Missing(dir); len(missing) > 0 {
		dir = filepath.Dir(missing[len(missing)-1])
	}
	if err := unix.Access(dir, unix.W_OK); err != nil {
		return fmt.Errorf("%s: %w", dir, err)
	}
	return nil
}

// IsReadOnly reports whether a step was blocked because its place cannot be written to.
func IsReadOnly(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) || errors.Is(err, syscall.ENOTDIR)
}

// temporary returns the path of target's staged content. The name is fixed, so that a later run
// finds it, and has no extension, so that no program loads it as a plugin or a setting.
func temporary(target string) string {
	return filepath.Join(filepath.Dir(target), ".lacode-new-"+sum([]byte(filepath.Base(target)))[:12])
}

// stage writes target's temporary file, durably.
func (r *Record) stage(target string, content []byte, mode fs.FileMode) error {
	if err := r.remove(temporary(target)); err != nil {
		return err
	}
	r.beforeChange()
	file, err := os.OpenFile(temporary(target), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	r.beforeChange()
	// Linux caches a file in pieces as large as its writes, and maps a whole piece when a program
	// touches it. Written at once, all of lacode's binary would be resident in each of its processes.
	for piece := range slices.Chunk(content, 64<<10) {
		if _, err := file.Write(piece); err != nil {
			return err
		}
	}
	return errors.Join(file.Chmod(mode), file.Sync())
}

func (r *Record) rename(from, to string) error {
	r.beforeChange()
	return os.Rename(from, to)
}

func (r *Record) remove(path string) error {
	if !exists(path) {
		return nil
	}
	r.beforeChange()
	return disk.Remove(path)
}

func (r *Record) chmod(path string, mode fs.FileMode) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	r.beforeChange()
	return os.Chmod(path, info.Mode()&^fs.ModePerm|mode)
}

func (r *Record) makeFolder(path string, mode fs.FileMode) error {
	if exists(path) {
		return nil
	}
	if err := r.makeFolder(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	r.beforeChange()
	return os.MkdirAll(path, mode)
}

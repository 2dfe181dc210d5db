package kit

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// maxEntries bounds the walk of a kit whose symlinks lead to the same folders again and again.
const maxEntries = 10 * MaxFiles

// A folder reads the files below one place, and follows no symlink out of it.
type folder struct {
	files fs.FS
	// root is its path on the disk, without symlinks. It is empty for a kit that ships with lacode.
	root string
	// shown stands before each path in an error, and ends with a slash.
	shown   string
	budget  Budget
	entries int
}

func openFolder(dir, shown string) (*folder, error) {
	root, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", shown, cause(err))
	}
	return &folder{files: os.DirFS(root), root: root, shown: shown + "/"}, nil
}

// cause is an error without the path that the caller names in its own way.
func cause(err error) error {
	if failed := new(fs.PathError); errors.As(err, &failed) {
		return failed.Err
	}
	return err
}

func (f *folder) fail(name string, err error) error {
	return fmt.Errorf("%s: %w", path.Clean(f.shown+name), cause(err))
}

// stat follows a symlink, if that stays inside the folder.
func (f *folder) stat(name string) (fs.FileInfo, error) {
	info, err := fs.Lstat(f.files, name)
	if err != nil {
		return nil, f.fail(name, err)
	}
	if info.Mode()&fs.ModeSymlink == 0 {
		return info, nil
	}
	target, err := filepath.EvalSymlinks(filepath.Join(f.root, name))
	if err != nil {
		return nil, f.fail(name, errors.New("this symlink leads nowhere; mend it or remove it"))
	}
	if !strings.HasPrefix(target+"/", f.root+"/") {
		return nil, f.fail(name, fmt.Errorf("this symlink leaves the kit, to %s; put a copy in its place", target))
	}
	return os.Stat(target)
}

// list names what a folder holds, without the clutter of version control, file managers and Python.
func (f *folder) list(name string) (names []string, err error) {
	entries, err := fs.ReadDir(f.files, name)
	if err != nil {
		return nil, f.fail(name, err)
	}
	f.entries += len(entries)
	if f.entries > maxEntries {
		return nil, f.fail(".", fmt.Errorf("it has too many files and folders: %w; take some out", ErrTooLarge))
	}
	for _, entry := range entries {
		clutter := slices.Contains([]string{".git", ".DS_Store", "Thumbs.db", "__pycache__"}, entry.Name()) || strings.HasPrefix(entry.Name(), "._")
		if !clutter {
			names = append(names, entry.Name())
		}
	}
	return names, nil
}

// read counts a file against the limits before it reads it.
func (f *folder) read(name string, info fs.FileInfo) (File, error) {
	if !info.Mode().IsRegular() {
		return File{}, f.fail(name, errors.New("it is not a regular file; remove it"))
	}
	if err := f.budget.Spend(info.Size()); err != nil {
		return File{}, f.fail(".", err)
	}
	file, err := f.files.Open(name)
	if err != nil {
		return File{}, f.fail(name, err)
	}
	defer func() { _ = file.Close() }()
	content := make([]byte, info.Size())
	if _, err := io.ReadFull(file, content); err != nil {
		return File{}, f.fail(name, err)
	}
	return File{Path: name, Executable: info.Mode()&0o100 != 0, Content: content}, nil
}

// readAll reads a file, or everything below a folder. above has the folders that the walk is inside of.
func (f *folder) readAll(name string, above []fs.FileInfo) (files []File, err error) {
	info, err := f.stat(name)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		file, err := f.read(name, info)
		return []File{file}, err
	}
	if slices.ContainsFunc(above, func(outer fs.FileInfo) bool { return os.SameFile(outer, info) }) {
		return nil, f.fail(name, errors.New("a symlink leads back to this folder from inside it; remove that symlink"))
	}
	children, err := f.list(name)
	if err != nil {
		return nil, err
	}
	for _, child := range children {
		more, err := f.readAll(path.Join(name, child), append(above, info))
		if err != nil {
			return nil, err
		}
		files = append(files, more...)
	}
	return files, nil
}

// readSkill reads the folder dir, and gives its files the paths that they have in a kit.
func (f *folder) readSkill(dir, name string) ([]File, error) {
	files, err := f.readAll(dir, nil)
	for i := range files {
		below := strings.TrimPrefix(files[i].Path, dir+"/")
		if strings.EqualFold(below, SkillFile) {
			below = SkillFile
		}
		files[i].Path = path.Join(Skill.Folder(), name, below)
	}
	return files, err
}

// ReadSkill reads a skill's folder outside any kit. shown is how errors name that folder.
func ReadSkill(dir, shown string) ([]File, error) {
	f, err := openFolder(dir, shown)
	if err != nil {
		return nil, err
	}
	return f.readSkill(".", filepath.Base(dir))
}

// MarkdownName is a Markdown file's name without its extension, in any letter case.
func MarkdownName(file string) (name string, isMarkdown bool) {
	extension := path.Ext(file)
	return strings.TrimSuffix(file, extension), strings.EqualFold(extension, ".md")
}

// readKind reads one of a kit's four folders. ignored has what is no item of that kind.
func (f *folder) readKind(kind Kind, dir string) (files []File, ignored []string, err error) {
	if _, err := f.stat(dir); err != nil {
		return nil, nil, err
	}
	children, err := f.list(dir)
	if err != nil {
		return nil, nil, err
	}
	for _, child := range children {
		if strings.HasPrefix(child, ".") {
			continue
		}
		at := path.Join(dir, child)
		info, err := f.stat(at)
		if err != nil {
			return nil, nil, err
		}
		var more []File
		switch name, isMarkdown := MarkdownName(child); {
		case kind == Skill && info.IsDir():
			more, err = f.readSkill(at, child)
		case kind != Skill && isMarkdown && !info.IsDir():
			more = make([]File, 1)
			more[0], err = f.read(at, info)
			more[0].Path = ID{kind, name}.Path()
		default:
			ignored = append(ignored, f.shown+at)
		}
		if err != nil {
			return nil, nil, err
		}
		files = append(files, more...)
	}
	return files, ignored, nil
}

package receiver

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/mailbox"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
)

const (
	maxPrompts = 256 // for each host
	// promptLife is how long a prompt stays listed while its host is not connected.
	promptLife = 7 * 24 * time.Hour
)

type storedPrompt struct {
	Prompt
	Settles bool `json:"settles"`
}

type storedAnswer struct {
	wire.Answer
	// Where is InPopup or InTerminal. 0.1.0 did not store it.
	Where string `json:"where,omitempty"`
}

type storedTime struct {
	Time time.Time `json:"time"`
}

// A promptFolder is the mailbox of one waiting prompt. The promptSession that shows the prompt
// attends it, and its Problem says why the popup cannot be shown.
type promptFolder struct{ mailbox.Box }

func promptFolderAt(folder string) promptFolder { return promptFolder{mailbox.Box(folder)} }

func (r Receiver) promptFolder(host, id string) promptFolder {
	return promptFolderAt(r.hostFile(host, "prompts", "id-"+id))
}

// exists is true unless the prompt is known to be gone.
func (w promptFolder) exists() bool { return !disk.Gone(w.Path("prompt.json")) }

func (w promptFolder) load() (stored storedPrompt, err error) {
	err = disk.Load(w.Path("prompt.json"), &stored)
	return stored, err
}

// holds reports whether the folder has this very prompt, and not another with its id.
func (w promptFolder) holds(p Prompt) bool {
	stored, err := w.load()
	return err == nil && stored.mark() == p.mark()
}

func (w promptFolder) answer() (answer storedAnswer, answered bool) {
	err := disk.Load(w.Path("answer.json"), &answer)
	return answer, err == nil
}

// putAwayAt returns when the user last closed the popup, or the zero time.
func (w promptFolder) putAwayAt() time.Time {
	var stored storedTime
	_ = disk.Reload(w.Path("put-away.json"), &stored)
	return stored.Time
}

func (w promptFolder) putAway(at time.Time) {
	_ = disk.Overwrite(w.Path("put-away.json"), storedTime{at}) // it matters only after a reconnect
}

// lockAnswers takes the lock that keeps giving an answer and closing the prompt from overlapping.
func (w promptFolder) lockAnswers(ctx context.Context) (unlock func(), err error) {
	return disk.Lock(ctx, filepath.Join(filepath.Dir(w.Path()), "answers.lock"))
}

var errTooLate = errors.New("too late: the prompt was already answered or withdrawn")

// give stores the first answer, and wakes the session that will carry it.
// An answer belongs to one text, so it is refused if the id now stands for another.
func (w promptFolder) give(ctx context.Context, to Prompt, answer storedAnswer) error {
	unlock, err := w.lockAnswers(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	_, answered := w.answer()
	stored, err := w.load()
	if answered || disk.Missing(err) || err == nil && stored.mark() != to.mark() {
		return errTooLate
	} else if err != nil {
		return err
	}
	// Ring before syncing, so that the answer travels while the disk catches up.
	if err := disk.Overwrite(w.Path("answer.json"), answer); err != nil {
		return err
	}
	w.Ring()
	for _, path := range []string{w.Path("answer.json"), w.Path()} {
		// A stock client's session removes the folder as soon as it has sent the answer.
		if err := disk.Sync(path); err != nil && !disk.Missing(err) {
			return err
		}
	}
	return nil
}

// close removes the prompt, and returns the answer that it had.
func (w promptFolder) close(ctx context.Context) (answer storedAnswer, answered bool, err error) {
	unlock, err := w.lockAnswers(ctx)
	if err != nil {
		return answer, false, err
	}
	defer unlock()
	answer, answered = w.answer()
	err = disk.Remove(w.Path("prompt.json"))
	w.Ring()
	return answer, answered, errors.Join(err, os.RemoveAll(w.Path()))
}

// attach stores the prompt and makes this session the one that shows it. changed is poked whenever
// the prompt may have been answered or closed.
func (r Receiver) attach(ctx context.Context, from origin, stored storedPrompt, changed wait.Signal) (w promptFolder, detach func(), err error) {
	w = r.promptFolder(from.name, stored.ID)
	hasRoom := w.exists()
	if !hasRoom {
		hasRoom = r.makeRoom(from, filepath.Dir(w.Path()))
	}
	if !hasRoom {
		return w, nil, replyError{wire.Refused, fmt.Errorf("%d prompts from %s are waiting already", maxPrompts, from.name)}
	}
	if earlier, err := w.load(); err == nil && earlier.mark() != stored.mark() && w.Attended() {
		return w, nil, replyError{wire.Refused, fmt.Errorf("another prompt is open under the id %s; use a new one", stored.ID)}
	}
	detach, err = w.Open(ctx, changed)
	if err != nil {
		return w, nil, err
	}
	if err := w.store(ctx, stored); err != nil {
		detach()
		return w, nil, err
	}
	return w, detach, nil
}

// store writes the prompt. It keeps an earlier answer and put-away time only if this is a resend of
// the same prompt.
func (w promptFolder) store(ctx context.Context, next storedPrompt) error {
	unlock, err := w.lockAnswers(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	earlier, err := w.load()
	if isStorageError(err) && !disk.Missing(err) {
		return err
	}
	if err != nil || !earlier.Settles || earlier.mark() != next.mark() {
		if err := errors.Join(disk.Remove(w.Path("answer.json")), disk.Remove(w.Path("put-away.json"))); err != nil {
			return err
		}
	}
	return disk.Overwrite(w.Path("prompt.json"), next)
}

// makeRoom reports whether a host may have another prompt. If the host has too many, it removes the
// oldest that no session holds.
func (r Receiver) makeRoom(from origin, dir string) bool {
	folders := subfolders(dir)
	if len(folders) < maxPrompts {
		return true
	}
	age := func(folder string) time.Duration {
		if info, err := os.Stat(folder); err == nil {
			return time.Since(info.ModTime())
		}
		return 0
	}
	oldest := ""
	for _, folder := range folders {
		if !promptFolderAt(folder).Attended() && age(folder) >= age(oldest) {
			oldest = folder
		}
	}
	if oldest == "" {
		return false
	}
	if err := os.RemoveAll(oldest); err != nil {
		return false
	}
	r.log(from).Warn("dropped the oldest prompt that has no session, to make room", "prompt", filepath.Base(oldest))
	return true
}

func subfolders(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.IsDir() {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

// Waiting lists the prompts that have no answer yet, oldest first.
func (r Receiver) Waiting() []Prompt {
	var prompts []Prompt
	for _, host := range subfolders(filepath.Join(r.Dir, "hosts")) {
		for _, folder := range subfolders(filepath.Join(host, "prompts")) {
			w := promptFolderAt(folder)
			stored, err := w.load()
			if _, answered := w.answer(); answered || err != nil {
				continue
			}
			stored.Connected = w.Attended()
			if stored.Connected {
				stored.Problem = w.Problem()
			}
			if stored.Connected || stored.Settles && time.Since(stored.Time) < promptLife {
				prompts = append(prompts, stored.Prompt)
			}
		}
	}
	slices.SortFunc(prompts, func(a, b Prompt) int { return a.Time.Compare(b.Time) })
	return prompts
}

// Rename carries what is known of a host's notices over to its new name, so
// that a resend shows nothing twice. Its open prompts come again by themselves.
func (r Receiver) Rename(from, to string) error {
	if err := errors.Join(r.ForgetPrompts(from), os.RemoveAll(r.hostFile(to))); err != nil {
		return err
	}
	if err := os.Rename(r.hostFile(from), r.hostFile(to)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// ForgetPrompts drops the prompts of a host that will never settle them.
func (r Receiver) ForgetPrompts(host string) error { return os.RemoveAll(r.hostFile(host, "prompts")) }

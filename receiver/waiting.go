package receiver

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/bell"
	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/wire"
)

const (
	maxPrompts = 256 // for each host
	// promptLife ends a prompt whose host has not been heard from since.
	promptLife = 7 * 24 * time.Hour
)

// A Choice is one possible answer to a Prompt.
type Choice = wire.Choice

// A Prompt is a notice that waits for an answer.
type Prompt struct {
	ID      string    `json:"id"`
	Host    string    `json:"host"`
	Time    time.Time `json:"time"`
	Title   string    `json:"title"`
	Place   string    `json:"place,omitempty"`
	Body    string    `json:"body"`
	Detail  string    `json:"detail,omitempty"`
	Choices []Choice  `json:"choices"`
	// FreeText says that any typed answer will do.
	FreeText bool `json:"free_text,omitempty"`
	// Connected is false while the link is down. An answer is then kept until it returns.
	Connected bool `json:"-"`
}

type storedPrompt struct {
	Prompt
	Settles bool `json:"settles"`
}

type storedAnswer struct {
	Choice string `json:"choice"`
}

// A waiting is the folder of one prompt. The session that shows it holds the lock in it.
type waiting string

func (r Receiver) waiting(host, id string) waiting {
	return waiting(r.hostFile(host, "prompts", "id-"+id))
}

func (w waiting) path(name string) string { return filepath.Join(string(w), name) }

func (w waiting) exists() bool {
	_, err := os.Stat(w.path("prompt.json"))
	return err == nil
}

func (w waiting) answer() (choice string, answered bool) {
	var stored storedAnswer
	err := disk.Load(w.path("answer.json"), &stored)
	return stored.Choice, err == nil
}

// lockAnswers makes giving an answer and closing the prompt exclude each other.
func (w waiting) lockAnswers(ctx context.Context) (unlock func(), err error) {
	return disk.Lock(ctx, filepath.Join(filepath.Dir(string(w)), "answers.lock"))
}

var errTooLate = errors.New("too late: the prompt was already answered or withdrawn")

// give stores the first answer, and wakes the session that will carry it.
func (w waiting) give(ctx context.Context, choice string) error {
	unlock, err := w.lockAnswers(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if _, answered := w.answer(); answered || !w.exists() {
		return errTooLate
	}
	// The answer sets off while the disk catches up.
	if err := disk.Overwrite(w.path("answer.json"), storedAnswer{choice}); err != nil {
		return err
	}
	bell.Ring(w.path("bell"))
	return errors.Join(disk.Sync(w.path("answer.json")), disk.Sync(string(w)))
}

// close removes the prompt, and returns the answer that it had.
func (w waiting) close(ctx context.Context) (choice string, answered bool, err error) {
	unlock, err := w.lockAnswers(ctx)
	if err != nil {
		return "", false, err
	}
	defer unlock()
	choice, answered = w.answer()
	err = disk.Remove(w.path("prompt.json"))
	bell.Ring(w.path("bell"))
	return choice, answered, errors.Join(err, os.RemoveAll(string(w)))
}

// attach makes this session the one that shows the prompt.
func (r Receiver) attach(ctx context.Context, from origin, n wire.Notice) (w waiting, unlock func(), err error) {
	w = r.waiting(from.name, n.ID)
	if !w.exists() && !makeRoom(filepath.Dir(string(w))) {
		return "", nil, setback{wire.Refused, fmt.Errorf("%d prompts from %s are waiting already", maxPrompts, from.name)}
	}
	if unlock, err = disk.Lock(ctx, w.path("lock")); err != nil {
		return "", nil, err
	}
	err = disk.Overwrite(w.path("prompt.json"), storedPrompt{Settles: n.Settles, Prompt: Prompt{
		ID: n.ID, Host: from.name, Time: time.Now(), Title: n.Title, Place: n.Place, Body: n.Body, Detail: n.Detail,
		Choices: append([]Choice{}, n.Choices...), FreeText: n.FreeText,
	}})
	if err != nil {
		unlock()
	}
	return w, unlock, err
}

// makeRoom removes a prompt that no session holds, once a host has too many.
func makeRoom(dir string) bool {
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
		if !disk.Held(waiting(folder).path("lock")) && age(folder) >= age(oldest) {
			oldest = folder
		}
	}
	return oldest != "" && os.RemoveAll(oldest) == nil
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
			w := waiting(folder)
			var stored storedPrompt
			if _, answered := w.answer(); answered || disk.Load(w.path("prompt.json"), &stored) != nil {
				continue
			}
			stored.Connected = disk.Held(w.path("lock"))
			if stored.Connected || stored.Settles && time.Since(stored.Time) < promptLife {
				prompts = append(prompts, stored.Prompt)
			}
		}
	}
	slices.SortFunc(prompts, func(a, b Prompt) int { return a.Time.Compare(b.Time) })
	return prompts
}

// Answer answers a prompt with the key or label of a choice, in any letter case,
// or with free text where the prompt takes it.
func (r Receiver) Answer(ctx context.Context, p Prompt, answer string) error {
	choice, err := p.choose(wire.Clean(answer))
	if err != nil {
		return err
	}
	return r.waiting(p.Host, p.ID).give(ctx, choice)
}

func (p Prompt) choose(answer string) (string, error) {
	keys := make([]string, len(p.Choices))
	for i, c := range p.Choices {
		keys[i] = c.Key
	}
	loosely := slices.IndexFunc(p.Choices, func(c Choice) bool {
		return strings.EqualFold(c.Key, answer) || strings.EqualFold(c.Label, answer)
	})
	switch {
	case slices.Contains(keys, answer):
		return answer, nil
	case answer == "":
		return "", errors.New("the answer is empty")
	case loosely >= 0:
		return keys[loosely], nil
	case !p.FreeText:
		return "", fmt.Errorf("%q is not one of the choices: %s", answer, strings.Join(keys, ", "))
	case len(answer) > wire.MaxAnswer:
		return "", errors.New("an answer can hold at most 8 KiB")
	}
	return answer, nil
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

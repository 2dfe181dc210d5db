package receiver

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/lacode-dev/lacode/internal/argv"
	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/lines"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
)

const (
	// maxSummaryBytes is twice what a sender puts under one summary.
	maxSummaryBytes = 8 << 20
	// storageWarningPace is the least time between two popups about a disk that cannot be written.
	storageWarningPace = 10 * time.Minute
)

// announce logs the notices that are new, and shows those not yet shown under one popup.
func (r Receiver) announce(ctx context.Context, from origin, arrivals []arrival) error {
	c, err := r.claim(ctx, from, arrivals)
	if err != nil {
		return err
	}
	return r.showClaimed(ctx, from, c)
}

// summary announces the notices on stdin.
func (r Receiver) summary(ctx context.Context, from origin, count int, stdin io.Reader) error {
	c, err := r.claimMembers(ctx, from, count, stdin)
	if err != nil {
		return err
	}
	return r.showClaimed(ctx, from, c)
}

// claimMembers reads the notices of a summary and claims them. It reads one summary per host at a
// time, which limits the memory that a host can take.
func (r Receiver) claimMembers(ctx context.Context, from origin, count int, stdin io.Reader) (claim, error) {
	unlock, err := disk.Lock(ctx, r.hostFile(from.name, "summary.lock"))
	if err != nil {
		return claim{}, err
	}
	defer unlock()
	members, err := readMembers(stdin, count)
	if err != nil {
		return claim{}, err
	}
	return r.claim(ctx, from, members)
}

func readMembers(stdin io.Reader, count int) ([]arrival, error) {
	tooMany := replyError{wire.Refused, fmt.Errorf("a summary can bring at most %d notices and 8 MiB", wire.MaxMembers)}
	if count > wire.MaxMembers {
		return nil, tooMany
	}
	in := bufio.NewReader(stdin)
	members := make([]arrival, 0, count)
	for size := 0; len(members) < count; {
		line, _ := lines.Read(in, wire.MaxMemberLine) // an error gives an empty line, which fails to decode
		payload, whole := wire.DecodeMember(string(line))
		if !whole {
			return nil, fmt.Errorf("the summary broke off after %d of %d notices", len(members), count)
		}
		size += len(payload)
		if size > maxSummaryBytes {
			return nil, tooMany
		}
		if len(payload) > wire.MaxPayload {
			return nil, replyError{wire.Refused, wire.ErrTooLarge}
		}
		members = append(members, decode(payload))
	}
	return members, nil
}

func (r Receiver) showClaimed(ctx context.Context, from origin, c claim) error {
	if len(c.marks) == 0 {
		return r.commit(ctx, from, nil)
	}
	defer c.release()
	if err := r.showCapped(ctx, from, c.batch); err != nil {
		// "Away" promises that the notices are in the log.
		if unsynced := r.commit(ctx, from, nil); unsynced != nil {
			return unsynced
		}
		return err
	}
	if err := r.hold(context.WithoutCancel(ctx), c.held); err != nil {
		r.log(from).Warn("a mute's summary will lack some notices", "cause", err)
	}
	// The popup is up, so it is remembered even if the sender has gone. If that
	// fails, the reply is still "shown": any other would bring the popup again at each retry.
	if err := r.commit(context.WithoutCancel(ctx), from, c.marks); err != nil {
		r.log(from).Warn("showed a notice that may be missing from the log", "id", c.first.ID, "cause", err)
	}
	return nil
}

// A claim is the exclusive right to show some notices. It is a locked file that lists their marks.
// A resend of one of them waits for the claim to end, but no other notice or prompt does.
type claim struct {
	batch
	// held counts the muted notices. Those that are switched off are in neither held nor the batch.
	held held
	// marks are to be set once the popup is up. Without any there is nothing to show.
	marks   []fingerprint
	release func()
}

var errClaimed = errors.New("another session is showing the same notice")

// claim logs the arrivals that are new, and claims those that have not been shown.
func (r Receiver) claim(ctx context.Context, from origin, arrivals []arrival) (c claim, err error) {
	r.markQuiet(from, arrivals)
	patience, cancel := context.WithTimeout(ctx, 2*argv.TimeLimit)
	defer cancel()
	_ = wait.Until(patience, func() bool {
		c, err = r.tryClaim(ctx, from, arrivals)
		return !errors.Is(err, errClaimed)
	})
	return c, err
}

func (r Receiver) tryClaim(ctx context.Context, from origin, arrivals []arrival) (claim, error) {
	unlock, err := disk.Lock(ctx, r.hostFile(from.name, "lock"))
	if err != nil {
		return claim{}, err
	}
	defer unlock()
	// A claim ends after its marks are set, so the claims are read first.
	claimed := r.claimedMarks(from)
	unshown, err := r.record(ctx, from, arrivals, markShown)
	if err != nil || len(unshown) == 0 {
		return claim{}, err
	}
	c := claim{batch: batchOf(unshown), held: heldOf(from, unshown), marks: markShown.ofAll(unshown)}
	if slices.ContainsFunc(c.marks, func(mark fingerprint) bool { return claimed[mark] }) {
		return claim{}, errClaimed
	}
	c.release, err = writeClaim(ctx, r.hostFile(from.name, "showing", wire.NewID(12)), c.marks)
	if err != nil {
		return claim{}, err
	}
	return c, nil
}

// writeClaim makes a claim's file and locks it. The caller must hold the host's lock.
// The file is written first: if it existed already, ext4 would start to flush it before the popup.
func writeClaim(ctx context.Context, path string, marks []fingerprint) (release func(), err error) {
	err = os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		err = os.WriteFile(path, joinPrints(marks), 0o600)
	}
	var unlock func()
	if err == nil {
		unlock, err = disk.Lock(ctx, path)
	}
	if err != nil {
		_ = os.Remove(path)
		return nil, err
	}
	return func() {
		_ = os.Remove(path)
		unlock()
	}, nil
}

// claimedMarks returns the marks in all of a host's claims, and removes the claims of processes
// that have died. The caller must hold the host's lock.
func (r Receiver) claimedMarks(from origin) fingerprints {
	claimed := fingerprints{}
	files, _ := os.ReadDir(r.hostFile(from.name, "showing"))
	for _, file := range files {
		path := r.hostFile(from.name, "showing", file.Name())
		if !disk.Held(path) {
			_ = os.Remove(path)
			continue
		}
		marks, _ := os.ReadFile(path)
		for stored := bytes.NewBuffer(marks); stored.Len() >= fingerprintSize; {
			claimed[fingerprint(stored.Next(fingerprintSize))] = true
		}
	}
	return claimed
}

func isStorageError(err error) bool { return errors.As(err, new(*fs.PathError)) }

// warnOfStorage tells the user that notices are held up because the disk cannot be written. It
// keeps the time of the next warning as a lock file's modification time, which can be set on a full
// disk.
func (r Receiver) warnOfStorage(ctx context.Context, from origin, cause string) {
	path, now := filepath.Join(r.Dir, "log.lock"), time.Now()
	info, err := os.Stat(path)
	if err != nil || info.ModTime().After(now) && info.ModTime().Sub(now) <= storageWarningPace || r.Mutes.List().Covers(from.name, "") {
		return
	}
	next := now.Add(storageWarningPace)
	if err := os.Chtimes(path, next, next); err != nil {
		return
	}
	warning := wire.Notice{
		Kind: "storage", Urgency: wire.Critical, Icon: wire.IconError,
		Title: "Notices are held up", Body: "lacode cannot store them: " + wire.Cut(cause, 300),
	}
	_, _ = r.Desktop.Show(ctx, r.popup(from, warning, "")) // the sender hears of the failure anyway
}

package receiver

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/wire"
)

// A host's "seen" file is a header followed by fingerprints, oldest first. It is read for every
// notice, so it is kept apart from the much larger log.
const (
	seenHeader      = "lacode/1"
	fingerprintSize = 8
	// seenKept covers both marks of every notice in a full outbox, and some more.
	seenKept = 2*wire.MaxMembers + 4000
)

// A mark is something that has happened to a notice.
type mark string

const (
	markLogged  mark = "logged"
	markShown   mark = "shown"
	markSettled mark = "settled"
	// markAsked applies to a prompt's id together with its text.
	markAsked mark = "asked"
)

type fingerprint [fingerprintSize]byte

func (m mark) of(id string) fingerprint {
	sum := sha256.Sum256([]byte(string(m) + " " + id))
	return fingerprint(sum[:fingerprintSize])
}

func (m mark) ofAll(arrivals []arrival) []fingerprint {
	prints := make([]fingerprint, len(arrivals))
	for i, a := range arrivals {
		prints[i] = m.of(a.ID)
	}
	return prints
}

func joinPrints(prints []fingerprint) (joined []byte) {
	for _, print := range prints {
		joined = append(joined, print[:]...)
	}
	return joined
}

type fingerprints map[fingerprint]bool

// add adds a fingerprint, and reports whether it is new.
func (set fingerprints) add(print fingerprint) bool {
	isNew := !set[print]
	set[print] = true
	return isNew
}

// lookUp says which of these marks the host has.
func (r Receiver) lookUp(host string, marks []fingerprint) (fingerprints, error) {
	all, err := r.readSeen(host)
	if err != nil {
		return nil, err
	}
	seen := fingerprints{}
	var wanted [256]bool // a filter on the first byte, which saves most map lookups
	for _, print := range marks {
		seen[print], wanted[print[0]] = false, true
	}
	for stored := range slices.Chunk(all, fingerprintSize) {
		if !wanted[stored[0]] {
			continue
		}
		if _, asked := seen[fingerprint(stored)]; asked {
			seen[fingerprint(stored)] = true
		}
	}
	return seen, nil
}

func (r Receiver) readSeen(host string) ([]byte, error) {
	path := r.hostFile(host, "seen")
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if len(data) < len(seenHeader) {
		return nil, nil
	}
	if bytes.HasPrefix(data, []byte("lacode/")) && !bytes.HasPrefix(data, []byte(seenHeader)) {
		return nil, fmt.Errorf("%s was %w", path, disk.ErrFormat)
	}
	return data[len(seenHeader) : len(data)-len(data)%fingerprintSize], nil
}

// remember adds fingerprints to a host's "seen" file, and trims the file when it is too long. The
// caller must hold the log's lock.
func (r Receiver) remember(host string, prints []fingerprint) (err error) {
	if len(prints) == 0 {
		return nil
	}
	added := joinPrints(prints)
	path := r.hostFile(host, "seen")
	info, err := os.Stat(path)
	if err != nil || info.Size() < fingerprintSize || info.Size()%fingerprintSize != 0 || info.Size() > 2*seenKept*fingerprintSize {
		kept, err := r.readSeen(host)
		if err == nil {
			err = os.MkdirAll(filepath.Dir(path), 0o700)
		}
		if err != nil {
			return err
		}
		return disk.Write(path, slices.Concat([]byte(seenHeader), kept[max(0, len(kept)-seenKept*fingerprintSize):], added), 0o600)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(added)
	return errors.Join(err, file.Close())
}

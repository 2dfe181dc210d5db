package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/disk"
)

// TakeKits is among a record's Verbs if its agent adds [Store.KitText] to the session's system prompt.
const TakeKits = "kits"

const (
	kitsFile = "kits.json"
	// maxKitText bounds what kits add to each of a session's requests.
	maxKitText = 256 << 10
)

// A Kit is what one session has been given of a kit. It lies in the session's folder, and goes with that.
type Kit struct {
	Name  string    `json:"name"`
	Items []KitItem `json:"items"`
}

// A KitItem is one rule or skill, as text for a system prompt. One that the session does not get has no text.
type KitItem struct {
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	Digest string `json:"digest"`
	Text   string `json:"text"`
}

type storedKits struct {
	Kits []Kit `json:"kits"`
}

// Kits lists those that a session has been given.
func (s Store) Kits(id string) []Kit {
	var stored storedKits
	if IsID(id) {
		_ = disk.Reload(s.box(id).Path(kitsFile), &stored) // most sessions have no such file
	}
	return stored.Kits
}

// KitText is what a session's kits add to its system prompt.
func (s Store) KitText(id string) string { return KitText(s.Kits(id)) }

// KitText joins the items of some kits. One that two of them share is there once.
func KitText(kits []Kit) string {
	var texts []string
	for _, k := range kits {
		for _, item := range k.Items {
			if item.Text != "" && !slices.Contains(texts, item.Text) {
				texts = append(texts, item.Text)
			}
		}
	}
	return strings.Join(texts, "\n\n")
}

// ChangeKits gives a session the kits that change returns. With dryRun, it only checks that it could.
func (s Store) ChangeKits(ctx context.Context, id string, dryRun bool, change func(Record, []Kit) ([]Kit, error)) error {
	return s.editInPassing(ctx, id, func(r *Record) error {
		switch {
		case r.Ended:
			return ErrGone
		case !slices.Contains(r.Verbs, TakeKits):
			return fmt.Errorf("this %s session takes no kit of its own: only opencode, pi and omp do, once they have been started with this lacode; turn the kit on without --session", r.Agent)
		}
		kits, err := change(*r, s.Kits(id))
		switch path := s.box(id).Path(kitsFile); {
		case err != nil:
			return err
		case len(KitText(kits)) > maxKitText:
			return errors.New("a session takes at most 256 KiB of rules and skills, since they go into each of its requests; turn the kit on without --session")
		case dryRun:
			return nil
		case len(kits) == 0:
			return disk.Remove(path)
		default:
			return disk.Replace(path, storedKits{kits})
		}
	})
}

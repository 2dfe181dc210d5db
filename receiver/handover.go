package receiver

import (
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/mailbox"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
)

// A server reports a click only to the connection that sent the popup, but a receiver under sshd
// exits as soon as it has replied. So that receiver leaves the popup as a file in an Attendant's
// mailbox. Whichever of the two removes the file shows the popup, and the Attendant then leaves a
// receipt in its place.
const (
	handoverEnding, receiptEnding = ".popup.json", ".receipt.json"
	// handoverPatience is how long an Attendant has to take a popup, and receiptPatience how long to show it.
	handoverPatience, receiptPatience = 2 * time.Second, 4 * callLimit
)

type handover struct {
	Popup   Popup   `json:"popup"`
	Subject subject `json:"subject"`
}

type receipt struct {
	Handle string `json:"handle"`
	Error  string `json:"error"`
	// Absent means that the error is an absentError.
	Absent bool `json:"absent"`
}

var errNotTaken = errors.New("no attendant took the popup")

// handOver asks the Attendant to show a popup. If it returns errNotTaken, the caller must show it.
func (r Receiver) handOver(ctx context.Context, popup Popup, about subject) (handle string, err error) {
	box := mailbox.Box(r.Handover)
	name := box.Path(wire.NewID(12))
	if box == "" || !box.Attended() {
		return "", errNotTaken
	}
	if err := disk.Replace(name+handoverEnding, handover{popup, about}); err != nil {
		return "", errNotTaken
	}
	box.Ring()
	// From here on the popup may show, so keep waiting even if the sender leaves.
	awaitUpTo := func(limit time.Duration, done func() bool) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), limit)
		defer cancel()
		_ = wait.Until(ctx, done)
	}
	awaitUpTo(handoverPatience, func() bool { return disk.Gone(name + handoverEnding) })
	if os.Remove(name+handoverEnding) == nil {
		return "", errNotTaken
	}
	awaitUpTo(receiptPatience, func() bool { return !disk.Gone(name+receiptEnding) || !box.Attended() })
	var result receipt
	err = disk.Load(name+receiptEnding, &result)
	_ = os.Remove(name + receiptEnding)
	switch {
	case err != nil && !box.Attended():
		return "", errNotTaken // the Attendant was killed; a popup twice is better than none
	case result.Absent:
		return "", absentError{errors.New(result.Error)}
	case result.Error != "":
		return "", errors.New(result.Error)
	}
	return result.Handle, nil // with no receipt it will still show, as on a frozen server
}

// takeOver shows the popups in the mailbox, and clears away what killed receivers have left.
func (a Attendant) takeOver(ctx context.Context, box mailbox.Box) {
	files, _ := os.ReadDir(box.Path())
	for _, file := range files {
		path := box.Path(file.Name())
		if name, isPopup := strings.CutSuffix(path, handoverEnding); isPopup {
			a.showHandedOver(ctx, name)
		} else if strings.Contains(file.Name(), ".json") {
			if info, err := file.Info(); err == nil && time.Since(info.ModTime()) > time.Minute {
				_ = os.Remove(path)
			}
		}
	}
}

func (a Attendant) showHandedOver(ctx context.Context, name string) {
	var h handover
	err := disk.Load(name+handoverEnding, &h)
	if os.Remove(name+handoverEnding) != nil {
		return // its receiver has taken it back
	}
	var result receipt
	if err == nil {
		h.Subject.from = originOf(a.Host)
		result.Handle, err = a.Receiver().showOn(ctx, a.Desktop, h.Popup, h.Subject)
	}
	if err != nil {
		result.Error, result.Absent = err.Error(), errors.As(err, new(absentError))
	}
	_ = disk.Replace(name+receiptEnding, result) // without a receipt, the receiver times out and goes on
}

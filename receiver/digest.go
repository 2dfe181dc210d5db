package receiver

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/wire"
)

// digestLines leaves room for the footer in the six lines that GNOME draws.
const digestLines = 4

// A digest summarises many notices. It names the critical ones first, then the failures, then the
// newest.
type digest struct {
	Count    int `json:"count"`
	Failures int `json:"failures"`
	// Urgent counts the critical notices that are not failures.
	Urgent int `json:"urgent"`
	// These hold the newest titles of each group, oldest first. Only the titles in Critical already
	// start with their symbol.
	Critical []string `json:"critical"`
	Failed   []string `json:"failed"`
	Others   []string `json:"others"`
}

func digestOf(arrivals []arrival) (d digest) {
	for _, a := range arrivals {
		title := wire.Cut(a.Title, 100)
		one := digest{Count: 1}
		failed, critical := a.Kind == wire.KindError || a.Icon == wire.IconError, a.Urgency == wire.Critical
		switch {
		case failed && critical:
			one.Failures, one.Critical = 1, []string{"✗ " + title}
		case critical:
			one.Urgent, one.Critical = 1, []string{"! " + title}
		case failed:
			one.Failures, one.Failed = 1, []string{title}
		default:
			one.Others = []string{title}
		}
		d.add(one)
	}
	return d
}

// add merges a digest of later notices into d.
func (d *digest) add(later digest) {
	newest := func(titles, more []string) []string {
		titles = append(titles, more...)
		return titles[max(0, len(titles)-digestLines):]
	}
	d.Count, d.Failures, d.Urgent = d.Count+later.Count, d.Failures+later.Failures, d.Urgent+later.Urgent
	d.Critical, d.Failed, d.Others = newest(d.Critical, later.Critical), newest(d.Failed, later.Failed), newest(d.Others, later.Others)
}

// digestPopup builds the popup for a digest. It is critical if any of the notices is.
func (r Receiver) digestPopup(from origin, d digest, noun string, silent bool) Popup {
	n := wire.Notice{Kind: "summary", Title: fmt.Sprintf("%d %s", d.Count, noun), Urgency: wire.Normal, Icon: wire.IconInformation, Silent: silent}
	var lines []string
	for _, group := range []struct {
		mark   string
		titles []string
	}{{"", d.Critical}, {"✗ ", d.Failed}, {"• ", d.Others}} {
		for _, title := range slices.Backward(group.titles) {
			lines = append(lines, group.mark+title)
		}
	}
	if d.Urgent > 0 {
		n.Title, n.Icon = fmt.Sprintf("%s, %d urgent", n.Title, d.Urgent), wire.IconWarning
	}
	if d.Failures > 0 {
		n.Title, n.Icon = fmt.Sprintf("%s, %d failed", n.Title, d.Failures), wire.IconError
	}
	if len(d.Critical) > 0 {
		n.Urgency = wire.Critical
	}
	n.Body = strings.Join(lines[:min(len(lines), digestLines)], "\n")
	r.TitlesOnly = false // the body holds nothing but titles
	return r.popup(from, n, "All of them: lacode log")
}

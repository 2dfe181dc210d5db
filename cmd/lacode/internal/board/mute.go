package board

import (
	"context"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/lacode-dev/lacode/internal/mute"
)

// muted reports whether the row's session or host is muted. A mute of
// everything does not count, since the header shows that.
func (m *model) muted(r *row) bool {
	found, covered := m.snapshot.mutes.Find(scopeOf(r))
	return covered && found.Scope != mute.Scope{}
}

func scopeOf(r *row) mute.Scope {
	if r.key.kind == sessionRow {
		return mute.Scope{Host: r.Host, Session: r.ID}
	}
	return mute.Scope{Host: r.Host}
}

// muteWords is what the header says of the mutes.
func (m *model) muteWords() string {
	all, everything := m.snapshot.mutes.Find(mute.Scope{})
	switch {
	case everything && all.Until.IsZero():
		return "all muted"
	case everything:
		return "all muted until " + all.Until.Local().Format("15:04")
	case len(m.snapshot.mutes) > 0:
		return counted(len(m.snapshot.mutes), "mute")
	}
	return ""
}

// openMute offers each scope that the selected row lies in: to mute it, or to end its mute.
func (m *model) openMute() {
	u := &menu{title: "Popups", verb: "choose", cursor: noOption}
	offer := func(scope mute.Scope, label, name string) {
		if !slices.ContainsFunc(m.snapshot.mutes, func(held mute.Mute) bool { return held.Scope == scope }) {
			u.options = append(u.options, option{label: "Mute " + label + "…", opensDialog: true, choose: func() tea.Cmd {
				m.openDurations(scope, name)
				return nil
			}})
			return
		}
		u.options = append(u.options, m.unmuteOption(scope, label, name))
	}
	if m.row.key.kind == sessionRow {
		offer(scopeOf(m.row), "this session", m.row.name())
	}
	if m.row.key.kind != noRow {
		offer(mute.Scope{Host: m.row.Host}, m.row.Host, m.row.Host)
	}
	offer(mute.Scope{}, "everything", "Everything")
	// The mutes of other rows, and of sessions that have gone, can be ended from anywhere.
	if _, all := m.snapshot.mutes.Find(mute.Scope{}); !all && slices.ContainsFunc(m.snapshot.mutes, func(held mute.Mute) bool { return !held.Contains(scopeOf(m.row)) }) {
		u.options = append(u.options, m.unmuteOption(mute.Scope{}, "everything", "Everything"))
	}
	m.menu = u
}

func (m *model) unmuteOption(scope mute.Scope, label, name string) option {
	src := m.src
	return option{label: "Unmute " + label, choose: func() tea.Cmd {
		return m.report(name, func(context.Context) (string, error) { return "No longer muted.", src.Unmute(scope) })
	}}
}

func (m *model) openDurations(scope mute.Scope, name string) {
	src := m.src
	m.menu = &menu{title: "Mute: " + name, verb: "mute", back: m.openMute}
	for _, span := range []struct {
		words  string
		length time.Duration
	}{{"for 30 minutes", 30 * time.Minute}, {"for 2 hours", 2 * time.Hour}, {"for 8 hours", 8 * time.Hour}, {"until unmuted", 0}} {
		m.menu.options = append(m.menu.options, option{label: span.words, choose: func() tea.Cmd {
			return m.report(name, func(context.Context) (string, error) {
				return "Muted " + span.words + ". The board goes on.", src.Mute(scope, span.length)
			})
		}})
	}
}

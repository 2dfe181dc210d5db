package board

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/cmd/lacode/internal/app"
	"github.com/lacode-dev/lacode/internal/mute"
	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/wire"
)

// A snapshot is all that was known at one time. Nothing changes it once it is made.
type snapshot struct {
	// taken is when the reading began. It is zero until the first one.
	taken time.Time
	// rows has the prompts that belong to no session, then the sessions, then
	// the hosts that have a problem.
	rows    []*row
	summary string
	hosts   []app.HostView
	mutes   mute.List
	// problem says what could not be read.
	problem string
}

type rowKind int

const (
	noRow rowKind = iota
	sessionRow
	promptRow
	hostRow
)

// The states of a host's row.
const down, partial = session.State("down"), session.State("partial")

// A rowKey is a row's identity. Each host chooses its own ids.
type rowKey struct {
	kind     rowKind
	host, id string
}

// A row is a session, a prompt of no session, or a host with a problem.
// The last two fill in those fields of Session that the list shows.
type row struct {
	app.Session
	key     rowKey
	prompts []*prompt
}

// A promptKey stands for a prompt together with all that the user reads in it.
type promptKey string

type prompt struct {
	app.Prompt
	key promptKey
}

// takeSnapshot reads the sessions, prompts, hosts and mutes.
func takeSnapshot(src source, now time.Time) snapshot {
	overview, err := src.Overview()
	s := snapshot{taken: now, summary: overview.Summary(), hosts: overview.Hosts, mutes: src.Mutes()}
	if err != nil {
		s.problem = err.Error()
	}
	for _, p := range overview.Loose {
		request, _, _ := strings.Cut(p.Body, "\n")
		s.add(promptRow, app.Session{
			Session: session.Session{ID: p.ID, Agent: p.Agent, Title: p.Title, Project: p.Place, State: session.Waiting, Text: request},
			Host:    p.Host, Stale: !p.Connected, Prompts: []app.Prompt{p},
		})
	}
	for _, listed := range overview.Sessions {
		s.add(sessionRow, listed)
	}
	for _, host := range overview.Hosts {
		state := down
		if host.Live {
			state = partial
		}
		if host.Problem != "" {
			s.add(hostRow, app.Session{Session: session.Session{Title: host.Problem, State: state}, Host: host.Name})
		}
	}
	return s
}

func (s *snapshot) add(kind rowKind, listed app.Session) {
	r := &row{Session: listed, key: rowKey{kind, listed.Host, listed.ID}}
	for _, p := range listed.Prompts {
		key := fmt.Sprintf("%q %q %s %q %q %v", p.Host, p.ID, p.TextSum(), p.Kind, p.Setback, p.Choices)
		r.prompts = append(r.prompts, &prompt{p, promptKey(key)})
	}
	s.rows = append(s.rows, r)
}

func (s snapshot) equal(other snapshot) bool {
	samePrompt := func(a, b *prompt) bool { return a.key == b.key && a.Connected == b.Connected && a.Here == b.Here }
	sameRow := func(a, b *row) bool {
		return a.key == b.key && a.Stale == b.Stale && reflect.DeepEqual(&a.Session.Session, &b.Session.Session) &&
			slices.EqualFunc(a.prompts, b.prompts, samePrompt)
	}
	return s.problem == other.problem && slices.Equal(s.hosts, other.hosts) && reflect.DeepEqual(s.mutes, other.mutes) &&
		slices.EqualFunc(s.rows, other.rows, sameRow)
}

// expectsPrompt reports whether a session has just begun to wait, and its prompt is likely still on its way.
func (s snapshot) expectsPrompt() bool {
	return slices.ContainsFunc(s.rows, func(r *row) bool {
		return r.State == session.Waiting && len(r.prompts) == 0 && s.taken.Sub(r.Since).Abs() < 3*time.Second
	})
}

func indexOf(rows []*row, key rowKey) int {
	return slices.IndexFunc(rows, func(r *row) bool { return r.key == key })
}

func (r *row) indexOf(p *prompt) int {
	return slices.IndexFunc(r.prompts, func(other *prompt) bool { return p != nil && other.key == p.key })
}

func (r *row) title() string { return cmp.Or(strings.TrimSpace(r.Title), "new session") }

// name tells the user in a few words which row is meant.
func (r *row) name() string { return "“" + wire.Cut(r.title(), 48) + "” on " + r.Host }

func (r *row) project() string {
	return session.Session{Project: r.Project, Branch: r.Branch}.Place()
}

func (r *row) can(verb string) bool { return slices.Contains(r.Can, verb) }

// busy reports whether a message would have to queue, and a stop would have something to interrupt.
func (r *row) busy() bool {
	return r.State == session.Waiting || r.State == session.Limited || r.State == session.Working
}

func (r *row) needsUser() bool { return r.State == session.Waiting || r.Unseen || len(r.prompts) > 0 }

// matches reports whether each of the words, which are in lower case, is somewhere in the row.
func (r *row) matches(words []string) bool {
	fields := []string{r.ID, r.Host, r.Agent, r.Title, r.Project, r.Branch, r.Pane, string(r.State), r.Text}
	if r.Unseen {
		fields = append(fields, "unseen")
	}
	if r.Stale {
		fields = append(fields, "stale")
	}
	text := strings.ToLower(strings.Join(fields, " "))
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}

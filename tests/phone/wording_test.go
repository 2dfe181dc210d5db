package phone_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/lacode-dev/lacode/internal/phone"
	"github.com/lacode-dev/lacode/internal/presence"
	"github.com/lacode-dev/lacode/internal/wire"
)

func TestWhatAPushHolds(t *testing.T) {
	onOneServer(t, map[string]scenario{
		"by default": byDefault, "buttons": buttons, "the size limit": sizeLimit,
		"a backlog of 1,000": backlog, "many prompts": manyPrompts, "phone.command": aCommand,
	})
}

func byDefault(t *testing.T, h *host) {
	h.set(titlesOnly)
	h.state.Store(presence.Locked)
	n := permission("asked", "cat private")
	n.Agent, n.Session, n.Place, n.Detail = "private", "private", "private", "private"
	h.ask(n)
	h.send(wire.Notice{Title: "told", Kind: wire.KindDone, Body: "private", Place: "private"})
	h.pass(gathered)
	same(t, h.awaitPush("told").Message, "An agent has finished.")
	p := h.awaitPush("asked")
	same(t, []any{p.Title, p.Message, p.Priority, len(p.Actions)}, []any{"[devbox] asked", "An agent waits for your permission.", 4, 0})
	for _, p := range h.pushes() {
		if strings.Contains(p.Raw, "private") || strings.Contains(p.Raw, h.settings.Load().AnswerTopic) {
			t.Errorf("too much has left: %s", p.Raw)
		}
	}
}

func buttons(t *testing.T, h *host) {
	h.state.Store(presence.Locked)
	choose := func(body string, labels ...string) (n wire.Notice) {
		for i, label := range labels {
			n.Choices = append(n.Choices, wire.Choice{Key: fmt.Sprint(i), Label: label, Refuses: label == "No"})
		}
		n.Body = body
		return n
	}
	secrets := map[string]bool{}
	// ntfy would decode what looks like a mail's encoded word. The phone holds no more than these ten prompts.
	for title, c := range map[string]struct {
		wire.Notice
		want string
	}{
		"short":         {permission("", "make test"), "Allow once,Reject"},
		"long":          {permission("", strings.Repeat("x", 300)), "Reject"},
		"wide":          {permission("", strings.Repeat("字", 100)), "Reject"},
		"invisible":     {permission("", "ls\u200b"), "Reject"},
		"escaped":       {choose(strings.Repeat("&", 190), "Yes", "No"), "Yes,No"},
		"many lines":    {choose("1\n2\n3\n4", "Yes", "No"), "No"},
		"long label":    {choose("?", "Delete staging and production", "Keep", "No"), "No"},
		"four choices":  {choose("?", "A", "B", "C", "D"), ""},
		"=?utf-8?q?a?=": {choose("=?utf-8?q?b?=", "=?utf-8?q?No?=", "=?utf-8?q?=22?=", "==??="), "=?utf-8?q?No?=,=?utf-8?q?=22?=,==??="},
		"three choices": {choose("?", "A", "B", "C"), "A,B,C"},
	} {
		c.Title = title
		h.ask(c.Notice)
		p := h.awaitPush(title)
		same(t, title+": "+strings.Join(p.Labels(), ","), title+": "+c.want)
		if len(p.Actions) > 1 {
			contains(t, p.Message, c.Body)
		} else {
			contains(t, p.Message, "lacode answer "+p.Sequence)
		}
		for _, b := range p.Actions {
			if len(b.Body) < 26 || secrets[b.Body] {
				t.Errorf("the secret %q is short, or was used before", b.Body)
			}
			secrets[b.Body] = true
		}
	}
}

func sizeLimit(t *testing.T, h *host) {
	h.state.Store(presence.Locked)
	for i, body := range []string{
		strings.Repeat("x", 4095), strings.Repeat("x", 4096), strings.Repeat("<&>", 3000), strings.Repeat("😀\"\n", 6000),
	} {
		title := fmt.Sprint(i, body[:1000])
		h.send(wire.Notice{Title: title, Body: body, Place: strings.Repeat("&", 300)})
		h.pass(time.Minute)
		h.ask(wire.Notice{Title: fmt.Sprint("asked ", i), Heading: true, Body: body, Choices: []wire.Choice{{Key: "go"}, {Key: "no", Refuses: true}}})
		h.await("both pushes", func() bool { return len(h.pushes()) == 2*(i+1) })
		for _, p := range h.pushes()[2*i:] {
			// The phones' own services cut a payload of more than 4,000 bytes.
			if !strings.HasPrefix(p.Message, body[:60]) || !strings.Contains(p.Message, "…") || !utf8.ValidString(p.Message) || len(p.Raw) > 4000 {
				t.Errorf("a push of %d bytes: %s", len(p.Raw), p.Raw)
			}
		}
	}
	same(t, h.trouble(), "")
}

func backlog(t *testing.T, h *host) {
	for i := range 1000 {
		h.elapsed.Add(int64(10 * time.Millisecond))
		h.send(wire.Notice{Title: fmt.Sprint("notice ", i)})
	}
	h.pass(6 * time.Second) // only the first hundred have waited for 15 s
	h.awaitRest()
	same(t, h.titles(), []string{"1000 notices"})
	lines := strings.Split(h.pushes()[0].Message, "\n")
	same(t, []string{lines[0], lines[len(lines)-1]}, []string{"notice 999", "and 992 older ones"})
}

func manyPrompts(t *testing.T, h *host) {
	var askers []*asker
	for i := range 17 {
		askers = append(askers, h.ask(permission(fmt.Sprint("asked ", i), "ls")))
	}
	h.pass(time.Minute)
	h.pass(gathered)
	h.awaitPush("7 notices")
	same(t, len(h.pushes()), 11)
	askers[0].withdraw()
	same(t, h.awaitPush("asked 10").Labels(), []string{"Allow once", "Reject"})
}

// aCommand also shows that a program which fails holds ntfy up no more than it does the desktop.
func aCommand(t *testing.T, h *host) {
	dir := t.TempDir()
	out, broken := filepath.Join(dir, "out"), filepath.Join(dir, "broken")
	script := `[ -s "$0/broken" ] && exec cat "$0/broken" >&2; printf '%s|%s|%s|%s\n' "$1" "$2" "$LACODE_BODY" "$LACODE_HOST" >>"$0/out"`
	h.set(titlesOnly, func(s *phone.Settings) { s.Command = []string{"sh", "-c", script, dir, "{title}", "{body}"} })
	h.state.Store(presence.Locked)
	write(t, broken, "no network\n")
	h.send(wire.Notice{Title: "$(touch x)", Body: "-rf"})
	h.pass(gathered)
	h.awaitPush("$(touch x)")
	h.awaitTrouble("phone.command failed (no network)")
	write(t, broken, "")
	h.passUntil("the next try", time.Minute, func() bool { return !h.Busy() })
	same(t, read(out), "[devbox] $(touch x)| -rf|-rf|devbox\n")
	same(t, h.trouble(), "")

	h.set(func(s *phone.Settings) { s.Server, s.Notify.TitlesOnly = "", true })
	h.ask(permission("asked", "ls"))
	h.await("the prompt", func() bool { return strings.Contains(read(out), "[devbox] asked|An agent waits for your permission.|") })
}

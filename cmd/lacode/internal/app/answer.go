package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/machine"
	"github.com/lacode-dev/lacode/internal/running"
	"github.com/lacode-dev/lacode/internal/wire"
)

// A Prompt waits for an answer. It came from a host, or was asked on this machine.
type Prompt struct {
	wire.Notice
	Host string
	// Here means that the answer goes straight to the asker. Connected is false while it has to wait for a link.
	Here, Connected bool
	// Problem says why no popup shows it.
	Problem string

	answer func(context.Context, wire.Answer) error
}

// Prompts lists the waiting prompts: first those that reached this machine's desktop, then any others that were asked here.
func (a *App) Prompts() (prompts []Prompt) {
	inbox := a.Inbox()
	for _, p := range inbox.Waiting() {
		prompts = append(prompts, Prompt{
			Notice: p.Notice(), Host: p.Host, Connected: p.Connected, Problem: p.Problem,
			answer: func(ctx context.Context, typed wire.Answer) error {
				return inbox.AnswerWithReason(ctx, p, typed.Choice, typed.Reason)
			},
		})
	}
	outboxes, _ := a.outboxes() // status and doctor report the error
	for _, outbox := range outboxes {
		for _, p := range outbox.Prompts() {
			own := Prompt{Notice: p.Notice, Host: machine.Name(), Here: true, Connected: true, Problem: p.Problem, answer: p.Answer}
			i := slices.IndexFunc(prompts, func(other Prompt) bool { return other.ID == own.ID && other.Host == own.Host })
			if i < 0 {
				prompts = append(prompts, own)
			} else if own.Problem != "" || !prompts[i].Connected {
				prompts[i] = own
			}
		}
	}
	return prompts
}

// Prompt finds a waiting prompt by a prefix of its id, or by HOST/ID.
func (a *App) Prompt(id string) (Prompt, error) {
	p, err := pick(a.Prompts(), id, "prompts", Prompt.name)
	if !errors.Is(err, errNoMatch) {
		return p, err
	}
	if s, err := a.Session(id); err == nil {
		return p, notAPrompt(s)
	}
	return p, fmt.Errorf("no prompt %s is waiting, so it is too late if there was one; `lacode status` lists those that are", id)
}

// notAPrompt is the error for a session's id where a prompt's was expected. It does not pick the
// session's prompt for the user, since that may differ from the one that they read.
func notAPrompt(s Session) error {
	var ids []string
	for _, p := range s.Prompts {
		ids = append(ids, p.ID)
	}
	switch len(ids) {
	case 0:
		return fmt.Errorf("%s is a session, and has no prompt to answer; see `lacode show %[1]s`, or give it a message with `lacode send`", s.ID)
	case 1:
		return fmt.Errorf("%s is a session, and its prompt is %s; read it with `lacode answer %[2]s`", s.ID, ids[0])
	}
	return fmt.Errorf("%s is a session, and its prompts are %s; read them with `lacode show %[1]s`", s.ID, strings.Join(ids, ", "))
}

func (p Prompt) name() name { return name{p.Host, p.ID} }

// AnswerWords tells the user where their answer to the prompt has gone.
func (p Prompt) AnswerWords() string {
	switch {
	case p.Here:
		return "Answered."
	case p.Connected:
		return "Sent to " + p.Host + "."
	}
	return "Kept until the link to " + p.Host + " is back."
}

// A reading is the text that a prompt had when it was last printed.
type reading struct {
	Host string `json:"host"`
	ID   string `json:"id"`
	Text string `json:"text"`
}

func (r reading) isOf(p Prompt) bool { return r.Host == p.Host && r.ID == p.ID }

type storedReadings struct {
	Prompts []reading `json:"prompts"`
}

// maxReadings is how many readings are kept, which is as many prompts as one host can have open.
const maxReadings = 256

func (a *App) readingsFile() string { return a.Paths.State("inbox", "read.json") }

// readings lists the prompts that have been printed, oldest first.
func (a *App) readings() []reading {
	var stored storedReadings
	_ = disk.Reload(a.readingsFile(), &stored)
	return stored.Prompts
}

func (a *App) storeReadings(readings []reading) {
	// A full disk must not keep the user from reading or answering.
	_ = disk.Replace(a.readingsFile(), storedReadings{readings[max(0, len(readings)-maxReadings):]})
}

// MarkRead notes which texts the user has read, since a stock client may use an id again for another.
func (a *App) MarkRead(prompts ...Prompt) {
	readings, changed := a.readings(), false
	for _, p := range prompts {
		if !p.Here {
			readings = slices.DeleteFunc(readings, func(r reading) bool { return r.isOf(p) })
			readings, changed = append(readings, reading{p.Host, p.ID, p.TextSum()}), true
		}
	}
	if changed {
		a.storeReadings(readings)
	}
}

// CheckPrefix refuses a prefix, or an id without its host, that led to p only because the prompt that the user read under it has gone.
func (a *App) CheckPrefix(typed string, p Prompt) error {
	readings := a.readings()
	if slices.ContainsFunc(readings, func(r reading) bool { return r.isOf(p) }) {
		return nil
	}
	if strings.EqualFold(typed[strings.LastIndex(typed, "/")+1:], p.ID) {
		readings = slices.DeleteFunc(readings, func(r reading) bool { return r.ID != p.ID })
	}
	if _, err := pick(readings, typed, "prompts", func(r reading) name { return name{r.Host, r.ID} }); errors.Is(err, errNoMatch) {
		return nil
	}
	return fmt.Errorf("%s now means %s/%s, and not the prompt that you read; read it with `lacode answer %[2]s/%[3]s`", typed, p.Host, p.ID)
}

// Answer answers a prompt with the words of a command line.
func (a *App) Answer(ctx context.Context, p Prompt, words []string, reason string) error {
	typed := wire.Answer{Choice: p.Join(words), Reason: reason}
	resolved, err := p.Resolve(typed)
	if err != nil {
		return err
	}
	readings := a.readings()
	read := slices.IndexFunc(readings, func(r reading) bool { return r.isOf(p) })
	if read >= 0 && readings[read].Text != p.TextSum() {
		return fmt.Errorf("%s is now another prompt than the one that you read; read it with `lacode answer %[1]s`", p.ID)
	}
	if p.Kind == wire.KindPermission && !p.Refusal(p.Chosen(resolved)) {
		if err := a.refuseAnAgent(); err != nil {
			return err
		}
	}
	if err := p.answer(ctx, typed); err != nil {
		return err
	}
	if read >= 0 {
		a.storeReadings(slices.Delete(readings, read, read+1))
	}
	return nil
}

// refuseAnAgent returns an error if this process descends from an agent's. That keeps an agent
// from approving itself by accident, and is no security boundary.
func (a *App) refuseAnAgent() error {
	const instead = "use the popup, or a terminal of your own"
	var others []running.Agent
	for _, r := range a.store().Records() {
		others = append(others, running.Agent{Name: r.Agent, Process: r.Process})
	}
	agent, found, err := running.Ancestor(a.Paths, others...)
	switch {
	case err != nil:
		return fmt.Errorf("cannot tell whether an agent runs this command (%w), so it grants no permission; %s", err, instead)
	case found:
		return errors.New("this command runs inside " + agent.Name + ", and an agent may not grant a permission; " + instead)
	}
	return nil
}

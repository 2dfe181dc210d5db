package app

import (
	"context"
	"errors"
	"fmt"
	"slices"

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

// Prompts lists those that the desktop has, and then the others of this machine's own.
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
	if errors.Is(err, errNoMatch) {
		return p, fmt.Errorf("no prompt %s is waiting, so it is too late if there was one; `lacode status` lists those that are", id)
	}
	return p, err
}

func (p Prompt) name() name { return name{p.Host, p.ID} }

// lastRead is the prompt that `lacode answer ID` last printed.
type lastRead struct {
	Host string `json:"host"`
	ID   string `json:"id"`
	Text string `json:"text"`
}

func (a *App) lastReadFile() string { return a.Paths.State("inbox", "read.json") }

// MarkRead notes which text the user has read, since a stock client may use its id again for another.
func (a *App) MarkRead(p Prompt) {
	if !p.Here {
		_ = disk.Overwrite(a.lastReadFile(), lastRead{p.Host, p.ID, p.TextSum()}) // a full disk must not keep the user from reading
	}
}

// Answer answers a prompt with the words of a command line.
func (a *App) Answer(ctx context.Context, p Prompt, words []string, reason string) error {
	typed := wire.Answer{Choice: p.Join(words), Reason: reason}
	resolved, err := p.Resolve(typed)
	if err != nil {
		return err
	}
	var read lastRead
	_ = disk.Reload(a.lastReadFile(), &read)
	wasRead := read.Host == p.Host && read.ID == p.ID
	if wasRead && read.Text != p.TextSum() {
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
	if wasRead {
		_ = disk.Remove(a.lastReadFile()) // at worst, the user has to read the next one first
	}
	return nil
}

// refuseAnAgent keeps an agent from granting a permission in passing. It is no security boundary.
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

package prompts

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/receiver"
)

// A walk drives prompts through random events. All of them offer the same two keys,
// so an answer that went to the wrong text would be accepted by its asker.
type walk struct {
	*world
	random *rand.Rand
	askers []*asker
	// given lists the answers that the user gave to each text.
	given map[string][]string
}

// PROMPT_SEED tries another walk.
func TestAnswersStayWithTheirTextAndNoOpenPromptIsLost(t *testing.T) {
	seed, _ := strconv.ParseUint(os.Getenv("PROMPT_SEED"), 10, 64)
	onEach(t, func(w *world) {
		w.remind = 200 * time.Millisecond
		k := &walk{world: w, random: rand.New(rand.NewPCG(seed, uint64(w.columns*100+w.lines+len(w.name)))), given: map[string][]string{}}
		events := []func(){
			k.askAnew, k.askAnew, k.askWithUsedID, k.askWithUsedID, k.askWithUsedID, k.pressOne, k.pressOne, k.answerInTerminal,
			k.evictOne, k.dismissOne, k.withdrawOne, k.sendNotice, k.lockAndUnlock, k.restartServer, k.cutLink, k.killReceivers,
		}
		for range 4 {
			for _, i := range k.random.Perm(len(events)) {
				events[i]()
				k.checkAnswers()
			}
			k.checkNoneIsLost()
		}
		// Whatever is still open gets its turn on the screen.
		k.await("the last answers", func() bool {
			k.pressOne()
			return len(k.open()) == 0
		})
		k.checkAnswers()
		k.await("an empty screen", func() bool { return len(k.prompts()) == 0 && k.outbox.Len() == 0 })
		answered := slices.DeleteFunc(k.askers, func(a *asker) bool { return a.answer.Choice == "" })
		if len(answered) < 4 {
			w.t.Errorf("only %d askers got an answer, which proves little", len(answered))
		}
	}, "GNOME", "Plasma", "mako", "dunst", "unknown")
}

func (k *walk) checkAnswers() {
	for _, a := range k.askers {
		if a.ended() && a.answer.Choice != "" && !slices.Contains(k.given[a.title], a.answer.Choice) {
			k.t.Fatalf("%s got %q, and the user gave it only %q", a.title, a.answer.Choice, k.given[a.title])
		}
	}
}

// checkNoneIsLost waits until every open prompt is in sight once or waits behind a
// full screen, and no prompt is in sight whose asker has gone.
func (k *walk) checkNoneIsLost() {
	k.t.Helper()
	room := map[string]int{"gnome-shell": 1, "Plasma": 2, "dunst": 100, "mako": 3, "Other": 3}[k.name]
	k.await("every open prompt to be in sight or to wait", func() bool {
		open, inSight := k.open(), 0
		for _, a := range open {
			if !k.isWaiting(a.title) {
				return false
			}
			inSight += min(1, len(titled(k.prompts(), a.title)))
		}
		return inSight == min(room, len(open)) && inSight == len(k.prompts())
	})
}

func (k *walk) open() []*asker { return slices.DeleteFunc(slices.Clone(k.askers), (*asker).ended) }

func (k *walk) prompts() []popup {
	return slices.DeleteFunc(k.screen(), func(p popup) bool { return p.timeout != 0 })
}

func withOne[T any](k *walk, all []T, use func(T)) {
	if pick := k.random.Uint(); len(all) > 0 {
		use(all[pick%uint(len(all))])
	}
}

func (k *walk) nextPrompt() wire.Notice {
	return permission(fmt.Sprint("Text ", len(k.askers)), "make")
}

func (k *walk) askAnew() { k.askers = append(k.askers, k.ask(k.nextPrompt())) }

// askWithUsedID is a stock client with two ids. Half of its prompts promise a word on how they ended, and never give it.
func (k *walk) askWithUsedID() {
	n := k.nextPrompt()
	n.ID, n.Settles = fmt.Sprint("deploy", k.random.IntN(2)), k.random.IntN(2) == 0
	a := k.askAsStockClient("stock", n)
	k.askers = append(k.askers, a)
	k.await("the prompt to arrive or be refused", func() bool { return a.ended() || k.isWaiting(a.title) })
}

func (k *walk) choose() (key, label string) {
	i := k.random.IntN(2)
	return []string{"once", "reject"}[i], []string{"Allow", "Reject"}[i]
}

func (k *walk) pressOne() {
	key, label := k.choose()
	withOne(k, k.prompts(), func(p popup) {
		_, title, _ := strings.Cut(p.title, "] ")
		k.given[title] = append(k.given[title], key)
		k.invoke(p, p.keys[slices.Index(p.labels, label)])
	})
}

func (k *walk) answerInTerminal() {
	key, _ := k.choose()
	withOne(k, k.inbox.Waiting(), func(p receiver.Prompt) {
		k.askWithUsedID() // while the user reads, the id may pass to another text
		k.given[p.Title] = append(k.given[p.Title], key)
		_ = k.inbox.Answer(k.t.Context(), p, key)
	})
}

func (k *walk) evictOne() {
	withOne(k, k.prompts(), func(p popup) { k.do(func() { k.close(p.id, expired) }) })
}

func (k *walk) dismissOne() {
	withOne(k, k.prompts(), func(p popup) { k.do(func() { k.close(p.id, dismissed) }) })
}

func (k *walk) withdrawOne() { withOne(k, k.open(), func(a *asker) { a.withdraw() }) }

func (k *walk) sendNotice() {
	for range 3 {
		k.must(k.outbox.Sender().Send(k.t.Context(), wire.Notice{Title: "Notice"}))
	}
}

func (k *walk) lockAndUnlock() {
	k.lock(true)
	k.lock(false)
}

// restartServer starts one that uses the same popup ids again.
func (k *walk) restartServer() {
	k.stop()
	k.server = &server{kind: k.kind}
	k.must(k.start(k.bus))
}

func (k *walk) cutLink() { k.cut(false) }

// killReceivers then does what a tunnel does as it starts.
func (k *walk) killReceivers() {
	// A receiver that dies between a popup and the note of its id leaves that popup behind. docs/security.md says so.
	// So the server takes no new popup until the receivers are dead, and those that it has are noted first.
	k.do(func() { k.refuses = true })
	defer k.do(func() { k.refuses = false })
	k.await("the popups to be noted", k.allNoted)
	k.mu.Lock()
	dying := slices.Collect(maps.Keys(k.sessions))
	k.mu.Unlock()
	k.cut(true)
	k.await("the receivers to die", func() bool {
		k.mu.Lock()
		defer k.mu.Unlock()
		return !slices.ContainsFunc(dying, func(cmd *exec.Cmd) bool { return k.sessions[cmd] != nil })
	})
	desktop := &receiver.DBus{Addresses: func() []string { return []string{k.bus} }}
	defer desktop.Close()
	receiver.Receiver{Dir: k.inbox.Dir, Desktop: desktop}.CloseAbandoned(k.t.Context())
}

func (k *walk) allNoted() (all bool) {
	var notes strings.Builder
	files, _ := filepath.Glob(filepath.Join(k.inbox.Dir, "screen/seats/*.json"))
	for _, file := range files {
		note, _ := os.ReadFile(file)
		notes.Write(note)
	}
	k.do(func() {
		all = !slices.ContainsFunc(k.popups, func(p popup) bool {
			return p.timeout == 0 && !strings.Contains(notes.String(), fmt.Sprintf(`%s/%d"`, k.conn.Names()[0], p.id))
		})
	})
	return all
}

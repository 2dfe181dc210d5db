package codemap

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"sync"
	"time"

	"github.com/lacode-dev/lacode/plugin/internal/bridge"
)

const (
	// settleTime lets `opencode run` exit before a run begins that it would cut short.
	settleTime     = 2 * time.Second
	recordPatience = 20 * time.Second
	runPatience    = 20 * time.Minute
)

var errSwitchedOff = errors.New("the context map was turned off during the run")

// A keeper records the edits of one opencode process in each project's store,
// and runs the cartographer (the subagent that writes the map) when it is due.
type keeper struct {
	*bridge.Bridge

	// mu guards the maps below, and stopWaiting in each watch.
	mu sync.Mutex
	// watched has the directories whose opencode has a cartographer.
	watched map[string]*watch
	// editing has the root sessions whose running turn has edited, with their projects.
	editing map[string]Project
	// ranShell has the root sessions whose running turn has used the shell.
	ranShell map[string]bool
	// writing has the writer's locks of cartographers that a command or an agent started.
	writing map[string]func()

	// edits queues the writes to the stores. It has its own lock.
	edits bridge.Queue
}

// A watch is one directory in which the map is kept up to date.
type watch struct {
	store
	directory string
	// closed ends when opencode closes the directory or the map is turned off
	// there.
	closed context.Context
	close  context.CancelFunc
	// stopWaiting cancels the run that is waiting to start.
	stopWaiting context.CancelFunc
}

type switched struct {
	Directory string
	On        bool
}

type edit struct {
	Directory, Session string
	// Files are absolute, or relative to the project's root.
	Files []string
}

// Attach makes the map follow the edits of an opencode process.
//
// Deprecated: Attach is for lacode's own use, since it takes an internal type.
// Use plugin.Serve, which attaches this feature itself.
func Attach(b *bridge.Bridge) {
	k := &keeper{
		Bridge: b, watched: map[string]*watch{}, editing: map[string]Project{}, ranShell: map[string]bool{},
		writing: map[string]func(){},
	}
	bridge.On(b, "map.watch", k.watch)
	bridge.On(b, "edited", k.edited)
	bridge.On(b, "shell", k.shell)
	bridge.On(b, "busy", k.busy)
	b.OnTurnEnd(k.turnEnded)
	b.OnClose(k.closed)
}

func (k *keeper) watch(e switched) {
	k.mu.Lock()
	defer k.mu.Unlock()
	w := k.watched[e.Directory]
	if project := Locate(e.Directory, k.Paths.Home); e.On && w == nil && project.Automatic {
		w = &watch{store: storeOf(k.Paths, project), directory: e.Directory, stopWaiting: func() {}}
		w.closed, w.close = context.WithCancel(context.Background())
		k.watched[e.Directory] = w
	} else if !e.On && w != nil {
		w.close()
		delete(k.watched, e.Directory)
	}
}

// switchedOn reports whether the map is on in a directory. It reads the
// settings each time, so that turning the map off needs no restart.
func (k *keeper) switchedOn(directory string) bool {
	settings := k.Config(directory)
	return settings.Enabled && settings.ContextMap
}

func (k *keeper) edited(e edit) {
	k.mu.Lock()
	defer k.mu.Unlock()
	w := k.watched[e.Directory]
	if w == nil || k.IsOwn(e.Session) {
		return
	}
	if root := k.Root(e.Session); root.Busy {
		k.editing[root.ID] = w.Project
	}
	for i, file := range e.Files {
		if !filepath.IsAbs(file) {
			e.Files[i] = filepath.Join(w.Root, file)
		}
	}
	k.record(w, func(context.Context) ([]string, error) { return e.Files, nil })
}

func (k *keeper) shell(e bridge.Ref) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.ranShell[k.Root(e.Session).ID] = true
}

// record stores edits in the background, in order.
func (k *keeper) record(w *watch, find func(context.Context) ([]string, error)) {
	k.GoInTurn(&k.edits, func(ctx context.Context) {
		if !k.switchedOn(w.directory) {
			return
		}
		// An edit is stored even if opencode has just ended.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordPatience)
		defer cancel()
		files, err := find(ctx)
		err = errors.Join(err, w.record(ctx, files))
		if err != nil {
			k.Warn(w.directory, "cannot note an edit for the context map: "+err.Error())
		}
	})
}

// busy takes the writer's lock when a cartographer that the user started begins
// a turn. That keeps automatic runs, in any process, from writing at the same
// time.
func (k *keeper) busy(e bridge.Ref) {
	k.mu.Lock()
	defer k.mu.Unlock()
	session := k.Session(e.Session)
	if w := k.watched[session.Directory]; w != nil && session.Agent == Writer && !session.Own && k.CheckInstalled() == nil {
		if unlock, err := w.lockWriter(); err == nil {
			k.writing[session.ID] = unlock
		}
	}
}

// turnEnded releases what a turn held. After a root session's turn, it also
// schedules a run of the cartographer.
func (k *keeper) turnEnded(turn bridge.Turn) {
	k.mu.Lock()
	defer k.mu.Unlock()
	session := turn.Session
	if unlock := k.writing[session.ID]; unlock != nil {
		unlock()
		delete(k.writing, session.ID)
	}
	if session.Agent == Writer && !session.Own && turn.Outcome != bridge.Stopped {
		k.Go(func(ctx context.Context) { k.checkCommand(ctx, session) })
	}
	ranShell := k.ranShell[session.ID]
	delete(k.ranShell, session.ID)
	delete(k.editing, session.ID)
	w := k.watched[session.Directory]
	if w == nil || session.Parent != "" || session.Own {
		return
	}
	// opencode reports a command's edits only below the session's directory, and only with snapshots on.
	if ranShell {
		k.record(w, func(ctx context.Context) ([]string, error) { return w.changedSince(ctx, session.Since) })
	}
	w.stopWaiting()
	waiting, stop := context.WithCancel(w.closed)
	w.stopWaiting = stop
	k.Go(func(ctx context.Context) {
		defer stop()
		for wait := settleTime; wait > 0; wait = k.attempt(ctx, w, session.ID) {
			select {
			case <-time.After(wait):
			case <-waiting.Done():
				return
			case <-ctx.Done():
				return
			}
		}
	})
}

// attempt runs the cartographer if it is due. Otherwise it returns how long to
// wait before trying again, or 0 to wait for the end of another turn.
func (k *keeper) attempt(ctx context.Context, w *watch, parent string) time.Duration {
	k.edits.Flush(ctx)
	// A deleted session has no directory, and can have no child.
	if k.beingEdited(w.Project) || k.Session(parent).Directory == "" || !k.switchedOn(w.directory) {
		return 0
	}
	interval := time.Duration(k.Config(w.directory).ContextMapInterval)
	report, wait, err := w.runIfDue(ctx, time.Now(), interval, func(prompt string) error {
		failure := k.runCartographer(ctx, w, parent, prompt)
		return cmp.Or(k.CheckInstalled(), failure)
	})
	switch message := "context map of " + w.Root + ": "; {
	case ctx.Err() != nil || w.closed.Err() != nil:
	case err != nil:
		k.Warn(w.directory, message+err.Error())
	case report.Outcome == Failed:
		k.Warn(w.directory, message+report.String())
	case report.Outcome != "":
		k.Log.Info(message + report.String())
		_ = k.Call(ctx, w.directory, "map.log", map[string]string{"message": message + report.String()}, nil) // the store has it too
	}
	return wait
}

// beingEdited reports whether a running turn has edited the project. Runs are
// rationed, so none should be spent on a change that is half made.
func (k *keeper) beingEdited(project Project) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, edited := range k.editing {
		if edited == project {
			return true
		}
	}
	return false
}

// runCartographer gives prompt to a cartographer and waits for it to finish. It
// uses a child session, which stays out of the session list, and names no
// model, so that the pool picks one.
func (k *keeper) runCartographer(ctx context.Context, w *watch, parent, prompt string) error {
	ctx, cancel := context.WithTimeout(ctx, runPatience)
	defer cancel()
	defer context.AfterFunc(w.closed, cancel)()
	ctx, stopChecking := k.While(ctx, func() error {
		if k.switchedOn(w.directory) {
			return nil
		}
		return errSwitchedOff
	})
	defer stopChecking()
	var child bridge.Ref
	if err := k.Call(ctx, w.directory, "map.create", map[string]string{"parent": parent, "agent": Writer, "title": "Context map update"}, &child); err != nil {
		return err
	}
	k.MarkOwn(child.Session)
	var result struct{ Failure string }
	err := k.Call(ctx, w.directory, "map.prompt", map[string]string{"session": child.Session, "agent": Writer, "text": prompt}, &result)
	switch {
	case err == nil && result.Failure != "":
		return errors.New(result.Failure)
	case ctx.Err() == nil:
		return err
	}
	// Left alone, it would go on writing without the lock.
	_ = k.Abort(context.WithoutCancel(ctx), child.Session, "the update of the context map was cut short") // fails only if opencode is gone
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return errors.New("it took more than " + runPatience.String())
	}
	if errors.Is(context.Cause(ctx), errSwitchedOff) {
		return errSwitchedOff
	}
	return errors.New("opencode closed during the run")
}

func (k *keeper) closed(ctx context.Context, directory string) {
	k.watch(switched{Directory: directory})
	k.edits.Flush(ctx)
}

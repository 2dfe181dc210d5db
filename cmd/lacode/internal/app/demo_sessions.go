package app

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/lacode-dev/lacode/internal/config"
	"github.com/lacode-dev/lacode/internal/running"
	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/session/approval"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
)

const demoDiff = `@@ -12,3 +12,3 @@ func upload(file string) error {
 	request := newRequest(file)
-	return send(request)
+	return retry(3, func() error { return send(request) })
 }`

// demoSessions plays four agents on the host, with the calls of a real adapter,
// and returns once the laptop has heard all of it. end withdraws their prompt.
func demoSessions(ctx context.Context, laptop, host *App, sender session.Sender) (end func(), err error) {
	settings := config.Default()
	settings.Notify.Done, settings.Notify.Error = false, false
	tracker := session.Tracker{Store: host.store(), Sender: sender, Settings: func(string) config.Config { return settings }}
	self, err := running.Find(os.Getpid())
	begin := func(agent, project, title string) session.Handle {
		h := tracker.Session(session.Facts{Agent: agent, Key: title, Title: title, Root: filepath.Join(host.Paths.Home, project), Process: self})
		h.Begin(ctx, time.Time{})
		return h
	}
	begin("pi", "docs", "Rewrite the guide")
	err = errors.Join(err,
		begin("codex", "billing", "Round the invoices").Finish(ctx, "All 48 tests pass.", time.Time{}),
		begin("opencode", "shop", "Migrate the orders").Fail(ctx, "The provider refused the API key."))

	edit := approval.Request{Type: "edit", Diff: demoDiff, Calls: []approval.Call{{
		Tool: "edit", Input: json.RawMessage("{}"), Changes: []approval.Change{{File: approval.File{Path: "upload.go"}}},
	}}}
	asks := begin("claude", "shop", "Add retries to the uploader")
	asking, withdraw := context.WithCancel(ctx)
	var asker sync.WaitGroup
	asker.Go(func() {
		asks.Ask(asking, session.Prompt{Key: "edit", Notice: edit.Notice("Permission", 1), Deliver: func(wire.Answer) error { return nil }})
	})
	end = func() {
		withdraw()
		asker.Wait()
	}
	if err != nil {
		return end, err
	}
	return end, wait.Until(ctx, func() bool {
		// The session that asks is the last to change, and is listed first.
		o, _ := laptop.Overview()
		return len(o.Sessions) > 0 && o.Sessions[0].State == session.Waiting && len(o.Sessions[0].Prompts) > 0 && !o.Sessions[0].Stale
	})
}

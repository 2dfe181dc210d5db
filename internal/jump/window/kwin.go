package window

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/godbus/dbus/v5"

	"github.com/lacode-dev/lacode/internal/bus"
	"github.com/lacode-dev/lacode/internal/wait"
)

const kwinService = "org.kde.KWin"

// kwinScript calls back with what an expression gives. Plasma 6 renamed "client" to "window".
const kwinScript = `const plasma6 = typeof workspace.windowList === "function";
const all = Array.from(plasma6 ? workspace.stackingOrder : workspace.clientList()).reverse();
const describe = (w) => ({ id: String(w.internalId), pid: w.pid, title: w.caption });
function focus(id) {
  const w = all.find((w) => String(w.internalId) === id);
  if (w) workspace[plasma6 ? "activeWindow" : "activeClient"] = w;
  return Boolean(w);
}
const isActive = (id) => all.some((w) => String(w.internalId) === id && w.active);
callDBus(%q, "/", "dev.lacode.Window", "Report", JSON.stringify(%s));
`

// kwin is the desktop of Plasma on Wayland. It loads a script for each call, since KWin has no
// other way to name a window there.
type kwin struct{}

func (k kwin) windows(ctx context.Context) (all []window, err error) {
	err = k.evaluate(ctx, "all.map(describe)", &all)
	return all, err
}

// focus activates a window and then waits until it is active, since an X11 window becomes so only
// after the script has ended.
func (k kwin) focus(ctx context.Context, id string) error {
	found := false
	if err := k.evaluate(ctx, fmt.Sprintf("focus(%q)", id), &found); err != nil {
		return err
	} else if !found {
		return errors.New("it has just closed")
	}
	ctx, cancel := context.WithTimeoutCause(ctx, focusPatience, errors.New("KWin did not give it the keyboard"))
	defer cancel()
	return wait.Until(ctx, func() bool {
		active := false
		err := k.evaluate(ctx, fmt.Sprintf("isActive(%q)", id), &active)
		return err == nil && active
	})
}

func (kwin) evaluate(ctx context.Context, expression string, result any) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("KWin did not run lacode's script (%w)", err)
		}
	}()
	conn, err := bus.Connect(ctx, bus.Addresses(os.Getenv, ""), kwinService)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	reported := make(chan string, 1)
	report := func(text string) *dbus.Error {
		select {
		case reported <- text:
		default:
		}
		return nil
	}
	if err := conn.ExportMethodTable(map[string]any{"Report": report}, "/", "dev.lacode.Window"); err != nil {
		return err
	}
	script, err := os.CreateTemp(bus.RuntimeDir(os.Getenv), "lacode-*.js")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(script.Name()) }()
	_, err = fmt.Fprintf(script, kwinScript, conn.Names()[0], expression)
	err = errors.Join(err, script.Close())
	if err != nil {
		return err
	}

	// The file's name also serves as the script's. "start" runs each script that does not run yet.
	const scripting = "org.kde.kwin.Scripting."
	scripts := conn.Object(kwinService, "/Scripting")
	if err := scripts.CallWithContext(ctx, scripting+"loadScript", dbus.FlagNoAutoStart, script.Name(), script.Name()).Err; err != nil {
		return err
	}
	defer scripts.CallWithContext(ctx, scripting+"unloadScript", 0, script.Name())
	if err := scripts.CallWithContext(ctx, scripting+"start", 0).Err; err != nil {
		return err
	}
	select {
	case text := <-reported:
		return json.Unmarshal([]byte(text), result)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

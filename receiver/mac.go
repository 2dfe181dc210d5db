package receiver

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/lacode-dev/lacode/internal/macpopup"
	"github.com/lacode-dev/lacode/internal/mute"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
)

const (
	// alerterStart is how long to wait for alerter to fail. It never says that its popup is up, so
	// after this time the popup is assumed to be.
	alerterStart = 250 * time.Millisecond
	// maxMacNotices and macNoticeLife limit the alerter processes that wait for a click. A notice
	// stays on the Mac after its process ends.
	maxMacNotices = 20
	macNoticeLife = 30 * time.Minute
)

// Mac is the Screen of macOS. It uses alerter where that is installed and works, and otherwise osascript.
type Mac struct {
	// Lasting says that the process stays after a notice is shown. Only then does a click on one do anything.
	Lasting bool

	alerter macpopup.Alerter
	prompts openPrompts

	// mu guards notices, and acting, which counts the clicks under way.
	mu      sync.Mutex
	notices map[*macpopup.Alert]macNotice
	acting  int
}

// A macNotice is a plain notice whose alerter still runs.
type macNotice struct {
	plainNotice
	shown time.Time
}

// Check implements Screen.
func (m *Mac) Check(ctx context.Context) error {
	if err := macpopup.CheckBanner(); err != nil && m.alerter.Check(ctx) != nil {
		return absentError{fmt.Errorf("%w; install alerter, or set desktop.command in config.json", err)}
	}
	return nil
}

// Show implements Desktop.
func (m *Mac) Show(ctx context.Context, p Popup) (handle string, err error) {
	return m.show(ctx, plainNotice{Popup: p})
}

func (m *Mac) show(ctx context.Context, p plainNotice) (handle string, err error) {
	// Once started, the program may show the popup, so do not stop it if the sender leaves.
	ctx = context.WithoutCancel(ctx)
	// alerter's own timeout removes the notice, so it is set to apply only if this process ends
	// first.
	alert, err := m.startAlert(ctx, macPopup(p.Popup), macpopup.Options{Replaces: p.Replaces, Timeout: 2 * macNoticeLife})
	if err != nil {
		return "", showBanner(ctx, macPopup(p.Popup))
	}
	if !m.Lasting {
		p.click = nil
	}
	m.addNotice(alert, p)
	go m.followNotice(ctx, alert)
	return alert.Group, nil
}

func macPopup(p Popup) macpopup.Popup {
	return macpopup.Popup{Title: p.Title, Body: p.Body, Sound: p.Sound != ""}
}

// startAlert starts a popup and waits alerterStart for it to fail. The popup may already have ended
// when it returns.
func (m *Mac) startAlert(ctx context.Context, p macpopup.Popup, o macpopup.Options) (*macpopup.Alert, error) {
	alert, err := m.alerter.Start(ctx, p, o)
	if err != nil {
		return nil, err
	}
	select {
	case <-alert.Done:
		return alert, alert.Err
	case <-time.After(alerterStart):
		return alert, nil
	}
}

func showBanner(ctx context.Context, p macpopup.Popup) error {
	if err := macpopup.Banner(ctx, p); err != nil {
		return fmt.Errorf("cannot show a popup (%w); log in at this Mac's screen, or set desktop.command in config.json", err)
	}
	return nil
}

// addNotice starts following a notice. Past the limit it stops following the oldest.
func (m *Mac) addNotice(alert *macpopup.Alert, p plainNotice) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.notices == nil {
		m.notices = map[*macpopup.Alert]macNotice{}
	}
	m.notices[alert] = macNotice{p, time.Now()}
	if len(m.notices) > maxMacNotices {
		oldest := slices.MinFunc(slices.Collect(maps.Keys(m.notices)), func(a, b *macpopup.Alert) int {
			return cmp.Compare(m.notices[a].shown.UnixNano(), m.notices[b].shown.UnixNano())
		})
		delete(m.notices, oldest)
		oldest.Release()
	}
}

// followNotice waits for a notice to end and handles a click or a failure, unless the notice is no
// longer followed by then.
func (m *Mac) followNotice(ctx context.Context, alert *macpopup.Alert) {
	select {
	case <-alert.Done:
	case <-time.After(macNoticeLife):
		m.takeNotices(func(a *macpopup.Alert, _ macNotice) bool { return a == alert })
		alert.Release()
		return
	}
	m.addActing(1)
	defer m.addActing(-1)
	ctx, cancel := context.WithTimeout(ctx, actionLimit)
	defer cancel()
	switch n, followed := m.takeNotices(func(a *macpopup.Alert, _ macNotice) bool { return a == alert })[alert]; {
	case !followed:
	case alert.Err != nil:
		_ = showBanner(ctx, macPopup(n.Popup)) // alerter was slow to fail, and the sender has had its reply
	case alert.Ending.Cause == macpopup.Clicked && n.click != nil:
		n.click(ctx)
	}
}

func (m *Mac) addActing(count int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.acting += count
}

// takeNotices stops following the notices that match, and returns them.
func (m *Mac) takeNotices(matches func(*macpopup.Alert, macNotice) bool) map[*macpopup.Alert]macNotice {
	m.mu.Lock()
	defer m.mu.Unlock()
	taken := map[*macpopup.Alert]macNotice{}
	for alert, n := range m.notices {
		if matches(alert, n) {
			taken[alert] = n
			delete(m.notices, alert)
		}
	}
	return taken
}

func (m *Mac) sweep(mutes mute.List) {
	for alert := range m.takeNotices(func(_ *macpopup.Alert, n macNotice) bool { return mutes.Covers(n.scope.Host, n.scope.Session) }) {
		alert.Withdraw()
	}
}

// Following implements Screen.
func (m *Mac) Following() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, n := range m.notices {
		if n.click != nil || n.Urgency == wire.Critical {
			return true
		}
	}
	return m.acting > 0
}

// Close implements Screen. The notices stay, and the clicks that are under way get some time to finish.
func (m *Mac) Close() {
	m.prompts.endAll()
	for alert := range m.takeNotices(func(*macpopup.Alert, macNotice) bool { return true }) {
		alert.Release()
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*callLimit)
	defer cancel()
	_ = wait.Until(ctx, func() bool { return !m.Following() })
}

func (*Mac) closeAbandoned(_ context.Context, handle string) { macpopup.Remove(handle) }

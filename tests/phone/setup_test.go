package phone_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/lacode-dev/lacode/internal/config"
	"github.com/lacode-dev/lacode/internal/phone"
	server "github.com/lacode-dev/lacode/tests/phone"
)

func settingsFor(account phone.Account, host string) phone.Settings {
	return phone.Setup{Account: account, Seed: "seed"}.For(host, host, config.Default())
}

func TestTheTestPushArrivesOrSaysWhyNot(t *testing.T) {
	t.Parallel()
	ntfy := server.Start(t, server.Private()...)
	good := settingsFor(phone.Account{Server: ntfy.URL, Token: server.Token, Answers: true}, "devbox")
	if err := phone.SendTest(t.Context(), good); err != nil {
		t.Fatal(err)
	}
	if pushes := ntfy.Pushes(good.Topic); len(pushes) != 1 || pushes[0].Title != "[devbox] lacode is set up" {
		t.Fatalf("pushes: %+v", pushes)
	}

	var followed atomic.Bool
	odd := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch strings.Split(r.URL.Path, "/")[1] {
		case "moved":
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		case "elsewhere":
			followed.Store(true)
		case "echo":
			http.Error(w, `{"error":"\u001b[2J `+r.Header.Get("Authorization")+r.URL.Path+`"}`, http.StatusBadGateway)
		}
	}))
	defer odd.Close()
	for want, account := range map[string]phone.Account{
		"refuses the token": {Server: ntfy.URL, Token: strings.Replace(server.Token, "0", "x", 1)},
		"refuses access":    {Server: ntfy.URL, Answers: true},
		"redirects":         {Server: odd.URL + "/moved", Token: server.Token},
		"has failed":        {Server: odd.URL + "/echo", Token: server.Token, Answers: true},
		"is not ntfy's":     {Server: odd.URL + "/page", Token: server.Token},
	} {
		err := phone.SendTest(t.Context(), settingsFor(account, "devbox"))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
			continue
		}
		for _, hidden := range []string{"tk_", good.Topic, good.AnswerTopic, "\x1b"} {
			if strings.Contains(err.Error(), hidden) {
				t.Errorf("%q holds %q", err, hidden)
			}
		}
	}
	if followed.Load() {
		t.Error("a redirect was followed")
	}
}

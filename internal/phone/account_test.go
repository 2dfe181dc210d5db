package phone

import (
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/config"
)

func TestServersAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string]string{
		"ntfy.example.com": "https://ntfy.example.com", " HTTPS://Ntfy.Example.com/ ": "https://ntfy.example.com",
		"http://[::1]:80/push//": "http://[::1]:80/push", "box:8443": "https://box:8443",
		"": "", "https://": "", "file:///etc": "", "https://a b": "", "https://a/\x1b[2J": "", "https://a#b": "", "https://" + strings.Repeat("a", maxServer): "",
	} {
		if got, err := ParseServer(typed); got != want || (err == nil) != (want != "") {
			t.Errorf("%q gives %q and %v, want %q", typed, got, err, want)
		}
	}
}

func TestPlainHTTPCarriesNoTokenAndNoButtonAcrossTheInternet(t *testing.T) {
	for server, allowed := range map[string]bool{
		"https://ntfy.example.com": true, "http://127.0.0.1:80": true, "http://[::1]": true, "http://192.168.1.2": true,
		"http://100.100.1.2": true, "http://nas": true, "http://nas.tail1.ts.net": true,
		"http://ntfy.example.com": false, "http://192.0.2.1": false, "http://[2001:db8::1]": false, "http://nas.lan.example.com": false, "http://3221225985": false,
	} {
		for _, account := range []Account{{Server: server, Token: "t"}, {Server: server, Answers: true}} {
			if err := account.Check(); (err == nil) != allowed {
				t.Errorf("%+v: %v", account, err)
			}
		}
		if err := (Account{Server: server}).Check(); err != nil {
			t.Errorf("titles alone to %s: %v", server, err)
		}
	}
}

func TestTopicsStayUntilTheyGainThePowerToApprove(t *testing.T) {
	titles, answers := Account{Server: "https://a"}, Account{Server: "https://a", Answers: true}
	for _, c := range []struct {
		from, to Account
		stay     bool
	}{
		{titles, titles, true}, {answers, answers, true}, {answers, titles, true}, {titles, Account{Server: "https://a", Token: "t"}, true},
		{titles, answers, false}, {titles, Account{Server: "https://b"}, false},
	} {
		first := Setup{}.With(c.from)
		before, after := first.For("id", "box", config.Default()), first.With(c.to).For("id", "renamed", config.Default())
		if (before.Topic == after.Topic) != c.stay || (before.AnswerTopic == after.AnswerTopic) != c.stay || after.Check() != nil {
			t.Errorf("from %+v to %+v", before, after)
		}
	}
}

func FuzzServer(f *testing.F) {
	f.Add("HTTP://[::1]:80/a%2Fb/")
	f.Add("ntfy.example.com")
	f.Fuzz(func(t *testing.T, typed string) {
		if server, err := ParseServer(typed); err == nil && (!isPrintable(server) || strings.ContainsAny(server, "@?#") || strings.HasSuffix(server, "/")) {
			t.Errorf("%q gives %q", typed, server)
		}
	})
}

func FuzzToken(f *testing.F) {
	f.Add("\uFEFFtk_a\r\n")
	f.Add("\xff\xfet\x00k\x00")
	f.Add("tk_a\r\nHeader: b")
	f.Fuzz(func(t *testing.T, content string) {
		if token, err := parseToken(content); err == nil && (token == "" || strings.ContainsAny(token, " \r\n\x00\uFEFF") || !strings.Contains(content, token)) {
			t.Errorf("%q gives %q", content, token)
		}
	})
}

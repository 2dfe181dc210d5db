package phone

import (
	"errors"
	"fmt"
	"io"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/wire"
)

const (
	maxServer, maxToken, maxTopic = 200, 512, 64
	seedLength                    = 26
)

// ParseServer turns what the user typed into the root of a server. Its errors never repeat
// the text, which may hold a token.
func ParseServer(typed string) (string, error) {
	typed = strings.TrimSpace(typed)
	if !strings.Contains(typed, "://") {
		typed = "https://" + typed
	}
	u, err := url.Parse(typed)
	switch {
	case strings.ContainsAny(typed, "@?#") || strings.Contains(typed, "tk_"):
		return "", errors.New("the URL must hold no login, token or query, since others can read a command line; put the token in a file and give that with --token-file")
	case len(typed) > maxServer:
		return "", fmt.Errorf("the URL is longer than %d bytes", maxServer)
	case err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Hostname() == "" || !isPrintable(typed):
		return "", errors.New("that is not the URL of a server; write one such as https://ntfy.example.com, in ASCII")
	}
	return u.Scheme + "://" + strings.ToLower(u.Host) + strings.TrimRight(u.EscapedPath(), "/"), nil
}

// isPrintable reports whether text is all ASCII, with no space and no control character.
func isPrintable(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' })
}

// ReadToken reads a file that holds a token and nothing else. It may be a pipe from a password manager.
func ReadToken(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		// The path is left out, in case the token itself was given in its place.
		return "", fmt.Errorf("cannot open the token file (%w); --token-file takes the name of a file that holds the token", errors.Unwrap(err))
	}
	defer func() { _ = file.Close() }()
	content, err := io.ReadAll(io.LimitReader(file, 4*maxToken))
	if err != nil {
		return "", fmt.Errorf("cannot read the token file: %w", err)
	}
	return parseToken(string(content))
}

func parseToken(content string) (string, error) {
	token := strings.TrimSpace(strings.TrimPrefix(content, "\uFEFF"))
	switch {
	case token == "":
		return "", errors.New("the token file is empty; put the token in it, or leave --token-file out")
	case strings.Contains(token, "\x00"):
		return "", errors.New("the token file is UTF-16 or not text at all; save it as UTF-8")
	case len(token) > maxToken || !isPrintable(token):
		return "", fmt.Errorf("the token file must hold the token alone, as one word of at most %d bytes", maxToken)
	}
	return token, nil
}

// Plain reports whether the server is reached without TLS.
func (a Account) Plain() bool { return strings.HasPrefix(a.Server, "http://") }

func (a Account) hostname() string {
	u, err := url.Parse(a.Server)
	if err != nil {
		return ""
	}
	return strings.TrimSuffix(u.Hostname(), ".")
}

// OnLoopback reports whether each machine takes the server's address for its own.
func (a Account) OnLoopback() bool {
	address, _ := netip.ParseAddr(a.hostname())
	return address.IsLoopback() || a.hostname() == "localhost"
}

// onPrivateNetwork reports whether the server is on a private network. It looks only at the URL,
// since each machine may resolve a name differently.
func (a Account) onPrivateNetwork() bool {
	name := a.hostname()
	if address, err := netip.ParseAddr(name); err == nil {
		tailnets := netip.MustParsePrefix("100.64.0.0/10")
		return address.IsLoopback() || address.IsPrivate() || tailnets.Contains(address)
	}
	isBareName := !strings.Contains(name, ".") && strings.IndexAny(name, "0123456789") != 0 // a number alone is an IP address too
	return isBareName || slices.ContainsFunc([]string{".local", ".lan", ".internal", ".home.arpa", ".ts.net"},
		func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}

// Check refuses an account that is malformed, or that would send a token or a button across the internet in the clear.
func (a Account) Check() error {
	server, err := ParseServer(a.Server)
	switch {
	case err != nil:
		return err
	case server != a.Server || len(a.Token) > maxToken || !isPrintable(a.Token):
		return errors.New("the server or the token is malformed")
	case a.Plain() && !a.onPrivateNetwork() && (a.Token != "" || a.Answers):
		return errors.New("over plain http, anybody on the way could take the token or press the buttons; use https, or an address of a private network")
	}
	return nil
}

// Check refuses settings that `lacode phone setup` would not have made.
func (s Settings) Check() error {
	isTopic := func(topic string) bool {
		return strings.HasPrefix(topic, "lacode-") && len(topic) <= maxTopic && strings.Trim(topic, "abcdefghijklmnopqrstuvwxyz234567-") == ""
	}
	switch {
	case s.After < 0 || s.Host != wire.Cut(wire.CleanLine(s.Host), 255):
		return errors.New("the name or phone.after is malformed")
	case s.Server == "":
		return nil
	case !isTopic(s.Topic) || !isTopic(s.AnswerTopic) || s.Topic == s.AnswerTopic:
		return errors.New("the topics are malformed")
	}
	return s.Account.Check()
}

// With returns the setup that replaces s for this account. The topics stay, so that nobody has to
// subscribe again, unless the server changes or answers are turned on: whoever was shown a topic
// that could approve nothing must not gain that power.
func (s Setup) With(account Account) Setup {
	if s.Seed == "" || s.Server != account.Server || account.Answers && !s.Answers {
		s.Seed = wire.NewID(seedLength)
	}
	s.Account, s.Run = account, wire.NewID(8)
	return s
}

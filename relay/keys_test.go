package relay

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/lacode-dev/lacode/internal/sshkey"
	"github.com/lacode-dev/lacode/internal/wire"
)

func newKey(t testing.TB) ssh.Signer {
	t.Helper()
	key, _, err := sshkey.New()
	if err != nil {
		t.Fatal(err)
	}
	return key
}

func keysFile(t testing.TB, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "authorized_keys")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestTheHostNameComesFromTheKeysLine(t *testing.T) {
	key := newKey(t).PublicKey()
	line, err := AuthorizedLine("/home/a b/lacode", "me@dev-box.example", key)
	if want := `restrict,command="exec '/home/a b/lacode' receive --host me@dev-box.example" ssh-ed25519 `; err != nil || !strings.HasPrefix(line, want) {
		t.Fatalf("got %q, %v", line, err)
	}
	other, _ := AuthorizedLine("/lacode", "other", newKey(t).PublicKey())
	for content, want := range map[string]string{
		line:                     "me@dev-box.example",
		"\ufeff" + line + "\r\n": "me@dev-box.example",
		"# mine\n\njunk\n" + other + "\n  " + line: "me@dev-box.example",
		"# " + line:                        "",
		sshkey.Text(key):                   "",
		`from="192.0.2.1",` + line:         "",
		`command="sh" ` + sshkey.Text(key): "",
	} {
		if host, listed := AuthorizedHost(keysFile(t, content), key); host != want || listed != (want != "") {
			t.Errorf("%q gives %q, %v", content, host, listed)
		}
	}
	for _, unsafe := range [][2]string{{"/home/o'x/lacode", "box"}, {"/lacode", `box" ssh-ed25519`}, {"/lacode", "$(id)"}} {
		if line, err := AuthorizedLine(unsafe[0], unsafe[1], key); err == nil {
			t.Errorf("wrote %s", line)
		}
	}
}

func TestTheClientTrustsOnlyThePinnedKeyAndAReceiver(t *testing.T) {
	hostKey, key := newKey(t), newKey(t)
	line, _ := AuthorizedLine("/lacode", "box", key.PublicKey())
	for name, c := range map[string]struct {
		key, pinned ssh.Signer
		state       string
		want        error
	}{
		"all is well":      {key, hostKey, wire.Ready, nil},
		"another host key": {key, newKey(t), wire.Ready, ErrHostKey},
		"an unlisted key":  {newKey(t), hostKey, wire.Ready, ErrKeyRefused},
		"no receiver":      {key, hostKey, "", ErrNoReceiver},
	} {
		server := NewServer(hostKey, keysFile(t, line), func(_ context.Context, _, _ string, _ io.Reader, stdout io.Writer) error {
			return wire.Reply{State: c.state}.Write(stdout)
		})
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		go func() {
			if conn, err := listener.Accept(); err == nil {
				server.Serve(conn)
			}
			_ = listener.Close()
		}()
		dial := func(context.Context) (net.Conn, error) { return net.Dial("tcp", listener.Addr().String()) }
		ctx, stop := context.WithCancel(t.Context())
		NewClient(dial, "me", c.key, c.pinned.PublicKey()).Keep(ctx, func(got error) {
			if stop(); !errors.Is(got, c.want) {
				t.Errorf("%s: got %v", name, got)
			}
		})
		stop()
	}
}

package relay

import (
	"bytes"
	"fmt"
	"os"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/lacode-dev/lacode/internal/sshkey"
)

const hostFlag = " receive --host "

// AuthorizedLine lets key run `binary receive --host host` and nothing else.
func AuthorizedLine(binary, host string, key ssh.PublicKey) (string, error) {
	// sshd hands the command to the login shell, and shells disagree on these.
	if strings.ContainsAny(binary, "'\"\\!\r\n") {
		return "", fmt.Errorf("the path %q cannot be quoted for every login shell; use a home without quotes, ! or \\", binary)
	}
	if !isBare(host) {
		return "", fmt.Errorf("the host name %q is not a plain word; give the host an alias in ~/.ssh/config", host)
	}
	if !isBare(binary) {
		binary = "exec '" + binary + "'" // to nushell, a quoted path alone is only a string
	}
	return fmt.Sprintf(`restrict,command="%s%s%s" %s lacode`, binary, hostFlag, host, sshkey.Text(key)), nil
}

func isBare(word string) bool {
	const bare = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.:@/-"
	return word != "" && strings.Trim(word, bare) == ""
}

// AuthorizedHost finds the host name that an authorized_keys file gives to key.
// Only a line with lacode's forced command counts, and none with an option,
// such as from=, that a Server would fail to enforce.
func AuthorizedHost(file string, key ssh.PublicKey) (host string, listed bool) {
	rest, _ := os.ReadFile(file)
	rest = bytes.TrimPrefix(rest, []byte("\ufeff"))
	for {
		candidate, _, options, next, err := ssh.ParseAuthorizedKey(rest)
		if err != nil {
			return "", false
		}
		if host := forcedHost(options); host != "" && bytes.Equal(candidate.Marshal(), key.Marshal()) {
			return host, true
		}
		rest = next
	}
}

func forcedHost(options []string) (host string) {
	for _, option := range options {
		name, value, _ := strings.Cut(option, "=")
		name = strings.ToLower(name)
		switch {
		case name == "command":
			_, host, _ = strings.Cut(strings.Trim(value, `"`), hostFlag)
		case name != "restrict" && !strings.HasPrefix(name, "no-"):
			return ""
		}
	}
	return host
}

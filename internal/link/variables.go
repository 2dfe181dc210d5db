package link

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/lacode-dev/lacode/internal/paths"
	"github.com/lacode-dev/lacode/internal/pattern"
	"github.com/lacode-dev/lacode/internal/service"
	"github.com/lacode-dev/lacode/tunnel"
)

// A variable is an environment variable of the user's terminal that ssh uses for a host.
type variable struct {
	Name string `json:"name"`
	// Value is empty for a secret, which is never stored.
	Value string `json:"value,omitempty"`
	// AgentKeys are the keys in the agent that Value names, if it names one.
	AgentKeys []string `json:"agent_keys,omitempty"`
}

var (
	// ownToEachSession matches the variables that the tunnel has its own value of, or must not
	// have.
	ownToEachSession = pattern.Lazy(`^(_|HOME|PATH|USER|LOGNAME|SHELL|SHLVL|(OLD)?PWD|TMPDIR|LANG\w*|LC_\w+|LS_COLORS|LINES|COLUMNS|` +
		`(COLOR)?TERM\w*|TMUX\w*|WINDOWID|(WAYLAND_)?DISPLAY|XAUTHORITY|DBUS_\w+|XDG_(RUNTIME|SESSION)_\w+|NOTIFY_SOCKET|` +
		`SSH_(AUTH_SOCK|AGENT_PID|ASKPASS\w*|CLIENT|CONNECTION|TTY))$`)
	secretName = pattern.Lazy(`(?i)TOKEN|SECRET|PASS|CREDENTIAL|COOKIE|KEY|HEADER|CONNECTION_?STRING|(^|_)(AUTH|CREDS?|JWT|OTP|PAT|PIN|PWD?|SESSION)($|_)`)
	// secretInURL matches a password, or any user or query in a whole URL, since either may be a
	// token.
	secretInURL = pattern.Lazy(`:[^/@\s]+@|://\S*[@?]`)
	// toolSetting matches the endings of a tool's variables that only say where to connect, and as
	// whom.
	toolSetting = pattern.Lazy(`_(PROFILE|REGION|ZONE|PROJECT|ACCOUNT|CLUSTER|NAMESPACE|ORGANIZATION|USER|LOGIN|` +
		`(TENANT|SUBSCRIPTION|CLIENT|PROJECT|SCOPE|TARGET)_ID|ROLE_ARN|CONFIG(_NAME)?|FILE|DIR|PATH|HOME|URL|ADDR|HOST(NAME)?|PORT|PROXY)$`)
	// plainWord matches a name or an address, but not a file's content.
	plainWord = pattern.Lazy(`^[\w.,:/@~+\[\]-]+$`)
)

// terminalVariables returns the variables that ssh uses for a host, without the values of secrets.
// It returns none if ssh cannot read its config, which the next login reports.
func terminalVariables(ctx context.Context, host string, getenv func(string) string) (variables []variable) {
	names, _ := TerminalSSH(host).Variables(ctx)
	for _, name := range names {
		value := getenv(name)
		switch {
		case value == "" || ownToEachSession().MatchString(name):
		case isSecret(name, value):
			variables = append(variables, variable{Name: name})
		default:
			variables = append(variables, variable{Name: name, Value: value, AgentKeys: agentKeys(ctx, value)})
		}
	}
	return variables
}

// isSecret reports whether a variable may hold a secret. A proxy tool's variable does unless it is
// known not to. Any other does if its name, or a URL in it, suggests so. The path of a file that
// holds a secret is not itself a secret.
func isSecret(name, value string) bool {
	if _, err := os.Stat(value); err == nil && filepath.IsAbs(value) {
		return false
	}
	if tunnel.IsToolVariable(name) && (!toolSetting().MatchString(name) || !plainWord().MatchString(value)) {
		return true
	}
	// A proxy's URL may lack its scheme.
	proxyLogin := strings.HasSuffix(strings.ToLower(name), "_proxy") && strings.Contains(value, "@")
	return proxyLogin || secretName().MatchString(name) || secretInURL().MatchString(value)
}

// current returns the value to use now. That is the stored one, unless it names a socket or a
// ticket cache that went with an earlier login and has been replaced.
func (v variable) current(ctx context.Context, home string, getenv func(string) string) string {
	if len(v.AgentKeys) > 0 && len(agentKeys(ctx, v.Value)) == 0 {
		socket, _ := findAgent(ctx, home, getenv, cmp.Or(getenv(v.Name), v.Value), v.AgentKeys)
		return cmp.Or(socket, getenv(v.Name), v.Value)
	}
	if path := strings.TrimPrefix(v.Value, "FILE:"); filepath.IsAbs(path) {
		if _, err := os.Stat(path); err != nil {
			return cmp.Or(getenv(v.Name), v.Value)
		}
	}
	return cmp.Or(v.Value, getenv(v.Name))
}

const notStored = ", which may be secret and so is not stored, with "

// NameMissingVariables adds to a failed login the secrets that ssh had in the
// terminal and lacks here. It returns any other error as it is.
func (h Host) NameMissingVariables(p paths.Paths, getenv func(string) string, err error) error {
	var missing []string
	for _, v := range h.login(p).Variables {
		if v.Value == "" && getenv(v.Name) == "" {
			missing = append(missing, v.Name)
		}
	}
	failed := new(tunnel.LoginError)
	if len(missing) == 0 || !errors.As(err, &failed) {
		return err
	}
	named := *failed
	named.Fix += ", or give the tunnel " + strings.Join(missing, " and ") + notStored + "`" + service.ImportCommand(missing...) + "`"
	return &named
}

// variableHint returns advice to add to the failure of a tunnel that cannot reach a host just after
// the terminal did.
func variableHint(failure string) string {
	if strings.Contains(failure, notStored) || !strings.HasPrefix(failure, "cannot reach ") {
		return ""
	}
	return ", and if that needs a variable of this terminal's, " + service.VariableAdvice()
}

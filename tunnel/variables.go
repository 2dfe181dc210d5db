package tunnel

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/pattern"
)

var (
	// readBySSH is what ssh and its libraries take from the environment, besides the agent.
	readBySSH = pattern.Lazy(`^(KRB5\w*|SSH_SK_\w+|SSH_PKCS11_HELPER|OPENSSL_CONF|LD_LIBRARY_PATH)$`)
	// readByProxies and ofProxyTools match the variables that well-known ProxyCommands read, in
	// code that is not in their own file.
	ofProxyTools  = pattern.Lazy(`^(AWS|AZURE|BOUNDARY|CLOUDSDK|CODER|GOOGLE|TELEPORT|TUNNEL|VAULT)_\w+$`)
	readByProxies = pattern.Lazy(`^(KUBECONFIG|SSL_CERT_(FILE|DIR)|(?i:(https?|all|no)_proxy))$`)

	dollarName  = pattern.Lazy(`\$\{?(\w+)`)
	comment     = pattern.Lazy(`(?m)^\s*#.*`)
	matchExec   = pattern.Lazy(`(?im)^\s*match\b.*\bexec\b(.*)`)
	commandWord = pattern.Lazy(`[^\s"'=;|&()]+`)
)

// Variables lists the names in Env that a login to the host may depend on: those
// that ssh reads, that its config names, or that a program run by that config mentions.
func (s SSH) Variables(ctx context.Context) ([]string, error) {
	config, err := s.readConfig(ctx)
	if err != nil {
		return nil, err
	}
	env := map[string]string{}
	for _, pair := range s.Env {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	used := map[string]bool{}
	var commands string
	for _, file := range config.files() {
		content, _ := os.ReadFile(file)
		text := comment().ReplaceAllString(string(content), "")
		for _, match := range dollarName().FindAllStringSubmatch(text, -1) {
			used[match[1]] = true
		}
		for _, match := range matchExec().FindAllStringSubmatch(text, -1) {
			commands += " " + match[1]
		}
	}
	for _, hop := range s.route(ctx, config) {
		commands += " " + hop.options["proxycommand"] + " " + hop.options["knownhostscommand"]
	}
	words := commandWord().FindAllString(commands, -1)
	for _, word := range slices.Compact(slices.Sorted(slices.Values(words))) {
		program := readProgram(word, env)
		for name := range env {
			used[name] = used[name] || mentions(program, name)
		}
	}
	var names []string
	for name := range env {
		if used[name] || readBySSH().MatchString(name) || len(words) > 0 && (readByProxies().MatchString(name) || IsToolVariable(name)) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, nil
}

// IsToolVariable reports whether a name has the prefix of a well-known ProxyCommand, such as AWS_.
// Variables lists all of those, and so also the ones that hold the tool's credentials.
func IsToolVariable(name string) bool { return ofProxyTools().MatchString(name) }

// readProgram returns the start of the file that a word of a command names, if there is such a
// file.
func readProgram(word string, env map[string]string) []byte {
	const limit = 128 << 20
	word = os.Expand(word, func(name string) string { return env[name] })
	if rest, inHome := strings.CutPrefix(word, "~/"); inHome {
		word = filepath.Join(env["HOME"], rest)
	}
	dirs := filepath.SplitList(env["PATH"])
	if filepath.IsAbs(word) {
		dirs = []string{"/"}
	}
	for _, dir := range dirs {
		path := filepath.Join(dir, word)
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		file, err := os.Open(path)
		if err != nil {
			continue
		}
		content, _ := io.ReadAll(io.LimitReader(file, limit))
		_ = file.Close()
		return content
	}
	return nil
}

// mentions reports whether a program contains a variable's name. In a script it must be a whole
// word. A compiled program may keep its strings run together, so there the name must be too long to
// match by chance.
func mentions(program []byte, name string) bool {
	const long = 6
	switch {
	case !bytes.Contains(program, []byte(name)):
		return false
	case bytes.IndexByte(program, 0) >= 0:
		return len(name) >= long
	}
	return regexp.MustCompile(`\b` + regexp.QuoteMeta(strings.ToValidUTF8(name, "")) + `\b`).Match(program)
}

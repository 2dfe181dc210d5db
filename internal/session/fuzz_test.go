package session

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"
)

// The opening of an agent's reply is one short line of it, and the whole reply is capped and stays as it is once clean.
func FuzzReply(f *testing.F) {
	f.Add("# Result\n\n```go\nx := 1\n```\nThe cart is fixed.")
	f.Add("a | b\n--- | ---\n1 | 2\n\n- item\n    more")
	f.Add("\x1b]0;title\a\xff\r\n~~~")
	f.Fuzz(func(t *testing.T, reply string) {
		opening := Opening(reply)
		if len(opening) > maxText || strings.Contains(opening, "\n") || !strings.Contains(reply, strings.TrimRight(opening, "…")) {
			t.Errorf("the opening is %q", opening)
		}
		clean := CleanReply(reply)
		if len(clean) > MaxReply || !utf8.ValidString(clean) || strings.ContainsAny(clean, "\x00\a\x1b\r") || CleanReply(clean) != clean {
			t.Errorf("the clean reply is %q", clean)
		}
	})
}

// Whatever a checkout's git files hold, its name is one folder's, and its branch is HEAD's or its own folder's name.
func FuzzGitFiles(f *testing.F) {
	f.Add("ref: refs/heads/fix/cart\r\n", "../../shop.git\n")
	f.Add("4b825dc642cb6eb9a060e54bf8d69288fbee4904\n", "")
	f.Add("ref: refs/heads/.invalid", "/\x00/main/.bare")
	dir := filepath.Join(f.TempDir(), "checkout")
	if err := os.MkdirAll(filepath.Join(dir, ".git"), 0o700); err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, head, commonDir string) {
		for file, text := range map[string]string{"HEAD": head, "commondir": commonDir} {
			if err := os.WriteFile(filepath.Join(dir, ".git", file), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		name, branch := project("", dir)
		if name != "/" && strings.Contains(name, "/") || len(name) > maxGitFile {
			t.Errorf("the project is %q", name)
		}
		if branch != "" && branch != "checkout" && strings.TrimSpace(head) != "ref: refs/heads/"+branch {
			t.Errorf("the branch is %q", branch)
		}
	})
}

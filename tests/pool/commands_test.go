package pool_test

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/lacode-dev/lacode/tests/opencode"
)

func exitStatus(err error) int {
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		return failed.ExitCode()
	}
	return 0
}

func TestSetAndRemoveEditThePoolThroughALink(t *testing.T) {
	const mine = "// Mine.\r\n{\"slots\": [\r\n  \"a/m\", // steady\r\n]}\r\n"
	home := opencode.NewHome(t, 1, opencode.Options{Files: map[string]string{"dotfiles/pool.json": mine}})
	file, link := filepath.Join(home.Dir, "dotfiles/pool.json"), filepath.Join(home.Dir, ".config/lacode/pool.json")
	must(t, os.Symlink(file, link))
	home.Exec(t, home.Dir, home.Lacode, "pool", "set", "b/vendor/m:free", "3")
	want := `{"on":true,"source":"` + link + `","slots":[{"model":"a/m","weight":1,"load":0,"next":false,"cooling_until":null,"reason":""},` +
		`{"model":"b/vendor/m:free","weight":3,"load":0,"next":true,"cooling_until":null,"reason":""}],"reaped":0}` + "\n"
	if got := home.Exec(t, home.Dir, home.Lacode, "pool", "status", "--json"); got != want {
		t.Errorf("got %s", got)
	}
	home.Exec(t, home.Dir, home.Lacode, "pool", "remove", "b/vendor/m:free")
	for args, status := range map[string]int{
		"": 2, "frobnicate": 2, "set": 2, "set noslash": 2, "set a/m 0": 2, "set a/m 101": 2, "set a/m NaN": 2, "set a/m many": 2, "remove c/m": 1,
	} {
		if _, err := home.Try(home.Dir, "", append([]string{home.Lacode, "pool"}, strings.Fields(args)...)...); exitStatus(err) != status {
			t.Errorf("pool %s: got %v, want status %d", args, err, status)
		}
	}
	if got, err := os.ReadFile(file); string(got) != mine {
		t.Errorf("the file became %q, %v", got, err)
	}

	home.WriteFile(t, file, "{broken")
	_, err := home.Try(home.Dir, "", home.Lacode, "pool", "set", "a/m")
	if got, _ := os.ReadFile(file); exitStatus(err) != 1 || !strings.Contains(err.Error(), "is unchanged: line 1") || string(got) != "{broken" {
		t.Errorf("got %v, and the file is %q", err, got)
	}
}

func TestTheFirstSetReplacesThePresetAndTheFirstRemoveCopiesIt(t *testing.T) {
	for args, keepsPreset := range map[string]bool{"set a/m": false, "remove opencode/big-pickle": true} {
		home := opencode.NewHome(t, 1, opencode.Options{})
		out := home.Exec(t, home.Dir, append([]string{home.Lacode, "pool"}, strings.Fields(args)...)...)
		if !strings.HasPrefix(out, "Created ") || strings.Contains(out, "big-pickle") || strings.Contains(out, "\nopencode/") != keepsPreset {
			t.Errorf("pool %s printed\n%s", args, out)
		}
	}
}

func TestExplainEndsAtTheFirstInterrupt(t *testing.T) {
	home := opencode.NewHome(t, 1, opencode.Options{})
	cmd := exec.CommandContext(t.Context(), home.Lacode, "pool", "explain")
	cmd.Env = home.Env
	stdin, err := cmd.StdinPipe()
	must(t, err)
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	// Its first answer shows that it is waiting for the next line.
	_, err = io.WriteString(stdin, "{}\n")
	must(t, err)
	_, err = stdout.Read(make([]byte, 100))
	must(t, err)
	must(t, cmd.Process.Signal(os.Interrupt))
	var ended atomic.Bool
	go func() {
		_ = cmd.Wait()
		ended.Store(true)
	}()
	opencode.Eventually(t, "it has ended", ended.Load)
}

func TestExplainAnswersLineForLine(t *testing.T) {
	home := opencode.NewHome(t, 1, opencode.Options{})
	out, err := home.Try(home.Dir, "\ufeff"+`{"status":429,"headers":{"Retry-After":90}}`+"\r\n\r\n"+
		`{"status":null,"headers":null,"message":"Usage limit reached; resets 1pm UTC","now":"2026-03-04T12:00:00Z","other":1}`+"\n"+
		`{"status":529}`+"\n"+`{"status":429,"message":"reset after 0s"}`+"\n"+`{"status":400,"message":"try again in 5s"}`+"\nnot JSON\n", home.Lacode, "pool", "explain")
	const want = `{"limited":true,"reset_seconds":90}
{"limited":true,"reset_seconds":3600}
{"limited":true,"reset_seconds":null}
{"limited":true,"reset_seconds":0}
{"limited":false,"reset_seconds":null}
`
	if out != want || exitStatus(err) != 1 || !strings.Contains(err.Error(), "line 7") {
		t.Errorf("got %v and\n%s", err, out)
	}
	if _, err := home.Try(home.Dir, strings.Repeat(" ", 2<<20), home.Lacode, "pool", "explain"); exitStatus(err) != 1 || !strings.Contains(err.Error(), "1 MiB") {
		t.Errorf("got %v", err)
	}
}

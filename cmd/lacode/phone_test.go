package main

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/lacode-dev/lacode/tests/phone"
)

func TestPhoneCommands(t *testing.T) {
	t.Parallel()
	ntfy := phone.Start(t, phone.Private()...)
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/phone",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			tokenFile := filepath.Join(env.WorkDir, "token")
			env.Setenv("NTFY", ntfy.URL)
			env.Setenv("TOKEN_FILE", tokenFile)
			return errors.Join(scratchHome(env), os.WriteFile(tokenFile, []byte("\uFEFF"+phone.Token+"\r\n"), 0o600))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits,
			// ntfy stop, or ntfy restart FLAGS...
			"ntfy": func(_ *testscript.TestScript, _ bool, args []string) {
				if args[0] == "stop" {
					ntfy.Stop()
					return
				}
				ntfy.Restart(args[1:]...)
			},
		},
	})
}

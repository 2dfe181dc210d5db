package installer_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/lacode-dev/lacode/installer"
)

// Install only makes a plan. This one is for an empty home, and is described
// but never applied, as with `lacode install --dry-run`.
func ExampleInstaller_Install() {
	home, err := os.MkdirTemp("", "installer-example")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(home) }()
	env := map[string]string{"HOME": home, "XDG_RUNTIME_DIR": home, "SHELL": "/bin/sh"}

	in := installer.Installer{
		Getenv:       func(name string) string { return env[name] },
		CheckDesktop: func(context.Context) error { return nil },
	}
	plan, err := in.Install(context.Background(), installer.Options{Agents: []string{"opencode"}, NotifyOnly: true})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer plan.Close()

	for _, step := range plan.Steps {
		if strings.Contains(step, "opencode plugin") {
			fmt.Println(step)
		}
	}
	// Output: write ~/.config/opencode/plugins/lacode.js: the opencode plugin
}

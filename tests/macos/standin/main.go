// Standin plays the program of macOS by whose name it is run.
package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/tests/macos"
)

func main() {
	mac, name, args := macos.Mac{Home: os.Getenv("HOME")}, filepath.Base(os.Args[0]), os.Args[1:]
	switch name {
	case "alerter":
		alerter(mac, args)
	case "osascript":
		osascript(mac, args)
	case "terminal-notifier":
		terminalNotifier(mac, args)
	case "launchctl":
		launchctl(mac, args)
	case "ioreg":
		ioreg(mac, args)
	case "open":
		must(mac.Set("opened", strings.Join(args, " ")))
	default:
		fail(2, "there is no stand-in for "+name)
	}
}

// ioreg prints the file ioreg/OBJECT, and fails without one.
func ioreg(mac macos.Mac, args []string) {
	at := slices.IndexFunc(args, func(arg string) bool { return arg == "-n" || arg == "-c" })
	output := mac.Get("ioreg/" + args[at+1])
	if output == "" {
		fail(1, "ioreg: error: can't obtain properties.")
	}
	fmt.Print(output)
}

func fail(status int, complaint string) {
	fmt.Fprintln(os.Stderr, complaint)
	os.Exit(status)
}

func must(err error) {
	if err != nil {
		fail(2, err.Error())
	}
}

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/lacode-dev/lacode/tests/macos"
)

func show(mac macos.Mac, p macos.Popup) macos.Popup {
	p.ID, p.PID = fmt.Sprintf("%d-%d", time.Now().UnixNano(), os.Getpid()), os.Getpid()
	content, err := json.Marshal(p)
	must(err)
	must(mac.Set("popups/"+p.ID+".json", string(content)))
	return p
}

func remove(mac macos.Mac, p macos.Popup) { must(mac.Set("popups/"+p.ID+".gone", "gone")) }

func removeGroup(mac macos.Mac, group string) {
	for _, p := range mac.Popups("") {
		if group == "ALL" || group != "" && p.Group == group {
			remove(mac, p)
		}
	}
}

// alerter is release 26. The file "alerter" can make it "old" or "denied".
func alerter(mac macos.Mac, args []string) {
	switch {
	case mac.Get("alerter") == "old" && slices.Contains(args, "-help"):
		fmt.Println("Usage: alerter -[message|list|remove] [VALUE|ID|ID] [options]\n  -actions VALUE1,VALUE2")
		return
	case slices.Contains(args, "--help"):
		fmt.Println("USAGE: alerter <options>\n  --actions <actions>")
		return
	}
	options := map[string]string{}
	for _, arg := range args {
		name, value, _ := strings.Cut(arg, "=")
		if !slices.Contains(strings.Fields("--json --group --timeout --title --subtitle --sound --actions --remove"), name) {
			fail(64, "Error: Unknown option '"+arg+"'")
		}
		options[name] = value
	}
	if group, removes := options["--remove"]; removes {
		removeGroup(mac, group)
		return
	}
	body, err := io.ReadAll(os.Stdin)
	must(err)
	timeout, err := strconv.Atoi(options["--timeout"])
	must(err)
	if _, asJSON := options["--json"]; len(body) == 0 || !asJSON {
		fail(64, "Error: At least one of --message, --remove, or --list is required, and this stand-in needs --json.")
	}
	if mac.Get("alerter") == "denied" {
		fail(1, "Notifications are denied.")
	}
	p := macos.Popup{
		Program: "alerter", Title: options["--title"], Subtitle: options["--subtitle"], Body: string(body),
		Group: options["--group"], Sound: options["--sound"] != "",
	}
	if actions := options["--actions"]; actions != "" {
		p.Buttons = strings.Split(actions, ",")
	}
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM)
	removeGroup(mac, p.Group)
	p = show(mac, p)
	fmt.Print(awaitEnd(mac, p, time.After(time.Duration(timeout)*time.Second), terminated))
}

func awaitEnd(mac macos.Mac, p macos.Popup, timeout <-chan time.Time, terminated <-chan os.Signal) (result string) {
	for poll := time.Tick(20 * time.Millisecond); result == ""; {
		select {
		case <-terminated:
			remove(mac, p)
			os.Exit(1)
		case <-timeout:
			result = `{"activationType":"timeout"}`
		case <-poll:
			if mac.Get("popups/"+p.ID+".json") == "" {
				os.Exit(1) // the test has removed its home
			}
			if result = mac.Get("popups/" + p.ID + ".end"); mac.Gone(p) {
				result = `{"activationType":"closed"}`
			}
		}
	}
	remove(mac, p)
	return result
}

// osascript shows a notification, and of any other script keeps the arguments in the file "scripted".
func osascript(mac macos.Mac, args []string) {
	var script string
	for len(args) > 1 && args[0] == "-e" {
		script, args = script+args[1]+"\n", args[2:]
	}
	if len(args) > 0 && args[0] == "--" {
		args = args[1:]
	} else if len(args) > 0 && strings.HasPrefix(args[0], "-") {
		fail(2, "osascript: illegal option")
	}
	if !strings.Contains(script, "display notification") {
		must(mac.Set("scripted", strings.Join(args, "\n")))
		return
	}
	item := func(after string) string {
		match := regexp.MustCompile(` ` + after + ` \(item (\d) of argv\)`).FindStringSubmatch(script)
		if match == nil {
			fail(1, "the script does not take its "+after+" from its arguments")
		}
		return args[match[1][0]-'1']
	}
	show(mac, macos.Popup{
		Program: "osascript", Title: item("title"), Subtitle: item("subtitle"), Body: item("notification"),
		Sound: strings.Contains(script, "sound name"),
	})
}

// terminalNotifier reads its values as NSUserDefaults does, which loses one that starts like a property list or an option.
func terminalNotifier(mac macos.Mac, args []string) {
	values := map[string]string{"-title": "Terminal"}
	for pair := range slices.Chunk(args, 2) {
		if value := pair[len(pair)-1]; strings.IndexAny(strings.TrimSpace(value), `[({<"-`) != 0 {
			values[pair[0]] = strings.TrimPrefix(value, `\`)
		}
	}
	show(mac, macos.Popup{Program: "terminal-notifier", Title: values["-title"], Body: values["-message"]})
}

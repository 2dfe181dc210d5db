package agents

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/tests/phone"
)

func permissionFromThePhone(s *stage) {
	const settings = ".config/lacode/config.json"
	ntfy, before := phone.Start(s.T), s.Laptop.Read(settings)
	s.Laptop.Write(settings, strings.Replace(before, "{", `{"phone": {"after": 0}, `, 1))
	s.lacode("phone", "setup", ntfy.URL, "--answers")
	var status struct {
		Hosts []struct{ Name, Topic string }
	}
	s.Must(json.Unmarshal([]byte(s.lacode("phone", "status", "--json")), &status))
	s.check(len(status.Hosts) == 2 && status.Hosts[0].Name == "devbox", "the host and the laptop", status)

	file := s.name("pressed")
	c := s.play(cue{act: touch, files: []string{file}})
	var push phone.Push
	pushed := func() bool {
		pushes := ntfy.Pushes(status.Hosts[0].Topic)
		i := slices.IndexFunc(pushes, func(p phone.Push) bool { return strings.Contains(p.Message, "touch "+file) })
		if i >= 0 {
			push = pushes[i]
		}
		return i >= 0
	}
	popup := s.Laptop.AwaitPopup("touch " + file)
	s.pane.await(s.driver.dialog)
	s.Await("the push", pushed)
	allow := slices.IndexFunc(push.Labels(), func(label string) bool { return label == "Allow once" || label == "Yes" })
	s.check(allow >= 0 && !s.exists(file), "a button that allows what has not run yet", push)
	ntfy.Press(push.Actions[allow])
	s.awaitDone(c.reply)
	s.check(s.exists(file), "the command to have run")
	s.pane.awaitGone(s.driver.dialog)
	s.Laptop.AwaitClosed(popup)
	s.Await("the push to be cleared", func() bool { return pushed() && push.Cleared })
	s.Await("the log to name the phone", func() bool { return strings.Contains(s.lacode("log"), "” on the phone") })

	s.Laptop.Write(settings, before)
	s.lacode("phone", "off")
}

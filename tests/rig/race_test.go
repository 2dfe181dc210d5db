package rig

import (
	"os"
	"strings"
	"testing"
)

func TestARaceInAnyBackgroundProcessIsReported(t *testing.T) {
	if !raceDetectorOn() {
		t.Skip("it needs -race")
	}
	Run(t, Options{}, func(r *Rig) {
		r.Install("--sshd")
		restartLink := func() { r.Laptop.Systemctl("restart", "lacode-tunnel@devbox.service") }
		for _, process := range []struct {
			command string
			start   func()
		}{
			{"tunnel", restartLink},
			{"far-end", restartLink},
			{"receive", func() { r.Devbox.Run("lacode", "notify", "Hello") }},
			{"deliver", func() { r.Laptop.Run("lacode", "notify", "Hello") }},
		} {
			r.Must(os.WriteFile(raceDir+"/plant-"+process.command, nil, 0o644))
			process.start()
			r.Await("a report from "+process.command, func() bool { return takePlantedReports(r) })
		}
	})
}

// takePlantedReports removes the finished reports of the planted race. Any other stays, and fails the test.
func takePlantedReports(r *Rig) (found bool) {
	for _, path := range raceReports() {
		report, _ := os.ReadFile(path)
		if strings.Count(string(report), "DATA RACE") == 1 && strings.Contains(string(report), "raceIfPlanted") {
			r.Must(os.Remove(path))
			found = true
		}
	}
	return found
}

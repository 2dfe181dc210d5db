// The rig adds this file to cmd/lacode when it builds with the race detector.
package main

import (
	"os"
	"syscall"
)

// Reports go to files, since nobody reads a background process's stderr. By
// default the detector would also sleep for a second at each exit.
const raceOptions = "log_path=/run/rig/races/report atexit_sleep_ms=0"

func init() {
	restartWithRaceOptions()
	raceIfPlanted()
}

// restartWithRaceOptions reaches every process, whether sshd, systemd or `env -i`
// started it. The detector reads its options before any Go code runs.
func restartWithRaceOptions() {
	if os.Getenv("GORACE") == raceOptions {
		return
	}
	self, err := os.Executable()
	if err == nil {
		err = os.Setenv("GORACE", raceOptions)
	}
	if err == nil {
		err = syscall.Exec(self, os.Args, os.Environ())
	}
	panic(err)
}

// raceIfPlanted lets the rig's own test show that a race in any command is seen.
func raceIfPlanted() {
	if len(os.Args) < 2 {
		return
	}
	// Taking the file away leaves the race to one process.
	if err := os.Remove("/run/rig/races/plant-" + os.Args[1]); err != nil {
		return
	}
	shared, done := 0, make(chan bool)
	go func() {
		shared++
		close(done)
	}()
	shared++
	<-done
}

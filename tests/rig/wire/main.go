// Command wire is the rig's network when it is used by hand. It prints its
// process id once it listens; SIGUSR1 cuts the link and SIGUSR2 mends it.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/lacode-dev/lacode/tests/rig"
)

func main() {
	rtt := flag.Duration("rtt", 0, "round trip")
	flag.Parse()
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGUSR1, syscall.SIGUSR2)
	wire, err := rig.StartWire(*rtt)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(os.Getpid())
	for received := range signals {
		if received == syscall.SIGUSR1 {
			wire.Down()
		} else {
			wire.Up()
		}
	}
}

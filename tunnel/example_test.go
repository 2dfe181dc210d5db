package tunnel_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"

	"github.com/lacode-dev/lacode/tunnel"
)

// This example joins the two ends with a pipe, and opens a stream from the far end
// to the near end. Between machines, Dial returns the Line from SSH.Call, and the
// remote command passes the Line from Stdio to NewFar.
func Example() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	nearSide, farSide := net.Pipe()

	near := tunnel.Near{
		Dial:   func(context.Context) (io.ReadWriteCloser, error) { return nearSide, nil },
		Serve:  func(stream net.Conn) { fmt.Fprintln(stream, "hello from the laptop") },
		Report: func(tunnel.State) {},
	}
	go near.Run(ctx)

	link, far, err := tunnel.NewFar(ctx, farSide)
	if err != nil {
		log.Fatal(err)
	}
	stream, err := far.Open(link)
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = stream.Close() }()

	greeting, err := io.ReadAll(stream)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(string(greeting))
	// Output: hello from the laptop
}

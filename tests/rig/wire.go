package rig

import (
	"bytes"
	"net"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A Wire is the network between the laptop and the remote sshd.
type Wire struct {
	oneWay time.Duration

	mu       sync.Mutex
	down     bool
	cuts     int
	refusals int
	// ends keeps every socket reachable, so that a cut link is never seen to close.
	ends []net.Conn
}

// StartWire carries port 2200 to port 2201 for as long as the process lives.
func StartWire(rtt time.Duration) (*Wire, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:2200")
	if err != nil {
		return nil, err
	}
	w := &Wire{oneWay: rtt / 2}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			w.accept(near)
		}
	}()
	return w, nil
}

// Down cuts the link without telling either end, as a laptop's sleep does.
func (w *Wire) Down() { w.locked(func() { w.down, w.cuts = true, w.cuts+1 }) }

// Up lets new connections through. The old ones stay dead.
func (w *Wire) Up() { w.locked(func() { w.down = false }) }

// Reset closes every connection, so that both ends know at once.
func (w *Wire) Reset() {
	w.locked(func() {
		for _, end := range w.ends {
			_ = end.Close()
		}
		w.ends = nil
	})
}

// Refuse turns the next count connections away.
func (w *Wire) Refuse(count int) { w.locked(func() { w.refusals = count }) }

// Refusals is how many connections are still to be turned away.
func (w *Wire) Refusals() (count int) {
	w.locked(func() { count = w.refusals })
	return count
}

func (w *Wire) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

func (w *Wire) accept(near net.Conn) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.ends = append(w.ends, near); w.down {
		return
	}
	if w.refusals > 0 {
		w.refusals--
		_ = near.Close()
		return
	}
	far, err := net.Dial("tcp", "127.0.0.1:2201")
	if err != nil {
		_ = near.Close()
		return
	}
	w.ends = append(w.ends, far)
	go w.carry(near, far, w.cuts)
	go w.carry(far, near, w.cuts)
}

// carry passes one direction of a connection on, until it ends or the link is cut.
func (w *Wire) carry(from, to net.Conn, cuts int) {
	cut := false
	deliver := func(data []byte) {
		if w.locked(func() { cut = cuts != w.cuts }); !cut {
			_, _ = to.Write(data)
		}
	}
	if w.oneWay == 0 {
		readAll(from, deliver)
	} else {
		w.delay(from, deliver)
	}
	if !cut {
		_ = to.Close()
	}
}

// delay delivers what it reads half a round trip later.
func (w *Wire) delay(from net.Conn, deliver func([]byte)) {
	type packet struct {
		data []byte
		due  time.Time
	}
	travelling := make(chan packet, 1024)
	go func() {
		defer close(travelling)
		readAll(from, func(data []byte) { travelling <- packet{bytes.Clone(data), time.Now().Add(w.oneWay)} })
	}()
	for p := range travelling {
		// Go's timers may be a millisecond late, which would add to the round trip.
		for left := time.Until(p.due); left > 0; left = time.Until(p.due) {
			pause := unix.NsecToTimeval(left.Nanoseconds())
			_, _ = unix.Select(0, nil, nil, nil, &pause)
		}
		deliver(p.data)
	}
}

// readAll calls got with each piece that it reads, in a buffer that it uses again. The last piece is empty.
func readAll(from net.Conn, got func([]byte)) {
	for buffer := make([]byte, 256<<10); ; {
		n, err := from.Read(buffer)
		if got(buffer[:n]); err != nil {
			return
		}
	}
}

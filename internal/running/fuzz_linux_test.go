package running

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"
)

// A process chooses its own name, which must not shift the fields that follow it in /proc.
func FuzzNameOfAProcess(f *testing.F) {
	for _, name := range []string{"tmux: server", ") Z 1 1 1 (", "a\nb\\", "((\xff"} {
		f.Add(name)
	}
	const comm, maxName = "/proc/self/comm", 15
	before, err := inspect(os.Getpid())
	usual, readErr := os.ReadFile(comm)
	if err := errors.Join(err, readErr); err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, name string) {
		name, _, _ = strings.Cut(name[:min(len(name), maxName)], "\x00")
		if name == "" || os.WriteFile(comm, []byte(name), 0) != nil {
			t.Skip("this process cannot take that name")
		}
		defer func() { _ = os.WriteFile(comm, bytes.TrimSuffix(usual, []byte("\n")), 0) }()
		if got, err := inspect(os.Getpid()); err != nil || got != before {
			t.Errorf("the facts are %+v (%v), want %+v", got, err, before)
		}
		if got, err := Look(os.Getpid()); err != nil || got.Name != name || got.Parent != before.parent {
			t.Errorf("the process is %+v (%v), want the name %q", got, err, name)
		}
	})
}

// An address comes back from the way that /proc/net/tcp writes it, and one of a wrong length is not valid.
func FuzzAddressOfAConnection(f *testing.F) {
	f.Add([]byte{192, 0, 2, 7}, uint16(22))
	f.Add(netip.MustParseAddr("2001:db8::1").AsSlice(), uint16(50122))
	f.Add(netip.MustParseAddr("::ffff:192.0.2.7").AsSlice(), uint16(0))
	f.Add([]byte("12345"), uint16(1))
	f.Fuzz(func(t *testing.T, raw []byte, port uint16) {
		text := ""
		for word := range slices.Chunk(raw, 4) {
			if len(word) == 4 {
				text += fmt.Sprintf("%08X", binary.NativeEndian.Uint32(word))
			} else {
				text += fmt.Sprintf("%X", word)
			}
		}
		ip, _ := netip.AddrFromSlice(raw)
		if got, want := parseAddress(fmt.Sprintf("%s:%04X", text, port)), netip.AddrPortFrom(ip.Unmap(), port); got != want {
			t.Errorf("%s is read as %v, want %v", text, got, want)
		}
	})
}

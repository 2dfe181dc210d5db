package running

import (
	"encoding/binary"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/internal/platform"
)

func block(count uint32, rest string) []byte {
	return append(binary.NativeEndian.AppendUint32(nil, count), rest...)
}

func TestAMacsStartBlockIsRead(t *testing.T) {
	for name, c := range map[string]struct {
		block []byte
		want  startBlock
	}{
		"whole": {
			block(3, "/usr/bin/ssh\x00\x00\x00\x00ssh\x00\x00dev box\x00TMUX=a,1,0\x00B=\x00\x00\x00ptr_munge=\x00"),
			startBlock{"/usr/bin/ssh", []string{"ssh", "", "dev box"}, Environment{"TMUX=a,1,0", "B="}},
		},
		"with its variables hidden": {block(1, "/bin/zsh\x00\x00-zsh\x00"), startBlock{program: "/bin/zsh", args: []string{"-zsh"}}},
		"cut":                       {block(9, "/bin/sh\x00sh\x00-"), startBlock{program: "/bin/sh", args: []string{"sh", "-"}}},
		"unreadable":                {},
	} {
		if got := parseStartBlock(c.block); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %#v", name, got)
		}
	}
}

func TestAMacsTerminalIsNamedByItsDevice(t *testing.T) {
	for device, want := range map[uint64]string{16 << 24: "/dev/ttys000", 16<<24 | 12: "/dev/ttys012", 0: "", 2 << 24: ""} {
		if got := macTerminal(device); got != want {
			t.Errorf("%#x is %q, not %q", device, got, want)
		}
	}
}

func TestTheRealLsofGivesAFolderAndConnections(t *testing.T) {
	if _, err := platform.Find("lsof"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("left out: ", err)
	}
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	dir = filepath.Join(dir, "café au lait")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	t.Setenv("LC_ALL", "C")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	conn, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	want := []Connection{{netip.MustParseAddrPort(conn.LocalAddr().String()), netip.MustParseAddrPort(listener.Addr().String())}}

	// On a busy machine lsof may be too slow, and then says nothing.
	commands, connections := []Command{{PID: os.Getpid()}}, []Connection(nil)
	for start := time.Now(); (commands[0].Directory == "" || connections == nil) && time.Since(start) < time.Minute; {
		lsofDirectories(commands)
		connections = lsofConnections(os.Getpid())
	}
	if commands[0].Directory != dir || !slices.Equal(connections, want) {
		t.Errorf("got the folder %q and the connections %v, not %v", commands[0].Directory, connections, want)
	}
}

func FuzzWhatAMacSaysOfAProcess(f *testing.F) {
	f.Add(block(2, "/bin/sh\x00\x00sh\x00-c\x00A=b\x00"))
	f.Add([]byte("p1\nf3\nn[::1]:5->[::1]:22\nn*:22\nn/a\\xc3\\x\n"))
	f.Fuzz(func(t *testing.T, said []byte) {
		start := parseStartBlock(said)
		if slices.ContainsFunc(slices.Concat(start.args, start.environment), func(text string) bool { return strings.Contains(text, "\x00") }) {
			t.Errorf("two texts were taken for one: %#v", start)
		}
		for _, names := range parseFileNames(string(said)) {
			if slices.ContainsFunc(parseConnections(names), func(c Connection) bool { return !c.Local.IsValid() || !c.Remote.IsValid() }) {
				t.Errorf("a connection of %q lacks an end", names)
			}
		}
	})
}

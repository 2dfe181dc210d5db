package footprint

import (
	"os"
	"reflect"
	"slices"
	"testing"
)

func TestOnlyWhatAFileCanGiveBackIsUnmapped(t *testing.T) {
	const smaps = `00400000-00aef000 r-xp 00000000 fe:00 17   /home/ada/my tools/lacode (deleted)
Rss:                6844 kB
Anonymous:             0 kB
VmFlags: rd ex mr mw me
00aef000-00c00000 r--p 006ef000 fe:00 17   /home/ada/relocated
Anonymous:           812 kB
00c00000-00d00000 rw-p 00800000 fe:00 17   /home/ada/writable
Anonymous:             0 kB
00d00000-00e00000 r--p 00000000 00:00 0
Anonymous:             0 kB
7ffc1000-7ffc3000 r-xp 00000000 00:00 0    [vdso]
Anonymous:             0 kB
`
	if got, want := cleanMappings(smaps), []mapping{{0x400000, 0xaef000}}; !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}

func TestTheProgramRunsOnWithoutItsPages(t *testing.T) {
	smaps, err := os.ReadFile("/proc/self/smaps")
	if err != nil {
		t.Fatal(err)
	}
	unmapProgram()
	code := reflect.ValueOf(unmapProgram).Pointer()
	if !slices.ContainsFunc(cleanMappings(string(smaps)), func(m mapping) bool { return m.start <= code && code < m.end }) {
		t.Errorf("the code at %x is in no clean mapping of\n%s", code, smaps)
	}
}

package edits

import (
	"io/fs"
	"reflect"
	"strings"
	"testing"
)

// The sample is install.json as 0.2.0 wrote it in the middle of a change. Every later release must read it, so it never changes.
func TestTheRecordOf020IsRead(t *testing.T) {
	const samples, config = "testdata/format1-0.2.0", "/home/dev/.config/opencode/opencode.json"
	sum, other := strings.Repeat("5e", 32), strings.Repeat("a7", 32)
	setting := Edit{Owner: "machine", Kind: KindSetting, Path: config, Key: "bash", Under: []string{"permission"}, Value: []byte(`"ask"`), Previous: []byte(`"allow"`)}
	want := stored{
		Edits: []Edit{
			{Owner: "machine", Kind: KindFile, Path: "/home/dev/.local/bin/lacode", Sum: sum, Backup: other, Linked: true},
			{Owner: "machine", Kind: KindFolder, Path: "/home/dev/.config/lacode"},
			{Owner: "devbox", Kind: KindMode, Path: "/home/dev/.ssh", Mode: 0o700, PreviousMode: new(fs.FileMode(0o775))},
			{Owner: "devbox", Kind: KindLine, Path: "/home/dev/.ssh/authorized_keys", Text: "restrict ssh-ed25519 AAAA", Key: "AAAA", Unterminated: other},
			{Owner: "machine", Kind: KindEntry, Path: config, Text: "lacode", Key: "plugin", Value: []byte(`"./lacode"`), Made: 1},
			setting,
		},
		Created: []string{"/home/dev/.config/lacode"}, Stamped: true,
		Pending: &pending{Ready: true, Writes: []write{
			{Target: "/home/dev/.local/state/lacode/backups/" + other, Do: doReplace, Backup: true},
			{Target: config, Do: doReplace, Before: sum, Paths: []string{config}, Edits: []Edit{setting}},
			{Target: "/home/dev/.ssh", Do: doChmod, Before: other, Mode: 0o700},
			{Target: "/home/dev/.config/opencode/plugins/lacode.js", Do: doRemove, Before: sum},
		}},
	}
	r, err := Read(samples)
	if err != nil || !reflect.DeepEqual(r.stored, want) {
		t.Errorf("the record is %+v with %+v (%v), want %+v with %+v", r.stored, r.Pending, err, want, want.Pending)
	}
}

package push

import (
	"bytes"
	"os"
	"testing"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/phone"
)

// Never change the samples: a release that cannot open them needs a migration.
func TestTheFilesOfFormat1LoseNothingWhenOpened(t *testing.T) {
	r := route{Recipient{Dir: "testdata/format1"}, phone.ByNtfy}
	for file, state := range map[string]any{r.path(ledgerFile): &ledger{}, r.queued()[0]: &notice{}, r.way.TroubleFile(r.Dir): &phone.Trouble{}} {
		if err := disk.Load(file, state); err != nil {
			t.Fatal(err)
		}
		stored, _ := os.ReadFile(file)
		if again, _ := disk.Marshal(state); !bytes.Equal(again, stored) {
			t.Errorf("%s would be written back as %s", file, again)
		}
	}
}

package briefing

import (
	"testing"
	"time"

	"github.com/lacode-dev/lacode/internal/config"
	"github.com/lacode-dev/lacode/internal/mute"
	"github.com/lacode-dev/lacode/internal/phone"
	"github.com/lacode-dev/lacode/internal/presence"
)

// A release that made other topics from the same seed would end every subscription in silence.
func TestThePhonesFilesOfFormat1OpenWhole(t *testing.T) {
	const laptop, host = "testdata/format1/laptop", "testdata/format1/host"
	setup, err := phone.LoadSetup(laptop)
	made, stored := setup.For("jhnr6fzcvpenzd7s", "devbox", config.Default()), phone.Store{Dir: host}.Load(config.Default().Phone)
	if err != nil || stored.Check() != nil || stored.Token != "opens-nothing" || !stored.Answers || sum(made) != sum(stored) {
		t.Errorf("the laptop makes %+v (%v), and the host has %+v", made, err, stored)
	}
	mutes, receipt := mute.Store{Dir: host}.List(), ReceiptFile(laptop+"/receipt.json").Load()
	if !mutes.Covers("", "k3xq7w2m") || !receipt.HasMutes(mutes) || !receipt.MayRing || !receipt.Command {
		t.Errorf("the mutes are %+v, and the receipt %+v", mutes, receipt)
	}
	if state := (presence.Word{Dir: host}).State(time.Date(2026, 12, 29, 8, 0, 30, 0, time.UTC)); state != presence.Locked {
		t.Errorf("the user is %s", state)
	}
}

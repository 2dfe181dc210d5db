package mute

import (
	"reflect"
	"testing"
	"time"
)

// The sample is mutes.json as 0.2.0 wrote it. Every later release must read it, so it never changes.
func TestTheMutesOf020AreRead(t *testing.T) {
	store := Store{"testdata/format1-0.2.0"}
	want := List{
		{Scope: Scope{Host: "devbox"}},
		{Scope: Scope{Host: "buildbox", Session: "k3xq7w2m"}, Until: time.Date(2126, 12, 1, 9, 30, 0, 0, time.UTC)},
	}
	if got := store.List(); !reflect.DeepEqual(got, want) {
		t.Errorf("the mutes are %v, want %v", got, want)
	}
}

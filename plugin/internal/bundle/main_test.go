package main

import (
	"bytes"
	"os"
	"testing"
)

func TestTheBundlesAreUpToDate(t *testing.T) {
	for name, entry := range entries {
		want, err := join("../../shim", entry)
		if err != nil {
			t.Fatal(err)
		}
		got, err := os.ReadFile("../../bundles/" + name)
		if err != nil || !bytes.Equal(got, want) {
			t.Errorf("plugin/bundles/%s is not what plugin/shim makes; run `go generate ./plugin`", name)
		}
	}
}

package app

import (
	"fmt"
	"strings"
	"testing"
)

func TestAnIDMayBeAnyUniquePrefix(t *testing.T) {
	names := []name{{"a", "k3xq"}, {"a", "k3"}, {"a", "m7aa"}, {"b", "m7aa"}, {"b", "Go"}, {"b", "go"}, {"ssh://c", "zz"}}
	for typed, want := range map[string]string{
		"k3x": "{a k3xq}", "K3X": "{a k3xq}", "k3": "{a k3}", "b/m": "{b m7aa}", "b/Go": "{b Go}", "ssh://c/z": "{ssh://c zz}",
		"k": "2 things have the id k; say which, as in a/k3xq", "m7aa": "say which, as in a/m7aa",
		"": "nothing has", "a/": "nothing has", "b/k3": "nothing has", "k3xqq": "nothing has",
	} {
		if got := fmt.Sprint(pick(names, typed, "things", func(n name) name { return n })); !strings.Contains(got, want) {
			t.Errorf("%q gives %s, not %s", typed, got, want)
		}
	}
}

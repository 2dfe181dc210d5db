package app

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/wire"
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

func TestAPrefixNeverPassesFromAPromptThatWasReadToAnother(t *testing.T) {
	laptop := storedHome(t, "laptop", "/home/ada")
	read, other := Prompt{Host: "devbox", Notice: wire.Notice{ID: "job1"}}, Prompt{Host: "devbox", Notice: wire.Notice{ID: "job10x"}}
	laptop.MarkRead(read)
	for typed, answers := range map[string]bool{"j": false, "job1": false, "devbox/job1": false, "job10": true, "devbox/JOB10X": true} {
		same(t, typed+" answers the other", laptop.CheckPrefix(typed, other) == nil, answers)
	}
	namesake := Prompt{Host: "gpubox", Notice: read.Notice}
	for typed, answers := range map[string]bool{"job1": false, "gpubox/job1": true} {
		same(t, typed+" answers another host's", laptop.CheckPrefix(typed, namesake) == nil, answers)
	}
	laptop.MarkRead(other)
	must(t, laptop.CheckPrefix("j", other))
}

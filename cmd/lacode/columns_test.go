package main

import (
	"strings"
	"testing"
)

func TestColumnsLineUpWithWideCharactersAndFitTheTerminal(t *testing.T) {
	var out strings.Builder
	printColumns(&out, [][]string{{"日本語", "a", "あいうえおかきくけこ"}, {"abc", "", "short"}, {"e\u0301", "b", ""}}, 20)
	if want := "日本語  a  あいうえ…\nabc        short\ne\u0301       b\n"; out.String() != want {
		t.Errorf("got\n%s\nwant\n%s", &out, want)
	}
}

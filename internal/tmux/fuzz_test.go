package tmux

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// listingTmux prints the file beside it, with the marks of the format that it was given in place of <row> and <field>.
const listingTmux = `#!/bin/sh
for format; do :; done
field=${format#*\}}
LC_ALL=C exec sed -e "s/<row>/${format%%#*}/g" -e "s/<field>/${field%%#*}/g" "$0.out"
`

// Whatever else tmux prints, and whatever a pane's names hold, the pane is read back as it is.
func FuzzListOfPanes(f *testing.F) {
	f.Add("", "shop", "/home/dev/shop", "devbox")
	f.Add("<row>0<field>$1<field>too few\n\n", "a:b.c", "/home/dev/my\tshop\nof two lines", "a\ttitle with\ttabs")
	f.Add(strings.Repeat("<field>", 20), "", "", "\xff#{pid}")
	dir := f.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "tmux"), []byte(listingTmux), 0o700); err != nil {
		f.Fatal(err)
	}
	f.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	f.Fuzz(func(t *testing.T, others, name, path, title string) {
		if names := name + path + title; strings.Contains(names, "<row>") || strings.Contains(names, "<field>") {
			t.Skip("these stand for the marks")
		}
		own := "<row>" + strings.Join([]string{"0", "$9", "@9", "1", "%9", name, "2", "3", "1", "/dev/pts/4", "0", "pi", path, title}, "<field>") + "\n"
		if err := os.WriteFile(filepath.Join(dir, "tmux.out"), []byte(others+"\n"+own), 0o600); err != nil {
			t.Fatal(err)
		}
		socket := filepath.Join(dir, "socket")
		panes, err := listAll(t.Context(), socket)
		want := Listed{
			Pane:    Pane{Socket: socket, ID: "%9", Name: name + ":2.1", TTY: "/dev/pts/4"},
			Command: "pi", Path: path, Title: title, session: "$9", window: "@9", watched: true,
		}
		if err != nil || len(panes) == 0 {
			t.Fatalf("no pane was listed (%v)", err)
		}
		got := panes[len(panes)-1]
		want.Server = got.Server // the first line names it
		if got != want {
			t.Errorf("the pane is %+v, want %+v", got, want)
		}
	})
}

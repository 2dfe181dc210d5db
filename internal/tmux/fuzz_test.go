package tmux

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Whatever else tmux prints, a pane on a whole line is read back as it is.
func FuzzListOfPanes(f *testing.F) {
	f.Add("", "shop", "/home/dev/shop", "devbox")
	f.Add("0\t$1\t@1\t0\t%1\ttoo few\n\n", "a:b.c", "/home/dev/my shop", "a\ttitle with\ttabs")
	f.Add(strings.Repeat("\t", 20), "", "", "\xff#{pid}")
	dir := f.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "tmux"), []byte("#!/bin/sh\nexec cat \"$0.out\"\n"), 0o700); err != nil {
		f.Fatal(err)
	}
	f.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	f.Fuzz(func(t *testing.T, others, name, path, title string) {
		if strings.ContainsAny(name+path, "\t\n") || strings.Contains(title, "\n") {
			t.Skip("tabs and line breaks divide the listing")
		}
		own := fmt.Sprintf("0\t$9\t@9\t1\t%%9\t%s\t2\t3\t1\t/dev/pts/4\t0\tpi\t%s\t%s\n", name, path, title)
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

package service

import (
	"encoding/xml"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// A node is any element of a plist, as a parser that knows only XML sees it.
type node struct {
	XMLName  xml.Name
	Text     string `xml:",chardata"`
	Children []node `xml:",any"`
}

func (n node) value() any {
	switch n.XMLName.Local {
	case "dict":
		dict := map[string]any{}
		for i := 0; i < len(n.Children); i += 2 {
			dict[n.Children[i].Text] = n.Children[i+1].value()
		}
		return dict
	case "array":
		var array []any
		for _, child := range n.Children {
			array = append(array, child.value())
		}
		return array
	case "string":
		return n.Text
	}
	return n.XMLName.Local + " " + n.Text
}

func TestTheAgentsPlistHoldsAnyHomeAsText(t *testing.T) {
	const home = `/Users/a & b/</string>é "c"`
	file := launchd{home}.HostFiles("me@dev-box")[0]
	if want := home + "/Library/LaunchAgents/dev.lacode.tunnel.me@dev-box.plist"; file.Path != want {
		t.Errorf("its path is %s", file.Path)
	}
	var root node
	if err := xml.Unmarshal(file.Content, &root); err != nil || root.XMLName.Local != "plist" {
		t.Fatalf("%v in:\n%s", err, file.Content)
	}
	want := map[string]any{
		"Label":                "dev.lacode.tunnel.me@dev-box",
		"ProgramArguments":     []any{home + "/.local/bin/lacode", "tunnel", "me@dev-box"},
		"RunAtLoad":            "true ",
		"KeepAlive":            "true ",
		"ProcessType":          "Interactive",
		"ExitTimeOut":          "integer 10",
		"EnvironmentVariables": map[string]any{"PATH": home + "/.local/bin:/opt/homebrew/bin:/usr/local/bin:/opt/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"},
	}
	if diff := cmp.Diff(want, root.Children[0].value()); diff != "" {
		t.Errorf("the plist (-want +got):\n%s", diff)
	}
	if strings.Contains(string(file.Content), "</true>") {
		t.Error("launchd takes a boolean only as an empty element")
	}
}

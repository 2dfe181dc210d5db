// Package tests checks the test suite itself.
package tests

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestEveryStoryHasATestAndALineInTheReadme(t *testing.T) {
	declaration := regexp.MustCompile(`(?m)^func (Test\w+)`)
	var names []string
	err := filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (entry.Name() == "node_modules" || entry.Name() == ".cache" || entry.Name() == ".git") {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := os.ReadFile(path)
		names = append(names, declaration.FindAllString(string(source), -1)...)
		return err
	})
	readme, unread := os.ReadFile("README.md")
	if err != nil || unread != nil {
		t.Fatal(err, unread)
	}
	for story := 1; story <= 25; story++ {
		if !strings.Contains(strings.Join(names, " "), fmt.Sprintf("US%d_", story)) {
			t.Errorf("no test is named after US-%d", story)
		}
		if !strings.Contains(string(readme), fmt.Sprintf("| US-%d |", story)) {
			t.Errorf("README.md does not say what US-%d promises", story)
		}
	}
}

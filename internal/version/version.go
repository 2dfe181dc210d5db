// Package version describes a lacode binary.
package version

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"runtime"

	"golang.org/x/mod/semver"
)

// Number is this release. A build may set another with -ldflags -X.
var Number = "0.2.0"

// A Binary is what `lacode version --json` prints.
type Binary struct {
	Version string `json:"version"`
	OS      string `json:"os"`
	Arch    string `json:"arch"`
	SHA256  string `json:"sha256"`
}

// Self describes the running binary.
func Self() (Binary, error) {
	b := Binary{Version: Number, OS: runtime.GOOS, Arch: runtime.GOARCH}
	path, err := os.Executable()
	if err == nil {
		b.SHA256, err = Sum(path)
	}
	return b, err
}

// Sum is a file's SHA-256 in hex.
func Sum(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}

// Newer reports whether release a came after release b.
func Newer(a, b string) bool { return semver.Compare("v"+a, "v"+b) > 0 }

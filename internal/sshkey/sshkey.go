// Package sshkey makes and reads lacode's ed25519 keys, in OpenSSH's formats.
package sshkey

import (
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/lacode-dev/lacode/internal/disk"
)

// MaxFile is the size of the largest key file that is read.
const MaxFile = 64 << 10

// New returns a fresh key and the content of its private key file.
func New() (ssh.Signer, []byte, error) {
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, nil, err
	}
	block, err := ssh.MarshalPrivateKey(private, "lacode")
	if err != nil {
		return nil, nil, err
	}
	key, err := ssh.NewSignerFromKey(private)
	return key, pem.EncodeToMemory(block), err
}

// Load reads a private key file. A missing one is fs.ErrNotExist.
func Load(path string) (ssh.Signer, error) {
	data, err := disk.Read(path, MaxFile)
	if err != nil {
		return nil, err
	}
	key, err := ssh.ParsePrivateKey(data)
	if err != nil {
		return nil, fmt.Errorf("%s is no private key (%w); delete it and run `lacode install` again", path, err)
	}
	return key, nil
}

// Text is a public key as authorized_keys writes it.
func Text(key ssh.PublicKey) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
}

// Parse reads what Text wrote. Options, a comment and further lines are dropped.
func Parse(text string) (ssh.PublicKey, error) {
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(text))
	return key, err
}

// Package remote carries a request of package deploy to a host, and its report back.
//
// After a greeting each way, both ends send lines of JSON. The host's greeting is followed by what it
// holds of the kits, so that the laptop sends only the content that is new. docs/formats.md describes the lines.
package remote

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/lacode-dev/lacode/internal/kit"
	"github.com/lacode-dev/lacode/internal/kit/deploy"
	"github.com/lacode-dev/lacode/internal/lines"
)

// protocol is the number of this exchange. Ends that differ in it do not go on.
const protocol = 1

// The longest lines: one with the largest file, and any other.
const maxFileLine, maxLine = 2 * kit.MaxBytes, 16 << 20

// A Greeting is the laptop's first message.
type Greeting struct {
	Protocol int `json:"protocol"`
	deploy.Request
	// Digests has those of the kits that are to be turned on, in the order of Names.
	Digests []string `json:"digests,omitempty"`
}

// Greet makes the first message for a request.
func Greet(q deploy.Request) Greeting {
	g := Greeting{Protocol: protocol, Request: q}
	for _, k := range q.Kits {
		g.Digests = append(g.Digests, k.Digest())
	}
	return g
}

// Check refuses a greeting that [Serve] could not go on from.
func (g Greeting) Check() error {
	if g.Protocol != protocol || g.Verb == deploy.On && len(g.Digests) != len(g.Names) {
		return errors.New("the two ends are of different releases; run `lacode install` again for this host")
	}
	return nil
}

// holdings is what a host has of the kits that are to be turned on.
type holdings struct {
	// Whole has the digests of the kits that it has exactly.
	Whole []string `json:"whole,omitempty"`
	// Sums has those of the files that it has, if it lacks a kit.
	Sums []string `json:"sums,omitempty"`
}

// An outcome is the host's last line, but for the files of an import.
type outcome struct {
	Report deploy.Report `json:"report"`
	Error  string        `json:"error,omitempty"`
}

// readLine fails on a line that it cannot use. To skip one would be to lose a file.
func readLine[T any](in *bufio.Reader, limit int) (value T, err error) {
	line, err := lines.Read(in, limit)
	if err == nil {
		err = json.Unmarshal(line, &value)
	}
	return value, err
}

// Complete is the laptop's side, from where the host has answered the greeting. The caller ends a wait by closing the stream.
func Complete(stream io.ReadWriter, q deploy.Request) (deploy.Report, error) {
	in := bufio.NewReader(stream)
	if q.Verb == deploy.On {
		if err := sendKits(in, stream, q.Kits); err != nil {
			return deploy.Report{}, cutOff(err)
		}
	}
	ended, err := readLine[outcome](in, maxLine)
	if err != nil {
		return deploy.Report{}, cutOff(err)
	}
	if ended.Error != "" {
		return deploy.Report{}, fmt.Errorf("%.2000s", ended.Error)
	}
	ended.Report.Clean()
	if q.Verb == deploy.Import {
		ended.Report.Found, err = receiveKit(in, "imported", map[string][]byte{})
	}
	return ended.Report, err
}

func cutOff(err error) error {
	return fmt.Errorf("the host's answer did not come (%w); run this again, which finishes whatever was begun", err)
}

func sendKits(in *bufio.Reader, out io.Writer, kits []kit.Kit) error {
	held, err := readLine[holdings](in, maxLine)
	if err != nil {
		return err
	}
	sums := map[string]bool{}
	for _, sum := range held.Sums {
		sums[sum] = true
	}
	for _, k := range kits {
		if slices.Contains(held.Whole, k.Digest()) {
			continue
		}
		if err := sendKit(out, k, sums); err != nil {
			return err
		}
	}
	return nil
}

// Serve is the host's side, from where it has answered a greeting that passed its Check.
func Serve(ctx context.Context, stream io.ReadWriter, g Greeting, machine deploy.Machine) error {
	var ended outcome
	var err error
	if g.Verb == deploy.On {
		g.Kits, err = receiveKits(stream, g, machine.Copies(g.Names))
	}
	if err == nil {
		ended.Report, err = machine.Do(ctx, g.Request)
	}
	if err != nil {
		return json.NewEncoder(stream).Encode(outcome{Error: err.Error()})
	}
	if err := json.NewEncoder(stream).Encode(ended); err != nil || g.Verb != deploy.Import {
		return err
	}
	return sendKit(stream, ended.Report.Found, map[string]bool{})
}

// receiveKits tells the laptop what this machine's copies hold, and makes the kits of those and of what it then sends.
func receiveKits(stream io.ReadWriter, g Greeting, copies []kit.Kit) (kits []kit.Kit, err error) {
	var held holdings
	whole, contents := map[string]kit.Kit{}, map[string][]byte{}
	for _, k := range copies {
		whole[k.Digest()] = k
		held.Whole = append(held.Whole, k.Digest())
	}
	if slices.ContainsFunc(g.Digests, func(digest string) bool { return !slices.Contains(held.Whole, digest) }) {
		for _, k := range copies {
			for _, f := range k.Files() {
				contents[f.Sum()] = f.Content
			}
		}
		held.Sums = slices.Sorted(maps.Keys(contents))
	}
	if err := json.NewEncoder(stream).Encode(held); err != nil {
		return nil, err
	}
	in := bufio.NewReader(stream)
	for i, name := range g.Names {
		k, has := whole[g.Digests[i]]
		if !has {
			k, err = receiveKit(in, name, contents)
		}
		if err != nil {
			return nil, err
		}
		k.Name = name
		kits = append(kits, k)
	}
	return kits, nil
}

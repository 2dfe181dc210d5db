package remote

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/lacode-dev/lacode/internal/kit"
)

// A fileLine is one file of a kit. The line after a kit's last file has no path.
type fileLine struct {
	kit.File
	// Held stands in for the content, and is the sum of a file that the other end has.
	Held string `json:"held,omitempty"`
}

// sendKit sends each file's content only if its sum is not in held, to which it adds the sums that it sends.
func sendKit(stream io.Writer, k kit.Kit, held map[string]bool) error {
	out := bufio.NewWriterSize(stream, 64<<10)
	encoder := json.NewEncoder(out)
	for _, f := range k.Files() {
		line, sum := fileLine{File: f}, f.Sum()
		if held[sum] {
			line.Content, line.Held = nil, sum
		}
		held[sum] = true
		if err := encoder.Encode(line); err != nil {
			return err
		}
	}
	return errors.Join(encoder.Encode(fileLine{}), out.Flush())
}

// receiveKit reads what sendKit sent, and trusts none of it. contents has the files that this end holds, by their sums, and gains the new ones.
func receiveKit(in *bufio.Reader, name string, contents map[string][]byte) (kit.Kit, error) {
	var files []kit.File
	var budget kit.Budget
	for {
		line, err := readLine[fileLine](in, maxFileLine)
		if err != nil {
			return kit.Kit{}, fmt.Errorf("the kit did not arrive whole (%w); try again", err)
		}
		if line.Path == "" {
			return kit.Assemble(name, files)
		}
		if line.Held == "" {
			contents[line.Sum()] = line.Content
		} else if content, has := contents[line.Held]; has {
			line.Content = content
		} else {
			return kit.Kit{}, fmt.Errorf("%.200q came without its content; try again", line.Path)
		}
		if err := cmp.Or(kit.CheckPath(line.Path), budget.Spend(int64(len(line.Content)))); err != nil {
			return kit.Kit{}, err
		}
		files = append(files, line.File)
	}
}

package agentconfig

import (
	"encoding/json"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/lacode-dev/lacode/internal/jsonc"
)

// frontMatter splits an agent's Markdown file into its settings and its prompt.
func frontMatter(file string) (head *jsonc.Node, prompt string, err error) {
	file = strings.ReplaceAll(strings.TrimPrefix(file, "\ufeff"), "\r\n", "\n")
	if !strings.HasPrefix(file, "---\n") {
		return nil, strings.TrimSpace(file), nil
	}
	settings, prompt, _ := strings.Cut(file, "\n---")
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(settings), &document); err != nil {
		return nil, "", err
	}
	return asJSON(document.Content[0], ""), strings.TrimSpace(prompt), nil
}

// asJSON converts a YAML node to a JSON one. It keeps the order of keys, which
// is the order of rules. The JSON field of an object or a list holds only its
// brackets.
func asJSON(from *yaml.Node, key string) *jsonc.Node {
	n := &jsonc.Node{Key: key}
	switch from.Kind {
	case yaml.MappingNode:
		n.JSON = []byte("{}")
		for i := 1; i < len(from.Content); i += 2 {
			n.Items = append(n.Items, asJSON(from.Content[i], from.Content[i-1].Value))
		}
	case yaml.SequenceNode:
		n.JSON = []byte("[]")
		for _, element := range from.Content {
			n.Items = append(n.Items, asJSON(element, ""))
		}
	default:
		n.JSON, _ = json.Marshal(from.Value)
		if from.Tag == "!!bool" && from.Value != "" {
			n.JSON = []byte(strings.ToLower(from.Value))
		}
	}
	return n
}

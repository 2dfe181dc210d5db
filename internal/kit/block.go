package kit

import "strings"

// markerOpening starts each of the two lines around a rule in an instruction file.
const markerOpening = "<!-- lacode rule "

// A Block is a rule between two marker lines in an agent's instruction file.
type Block struct {
	Path       string
	Begin, End string
	Text       string
}

// ruleBlock names only the rule in its markers, so that two kits can share it.
func ruleBlock(path, name, body string) *Block {
	return &Block{Path: path, Begin: markerOpening + name + ": begin -->", End: markerOpening + name + ": end -->", Text: strings.Trim(body, "\n")}
}

// WithoutBlocks is the user's own part of an instruction file.
func WithoutBlocks(content []byte) string {
	var own strings.Builder
	inside := false
	for line := range strings.Lines(PlainText(content)) {
		if marker, isMarker := strings.CutPrefix(strings.TrimSpace(line), markerOpening); isMarker {
			inside = strings.HasSuffix(marker, ": begin -->")
		} else if !inside {
			own.WriteString(line)
		}
	}
	return strings.TrimSpace(own.String())
}

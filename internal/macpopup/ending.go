package macpopup

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
)

// A Cause is why a popup ended.
type Cause int

const (
	// Unclear is a timeout, or anything else that is not known to be the user's doing.
	Unclear Cause = iota
	// Closed means that the popup was put away or replaced.
	Closed
	// Clicked is a click on its text.
	Clicked
	// Pressed is a press of one of its buttons.
	Pressed
)

// An Ending is what became of a popup.
type Ending struct {
	Cause Cause
	// Button is the index of the one that was Pressed.
	Button int
}

// parseEnding reads what `alerter --json` prints. A closed popup has a label too, so only the type
// can show that a button was pressed.
func parseEnding(output []byte, buttons []string) (Ending, error) {
	var said struct {
		Type  string `json:"activationType"`
		Label string `json:"activationValue"`
		Index string `json:"activationValueIndex"`
	}
	if err := json.Unmarshal(output, &said); err != nil || said.Type == "" {
		return Ending{}, fmt.Errorf("alerter printed %.100q, which is no result", output)
	}
	switch said.Type {
	case "closed":
		return Ending{Cause: Closed}, nil
	case "contentsClicked":
		return Ending{Cause: Clicked}, nil
	case "actionClicked":
		if len(buttons) == 0 {
			return Ending{Cause: Clicked}, nil // macOS gives such a popup a Show button of its own
		}
		i := slices.Index(buttons, said.Label)
		if i >= 0 && !slices.Contains(buttons[i+1:], said.Label) && (said.Index == "" || said.Index == strconv.Itoa(i)) {
			return Ending{Cause: Pressed, Button: i}, nil
		}
	}
	return Ending{}, nil
}

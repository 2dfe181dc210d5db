package macpopup

import (
	"encoding/json"
	"testing"
)

func FuzzOnlyTheActionOfOneLabelIsAPress(f *testing.F) {
	f.Add(`{"activationType":"actionClicked","activationValue":"Allow","activationValueIndex":"1"}`)
	f.Add(`{"activationType":"actionClicked","activationValue":"Allow","activationValueIndex":"0"}`)
	f.Add(`{"activationType":"actionClicked","activationValue":"Twice"}`)
	f.Add(`{"activationType":"actionClicked","activationValue":"Show"}`)
	f.Add(`{"activationType":"closed","activationValue":"Allow"}`)
	f.Add(`{"activationType":"replied","activationValue":"Allow"}`)
	f.Add(`Allow`)
	buttons := []string{"Keep open", "Allow", "Twice", "Twice"}
	f.Fuzz(func(t *testing.T, output string) {
		end, err := parseEnding([]byte(output), buttons)
		if end.Cause != Pressed {
			return
		}
		var said struct{ ActivationType, ActivationValue, ActivationValueIndex string }
		_ = json.Unmarshal([]byte(output), &said)
		misplaced := said.ActivationValueIndex != "" && said.ActivationValueIndex != string(rune('0'+end.Button))
		if err != nil || said.ActivationType != "actionClicked" || said.ActivationValue != buttons[end.Button] || end.Button > 1 || misplaced {
			t.Errorf("%s counts as a press of button %d", output, end.Button)
		}
	})
}

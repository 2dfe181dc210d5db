package machine

import "testing"

func TestAMacsLastingNameIsRead(t *testing.T) {
	for settings, want := range map[string]string{
		"<dict>\n\t<key>ComputerName</key>\n\t<string>Ada’s Mac</string>\n\t<key>LocalHostName</key>\n\t<string>Adas-Mac</string>\n</dict>": "Adas-Mac",
		"<key>LocalHostName</key><true/><key>Other</key><string>other</string>":                                                             "",
		"<key>LocalHostName</key><string>Adas-":                                                                                             "",
		"bplist00":                                                                                                                          "",
	} {
		if got := localHostName(settings); got != want {
			t.Errorf("got %q from %q", got, settings)
		}
	}
}

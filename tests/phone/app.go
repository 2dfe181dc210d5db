package phone

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/tests/rig"
)

// A Push is one notification, as a phone gets it.
type Push struct {
	Sequence string `json:"sequence_id"`
	Title    string
	Message  string
	Priority int
	Actions  []Button
	// Cleared means that a later event has dismissed it.
	Cleared bool
	// Raw is all that a reader of the topic learns of it.
	Raw string
}

// A Button posts its Body to its URL.
type Button struct{ Label, URL, Body string }

// Labels lists the push's buttons.
func (p Push) Labels() (labels []string) {
	for _, b := range p.Actions {
		labels = append(labels, b.Label)
	}
	return labels
}

// Button returns the one with this label, or the zero Button.
func (p Push) Button(label string) Button {
	if i := slices.Index(p.Labels(), label); i >= 0 {
		return p.Actions[i]
	}
	return Button{}
}

// Pushes lists what has been published to a topic, oldest first.
func (s *Server) Pushes(topic string) (pushes []Push) {
	s.t.Helper()
	for line := range strings.Lines(s.call(http.MethodGet, s.URL+"/"+topic+"/json?poll=1", "")) {
		var event struct {
			Push
			Event string
		}
		if err := json.Unmarshal([]byte(line), &event); err != nil {
			s.t.Fatalf("%v in %s", err, line)
		}
		if event.Event == "message" {
			event.Raw = line
			pushes = append(pushes, event.Push)
			continue
		}
		for i := range pushes {
			pushes[i].Cleared = pushes[i].Cleared || pushes[i].Sequence == event.Sequence
		}
	}
	return pushes
}

// Press does what a phone does for a button. Like a phone, it sends no token.
func (s *Server) Press(b Button) {
	s.t.Helper()
	if !strings.HasPrefix(b.URL, s.URL+"/") {
		s.t.Fatalf("the button %+v does not lead to %s", b, s.URL)
	}
	s.call(http.MethodPost, b.URL, b.Body)
}

func (s *Server) call(method, url, body string) string {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		s.t.Fatal(err)
	}
	if method == http.MethodGet && slices.Contains(s.cmd.Args, "--auth-tokens=ada:"+Token) {
		request.Header.Set("Authorization", "Bearer "+Token)
	}
	client := http.Client{Timeout: rig.Patience, Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", s.socket()) },
	}}
	response, err := client.Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	said, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		s.t.Fatalf("%s %s: %s %s %v", method, url, response.Status, said, err)
	}
	return string(said)
}

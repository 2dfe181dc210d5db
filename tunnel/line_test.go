package tunnel

import (
	"errors"
	"io"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

type nopCloser struct{ io.Writer }

func (nopCloser) Close() error { return nil }

func TestWhatIsNoGreetingIsSkippedOrRefused(t *testing.T) {
	for input, want := range map[string]string{
		"Welcome\r\n\nlacode-tunnel/1 {\"body\":\"hi\",\"new\":1}\n": "",
		"lacode-tunnel/1 {\"error\":\"no record\"}\n":                "no record",
		"lacode-tunnel/2 {}\n":                                       "run `lacode install` again",
		"Welcome":                                                    "hung up",
		strings.Repeat("x", 2*maxGreeting):                           "over 1 MiB",
	} {
		var got string
		err := Stdio(strings.NewReader(input), nil).Receive(&got)
		if want == "" && (err != nil || got != "hi") || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%.60q gives %q, %v", input, got, err)
		}
	}
}

func FuzzGreeting(f *testing.F) {
	f.Add("no line end", "text")
	f.Add("lacode-tunnel/1 {\"body\":[]}", "")
	f.Fuzz(func(t *testing.T, noise, message string) {
		message = strings.ToValidUTF8(message, "")
		var sent strings.Builder
		sent.WriteString(noise)
		if err := Stdio(nil, nopCloser{&sent}).Send(message, nil); err != nil {
			t.Fatal(err)
		}
		var got string
		err := Stdio(strings.NewReader(sent.String()), nil).Receive(&got)
		if !strings.Contains(noise, greetingPrefix) && sent.Len() < maxGreeting && (err != nil || got != message) {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

func TestSSHsComplaintsBecomeOneCause(t *testing.T) {
	failed := exec.Command("sh", "-c", "exit 255").Run()
	for stderr, want := range map[string]LoginError{
		"A banner\ndev@box: Permission denied (publickey).\r\n":                               {Cause: "box refused a login without a prompt", Lasting: true},
		"@ WARNING: REMOTE HOST IDENTIFICATION HAS CHANGED! @\nHost key verification failed.": {Cause: "the host key of box has changed", Lasting: true},
		"ssh: connect to host box port 22: Permission denied\n":                               {Cause: "cannot reach box (connect to host box port 22: Permission denied)"},
		"channel 0: open failed: connect failed: No route to host\r\nstdio forwarding failed\r\nkex_exchange_identification: Connection closed by remote host\r\nConnection closed by UNKNOWN port 65535\r\n": {
			Cause: "cannot reach box (channel 0: open failed: connect failed: No route to host)"},
	} {
		var got *LoginError
		if err := (SSH{Host: "box"}).explain(failed, stderr); !errors.As(err, &got) || got.Cause != want.Cause || got.Lasting != want.Lasting {
			t.Errorf("%q gives %#v", stderr, err)
		}
	}
}

func TestAHostNameIsAPlainWord(t *testing.T) {
	for host, ok := range map[string]bool{
		"box": true, "me@dev-box.example": true, "2001:db8::1": true,
		"": false, "-oProxyCommand=id": false, "a b": false, "a/b": false, "a%i": false, "a;id": false, "a\nb": false,
	} {
		if err := CheckHost(host); (err == nil) != ok {
			t.Errorf("%q: %v", host, err)
		}
	}
}

type writeSizes []int

func (w *writeSizes) Write(p []byte) (int, error) {
	*w = append(*w, len(p))
	return len(p), nil
}

func TestAFrameLeavesInOneWrite(t *testing.T) {
	var sizes writeSizes
	silence, _ := io.Pipe()
	_, far, err := NewFar(t.Context(), struct {
		io.Reader
		io.Writer
	}{silence, &sizes})
	if err != nil {
		t.Fatal(err)
	}
	far.Tell(func(h *Health) { h.Ready = true })
	// The first is the header that opens the stream.
	if want := []int{12, 12 + len(`{"ready":true}`+"\n")}; !slices.Equal(sizes, want) {
		t.Errorf("writes of %v bytes, want %v", sizes, want)
	}
}

package session

import (
	"testing"
	"time"
)

func TestAReplyShowsItsOpeningProse(t *testing.T) {
	const prose = "3 tests still FAIL."
	for _, reply := range []string{
		prose + "\n\nRun:\n```sh\nnpm test\n```\n",
		prose + "\nShall I go on?",
		"## Summary\n\n" + prose + "\n\n| Test | Result |\n|--|--|\n| a | ok |",
		"~~~\r\nnpm test\r\n~~~\r\n" + prose + "\r\n",
		"````md\n```\ninner\n```\nouter\n````\n" + prose,
		"    npm test\n\n" + prose,
		"| a | b |\n|--|--|\n| c | d |\n\n" + prose,
		"Test | Result\n:-- | --:\na | ok\n\n" + prose,
		"---\n" + prose,
	} {
		if got := Opening(reply); got != prose {
			t.Errorf("%q opens with %q", reply, got)
		}
	}
	for reply, want := range map[string]string{"```\nonly\ncode\n```": "only", "```\ncode\n```\n# Done": "# Done", "```inline``` is no fence": "```inline``` is no fence", " \n": ""} {
		if got := Opening(reply); got != want {
			t.Errorf("%q opens with %q, want %q", reply, got, want)
		}
	}
}

func TestSpan(t *testing.T) {
	for d, want := range map[time.Duration]string{
		0: "under 1s", 59600 * time.Millisecond: "1m", 70 * time.Second: "1m 10s",
		time.Hour - time.Millisecond: "1h", 150 * time.Minute: "2h 30m",
	} {
		if got := Span(d); got != want {
			t.Errorf("%v is %q, want %q", d, got, want)
		}
	}
}

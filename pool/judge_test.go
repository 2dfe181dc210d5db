package pool

import (
	"strings"
	"testing"
	"time"
)

// noon is a Wednesday.
func noon() time.Time { return time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC) }

// The rows of this file are model-written and model-labelled.
func TestJudgeFindsTheCause(t *testing.T) {
	for cause, failures := range map[Cause][]Failure{
		Limited: {
			{Status: 429}, {Status: 402}, {Status: 529}, {Status: 498, Message: "Flex tier capacity exceeded"},
			{Status: 429, Message: "invalid API key"},
			{Status: 200, Message: `{"type":"overloaded_error"}`},
			{Status: 400, Message: "Your credit balance is too low to use this API."},
			{Status: 400, Message: "You have reached your workspace API usage limits."},
			{Status: 400, Message: "You're out of extra usage."},
			{Status: 400, Message: "ThrottlingException: Rate exceeded"},
			{Status: 401, Message: `{"type":"CreditsError","message":"Insufficient balance."}`},
			{Status: 403, Message: "Key limit exceeded (total limit)."},
			{Status: 403, Message: "Your team has either used all available credits or reached its monthly spending limit."},
			{Status: 403, Message: "Out of call volume quota."},
			{Status: 413, Message: "Request too large for model m on tokens per minute (TPM): Limit 6000, Requested 9000"},
			{Status: 500, Message: "proxy.RateLimitError: upstream said no"},
			{Status: 503, Message: "The model is overloaded."},
			{Status: 503, Message: "We are experiencing high demand."},
			{Status: 503, Message: "No capacity available for model m"},
			{Message: "API Error: 429 nope"}, {Message: "429 status code (no body)"}, {Message: `{"error":{"code":429}}`},
			{Message: "Request failed with status code 429"}, {Message: "exceeded retry limit, last status: 429"},
			{Message: "Rate exceeded"}, {Message: "Reached the max RPM of 3"}, {Message: "This key is limited to 40 calls per minute"},
			{Message: "TOO MANY REQUESTS"}, {Message: "RESOURCE_EXHAUSTED"}, {Message: "m is temporarily rate-limited upstream"},
			{Message: "You have hit the rate limit."}, {Message: "Weekly limit reached"}, {Message: "You've hit your limit"},
			{Message: "Tokens per day limit exceeded"}, {Message: "Too many concurrent requests"}, {Message: "Too many tokens per day"},
			{Message: "You have exhausted your capacity on this model."}, {Message: "The selected model is at capacity."},
			{Message: "Allocated quota exceeded"}, {Message: "Insufficient credits"}, {Message: "Server is busy"},
			{Message: "You have exceeded your premium request allowance."}, {Message: "Budget has been exceeded"},
			{Message: "Billing hard limit has been reached"}, {Message: "Provider is overloaded"}, {Message: "请求过于频繁"},
			{Status: 400, Message: "ServiceQuotaExceededException"}, {Status: 401, Message: "You have reached your monthly spending limit of $20."},
			{Status: 412, Message: "Suspended after reaching the spending limit"}, {Status: 401, Message: "No payment method"},
			{Status: 403, Message: "The free tier of the model has been exhausted."}, {Message: "You have exceeded your Acme token usage."},
			{Message: "Token limit is exceeded. Try again in 23 seconds."}, {Message: "reached organization max concurrency: 1"},
			{Message: "You have used up your daily free allocation"}, {Message: "You have depleted your monthly included credits."},
			{Message: "Your request frequency has been limited."}, {Message: "已达到用量上限"},
			{Message: "model_cooldown"}, {Message: "额度不足"},
			{Message: "This request would exceed the rate limit for your organization of 40,000 input tokens per minute."},
		},
		Unauthorized: {
			{Status: 401}, {Status: 403, Message: "Not available in your region"},
			{Status: 403, Message: `{"error":{"type":"FreeTierError"}}`}, {Status: 403, Message: "Your account has been flagged"},
			{Status: 401, Message: "Bad key. Anonymous callers are rate limited."},
			{Status: 400, Message: "API key not valid."}, {Message: "Incorrect API key provided"},
			{Status: 401, Headers: map[string]string{"retry-after": "5"}},
		},
		Missing: {
			{Status: 404, Message: "rate limit exceeded"}, {Message: "Model not found: a/b"},
			{Status: 400, Message: "The model `old` has been decommissioned"}, {Status: 401, Message: "Model m is not supported"},
		},
		// No rule knows these, and none of them may pass for a limit, a refusal or the request's fault.
		Unavailable: {
			{}, {Status: 500}, {Status: 503, Message: "Service Unavailable"}, {Status: 408}, {Message: "read ECONNRESET"},
			{Status: 400, Message: "Upstream request failed: Model is unavailable."}, {Status: 400, Message: "DEGRADED function cannot be invoked"},
			{Status: 504, Message: "The request took too long to complete"}, {Status: 500, Message: "context length exceeded"},
			{Status: 400, Message: "The request took too long"}, {Status: 400, Message: "Bad schema"}, {Status: 418}, {Status: 502, Message: "upstream: invalid API key"},
			{Status: 500, Headers: map[string]string{"x-ratelimit-remaining": "0", "x-ratelimit-reset": "30"}},
			{Status: 500, Message: "See https://example.com/rate-limit-exceeded"},
			{Message: "Order 429 is not known"}, {Message: "trace ab-4290-429"}, {Message: "error 4291"},
			{Message: "No overload matches this call"}, {Message: "The reply exceeded the thinking budget"},
			{Message: "Unknown field rate_limit"}, {Message: "Maximum call stack size exceeded"},
			{Message: "No quota project found"}, {Message: "You've used 85% of your weekly rate limit."},
			{Message: "Requests now count against extra usage, not your plan limits."},
			{Message: strings.Repeat("x ", maxMessage) + "rate limit exceeded"},
		},
		BadRequest: {
			{Status: 400, Message: "prompt is too long: 429 tokens > 400 maximum"}, {Status: 400, Message: `{"code":"context_length_exceeded"}`},
			{Status: 413, Message: "Request exceeds the maximum size"}, {Message: "Context limit reached"}, {Message: "Output token limit exceeded"},
			{Message: "Input exceeds the limit of 128000 tokens"}, {Message: "Too many tokens in the prompt"}, {Message: "Too many images"},
			{Status: 404, Message: "No endpoints found that support image input"},
			{Status: 400, Message: "The maximum number of tools is 128"}, {Status: 403, Message: "Your input was flagged by moderation"},
		},
	} {
		for _, f := range failures {
			if got := Judge(f, noon()); got.Cause != cause || cause != Limited && got.Reset != 0 {
				t.Errorf("%d %.200s: got %+v, want %q", f.Status, f.Message, got, cause)
			}
		}
	}
}

func TestATimeWithNoZoneIsAGuessOfAtMostFifteenMinutes(t *testing.T) {
	for message, want := range map[string]Verdict{
		"Your limit will reset at 2026-03-04 20:05:00": {Reset: 15 * time.Minute, Guessed: true},
		"resets 3pm":                                             {Reset: 15 * time.Minute, Guessed: true},
		"try again at Mar 5th, 2026 1:05 PM.":                    {Reset: 15 * time.Minute, Guessed: true},
		"resets at 14:00 (Middle/Earth)":                         {Reset: 15 * time.Minute, Guessed: true},
		"resets at 12:04":                                        {Reset: 4 * time.Minute, Guessed: true},
		`It resets at 20:00. {"resets_in_seconds": 7200}`:        {Reset: 2 * time.Hour},
		"Your limit will reset at 2026-03-04 20:05:00 UTC+08:00": {Reset: 5 * time.Minute},
	} {
		if got := Judge(Failure{Status: 429, Message: message}, noon()); got.Reset != want.Reset || got.Guessed != want.Guessed || !got.Stated {
			t.Errorf("%q: got %+v", message, got)
		}
	}
}

func TestUS4_TheStatedResetIsReadFromTheText(t *testing.T) {
	for message, want := range map[string]string{
		"Try again in 250ms.":                                "250ms",
		"Please try again in 7h12m3.5s. Upgrade today.":      "7h12m3.5s",
		"Retry in ~5 min":                                    "5m",
		"try again in about an hour":                         "1h",
		"Resets in 2 days, 3 hours and 1 minute":             "51h1m",
		"It resets in 1 week.":                               "168h",
		"Your quota will reset after 3h2m.":                  "3h2m",
		"20 requests per 1 minute. Wait 9 seconds":           "9s",
		"Please wait at least 30 second(s)":                  "30s",
		"Try your request again in 45 seconds":               "45s",
		`{"error":{"details":[{"retryDelay":"41s"}]}}`:       "41s",
		`{"raw":"{\"retry_after\": 12.5}"}`:                  "12.5s",
		`{"resets_at":1772629200}`:                           "1h",
		"usage limit reached|1772632800":                     "2h",
		"Retry-After: 30":                                    "30s",
		"retry_delay {\n seconds: 37\n}":                     "37s",
		"try again in 1,200 seconds":                         "20m",
		"resets 11:30am UTC":                                 "23h30m",
		"Your limit will reset at 9am (America/New_York).":   "2h",
		"resets Mar 6, 12am (Europe/Berlin)":                 "35h",
		"will reset at 03-06 13:00:00 UTC.":                  "49h",
		"try again at Mar 5th, 2026 1:05 PM GMT.":            "25h5m",
		"It resets at midnight UTC":                          "12h",
		"You will regain access on 2026-04-01 at 00:00 UTC.": "660h",
		"will reset at 2026-03-04 21:00:00 +0800 CST":        "1h",
		"blocked until 2026-03-04T12:10:00Z":                 "10m",
		"Try again within 20 seconds":                        "20s",
		"Retry after 30":                                     "30s",
		"Try again in 1h0m0s":                                "1h",
		`Retry in 382ms. {"retryDelay":"0s"}`:                "382ms",

		"The 5-hour limit allows 10 requests per 60 seconds": "0s",
		"Please wait a moment, then try again later":         "0s",
		"Try again with 5 messages or fewer":                 "0s",
		"It reset at 2026-03-01 10:00":                       "0s",
		"Try again in 99999999999999999999 days":             "0s",
	} {
		if got := Judge(Failure{Status: 429, Message: message}, noon()).Reset; got != duration(t, want) {
			t.Errorf("%q: got %v, want %s", message, got, want)
		}
	}
}

func TestUS4_TheStatedResetIsReadFromTheHeaders(t *testing.T) {
	type headers = map[string]string
	for want, h := range map[string]headers{
		"2h":    {"Retry-After": "7200"},
		"1.2s":  {"retry-after": "2", "retry-after-ms": "1200"},
		"5m":    {"retry-after": "Wed, 04 Mar 2026 12:05:00 GMT"},
		"10m":   {"retry-after": "Wed, 04 Mar 2026 12:05:00 GMT", "date": "Wed, 04 Mar 2026 11:55:00 GMT"},
		"30s":   {"x-ratelimit-reset": "1772625630000"},
		"1m30s": {"x-ratelimit-remaining-tokens": "0", "x-ratelimit-reset-tokens": "1m30s", "x-ratelimit-remaining-requests": "8", "x-ratelimit-reset-requests": "9h"},
		"20s":   {"acme-ratelimit-tokens-remaining": "0", "acme-ratelimit-tokens-reset": "2026-03-04T12:00:20Z"},
		"100s":  {"x-short-used-percent": "100", "x-short-reset-after-seconds": "100", "x-long-used-percent": "40", "x-long-reset-after-seconds": "9000"},
		"1h":    {"acme-5h-status": "rejected", "acme-5h-reset": "1772629200", "acme-7d-status": "allowed", "acme-7d-reset": "1772929200"},
		"0s":    {"retry-after": "-3", "x-ratelimit-remaining": "7", "x-ratelimit-reset": "60"},
	} {
		if got := Judge(Failure{Status: 429, Headers: h}, noon()).Reset; got != duration(t, want) {
			t.Errorf("%v: got %v, want %s", h, got, want)
		}
	}
}

func TestAWaitOfNothingIsStatedAndBelievedOnce(t *testing.T) {
	for message, want := range map[string]bool{"Your quota will reset after 0s.": true, "Retry-After: 0": true, "Try again later": false} {
		if v := Judge(Failure{Status: 429, Message: message}, noon()); v.Stated != want || v.Reset != 0 {
			t.Errorf("%q: got %+v", message, v)
		}
	}
	cs := cooldowns{}
	for _, want := range []time.Duration{0, 2 * time.Minute} {
		cs.strike("a/m", Verdict{Cause: Limited, Stated: true}, noon(), noon())
		if got := cs["a/m"].Until.Sub(noon()); got != want {
			t.Errorf("it cools for %v, want %v", got, want)
		}
	}
}

func duration(t *testing.T, text string) time.Duration {
	t.Helper()
	d, err := time.ParseDuration(text)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestJudgeTellsAnAccountsLimitFromAModels(t *testing.T) {
	for message, want := range map[string]bool{
		`{"code":"insufficient_quota"}`:                            true,
		`{"type":"FreeUsageLimitError"}`:                           true,
		"Free usage exceeded":                                      true,
		"Monthly usage limit reached. To keep using this model...": true,
		"Rate limit exceeded: free-models-per-day":                 true,
		"This would exceed your account's rate limit":              true,
		"Rate limit exceeded":                                      false,
		"Daily limit reached for model m":                          false,
		"Check your plan and billing details. limit: 20, model: m": false,
		"Overloaded": false,
	} {
		if got := Judge(Failure{Status: 429, Message: message}, noon()).Account; got != want {
			t.Errorf("%q: got %v", message, got)
		}
	}
}

func TestTheReasonIsOneCleanLine(t *testing.T) {
	for message, want := range map[string]string{
		"": "limited: Too Many Requests",
		`{"error":{"message":"Slow\ndown \u001b[2J"}}`: "limited: Slow down ␛[2J",
	} {
		if got := Judge(Failure{Status: 429, Message: message}, noon()).Reason; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func FuzzJudge(f *testing.F) {
	f.Add(429, "7200", "try again in 1h 5min")
	f.Add(0, "1e99", `{"code":429,"resets_at":1772629200} resets Mar 6, 12am (Europe/Berlin)`)
	f.Fuzz(func(t *testing.T, status int, header, message string) {
		v := Judge(Failure{status, map[string]string{"retry-after": header}, message}, noon())
		if v.Reset < 0 || v.Reset > longestReset || status == 429 && v.Cause != Limited || len(v.Reason) > 200 || strings.ContainsAny(v.Reason, "\n\x1b") {
			t.Fatalf("got %+v", v)
		}
	})
}

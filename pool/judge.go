package pool

import (
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/lacode-dev/lacode/internal/wire"
)

// maxMessage is how much of an error's text is read.
const maxMessage = 16 << 10

// A Failure is a provider's answer to a failed request. Never fill one from a
// tool's output or a model's text, which may well talk about rate limits.
type Failure struct {
	// Status is the HTTP status, or 0 where it is not known.
	Status  int               `json:"status"`
	Headers map[string]string `json:"headers"`
	// Message is the error's text or the response's body.
	Message string `json:"message"`
}

// A Cause is why a model failed.
type Cause string

// Another model can help with each cause but BadRequest.
const (
	// Limited is a refusal for lack of allowance or capacity.
	Limited Cause = "limited"
	// Unauthorized is a refused key or login, or a rule of the provider's that forbids the request.
	Unauthorized Cause = "not authorised"
	// Missing is a model that the provider does not have.
	Missing Cause = "model not found"
	// Unavailable is every failure that is not recognised as one of the others.
	Unavailable Cause = "unavailable"
	// Hung is a model that fell silent; see [Patience].
	Hung Cause = "hung"
	// BadRequest is a failure that is plainly the request's own fault, such as a prompt that is too long.
	BadRequest Cause = "failed"
)

// Lasts reports whether the cause stays until somebody mends it, so that waiting will not help.
func (c Cause) Lasts() bool { return c == Unauthorized || c == Missing }

// A Verdict is what a failure means for the pool.
type Verdict struct {
	Cause Cause
	// Reset is the wait that the provider stated. Stated tells a wait of 0 from none.
	Reset  time.Duration
	Stated bool
	// Guessed means that the provider named a time with no zone. Reset is then at most 15 minutes.
	Guessed bool
	// Account means that the limit covers all of the provider's models.
	Account bool
	// Reason is one short line for the user.
	Reason string
}

// Judge reads a failure that happened at now.
//
// A failure that it does not recognise is Unavailable, which moves the subagent and cools
// the model briefly. So the rules here need not be complete: they only choose how long to wait.
func Judge(f Failure, now time.Time) Verdict {
	message := f.Message[:min(len(f.Message), maxMessage)]
	// Bodies come quoted inside other bodies, to any depth.
	text := strings.NewReplacer(`\n`, " ", `\`, "").Replace(message)
	words := wordsOf(text)
	status := f.Status
	if status < http.StatusBadRequest { // an error in mid-stream comes under a 200
		status = quotedStatus(text)
	}
	v := Verdict{Cause: causeOf(status, words)}
	if v.Cause == Limited {
		var reset wait
		reset, v.Stated = statedReset(f.Headers, text, now)
		v.Reset, v.Guessed, v.Account = reset.length, reset.guessed, coversAccount(status, words)
	}
	v.Reason = string(v.Cause)
	if detail := cmp.Or(summaryOf(message), http.StatusText(status)); detail != "" {
		v.Reason += ": " + detail
	}
	return v
}

// causeOf classifies a failure, first by its status and then by its words.
// status is 0 if it is not known.
func causeOf(status int, words string) Cause {
	const overloaded = 529
	p := phrases()
	// Too many tokens in a minute is a limit, and too many in one request is not.
	ownFault := (status == http.StatusRequestEntityTooLarge || p.ownFault.MatchString(words)) && !p.perPeriod.MatchString(words)
	switch {
	case status == http.StatusTooManyRequests, status == http.StatusPaymentRequired, status == overloaded:
		return Limited
	case (status == http.StatusNotFound || status == http.StatusGone) && !ownFault:
		return Missing
	case p.unpaid.MatchString(words):
		return Limited
	case ownFault && status >= http.StatusInternalServerError:
		return Unavailable // the status blames the server, and another model may well take the request
	case ownFault && status != http.StatusUnauthorized:
		return BadRequest
	case p.planSpent.MatchString(words), p.throttled.MatchString(words) && status != http.StatusUnauthorized:
		return Limited
	case status >= http.StatusInternalServerError:
		return Unavailable
	case p.missing.MatchString(words):
		return Missing
	case status == http.StatusUnauthorized, status == http.StatusForbidden, p.badKey.MatchString(words):
		return Unauthorized
	}
	return Unavailable
}

// coversAccount reports whether a limit holds for all of the provider's models.
func coversAccount(status int, words string) bool {
	p := phrases()
	if status == http.StatusPaymentRequired || p.unpaid.MatchString(words) {
		return true
	}
	return !p.oneModel.MatchString(words) && (p.planSpent.MatchString(words) || p.account.MatchString(words))
}

// wordsOf turns prose and identifiers alike into lower-case words, so that one
// phrase covers "RateLimitError", "rate_limit_error" and "rate-limit error".
func wordsOf(text string) string {
	p := phrases()
	text = p.camelCase.ReplaceAllString(p.link.ReplaceAllString(text, " "), "$1 $2")
	return strings.Join(strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return strings.ContainsRune(" \t\r\n_-", r)
	}), " ")
}

// quotedStatus returns the HTTP status that the text mentions, or 0. A number
// counts only at the start or after a word such as "status", since any other
// could mean anything.
func quotedStatus(text string) int {
	match := phrases().status.FindStringSubmatch(text)
	if match == nil {
		return 0
	}
	status, _ := strconv.Atoi(match[1])
	return status
}

// summaryOf returns the part of a message that is meant for people, on one
// short line.
func summaryOf(message string) string {
	if match := phrases().quoted.FindStringSubmatch(message); match != nil {
		_ = json.Unmarshal([]byte(match[1]), &message) // else the whole message serves
	}
	return wire.Cut(wire.CleanLine(strings.Join(strings.Fields(message), " ")), 160)
}

// phrasePatterns holds the expressions with which Judge reads an error.
type phrasePatterns struct {
	// These are the kinds of limit: money, a plan's allowance, and speed or capacity.
	unpaid, planSpent, throttled *regexp.Regexp
	// These tell what a limit is on.
	perPeriod, oneModel, account *regexp.Regexp
	// These are the other causes.
	ownFault, missing, badKey *regexp.Regexp
	// These apply to the text as it came.
	status, quoted, link, camelCase *regexp.Regexp
}

var phrases = sync.OnceValue(func() phrasePatterns {
	// few is up to five words of the same sentence.
	const few = `(?: [^ .;"]+){0,5}? `
	anyOf := func(alternatives ...string) *regexp.Regexp {
		return regexp.MustCompile(strings.Join(alternatives, "|"))
	}
	// spent is the one general rule: a word for an allowance near a word for its end, in either order.
	spent := func(allowance string) string {
		const end = `(?:exceed\w*|reach(?:ed|ing)|exhausted|depleted|hit|used (?:up|all)|out of|insufficient|not enough|too low|limited)\b`
		return `\b(?:` + allowance + `)\b` + few + end + `|\b` + end + few + `(?:` + allowance + `)\b`
	}
	return phrasePatterns{
		unpaid:    anyOf(spent(`credits?|balance|funds|spend(?:ing)?`), `\b(?:no|more) (?:credits|payment)|payment required|insufficient (?:user )?quota`, `额度?不足|欠费`),
		planSpent: anyOf(spent(`usage|allowance|allocation|free tier|budget (?:is|has)|(?:billing|budget|plan|key|session|hour|hourly|daily|weekly|monthly)(?: hard)? (?:limit|quota)s?`), `usage limit error`, `上限`),
		throttled: anyOf(
			spent(`rate|quota|capacity|resource|frequency|concurrency|[rt]p[mhd]|your limit|(?:tokens|requests|calls) per`),
			`rate ?limit(?:ed|ing| error| exception)|^rate ?limit\b|too many`+few+`requests|too many tokens(?: per|, please wait)|throttl|tokens per minute`,
			`overload(?:ed| error)|\b(?:at|no) capacity|high (?:demand|load|traffic)|\bbusy\b|cool ?down|\blimit\b.*(?:try again|retry) (?:in|after) \d`, `频[率繁]|限流|繁忙`),
		perPeriod: anyOf(`per (?:sec(?:ond)?|min(?:ute)?|hour|day|week|month)\b`, `\b[rt]p[mhd]\b`, `rate limit|please wait`, `(?:try again|retry) (?:in|after) \d`),
		oneModel:  anyOf(`(?:for|on)(?: the| this)? model\b`, `\bmodel: `, `per model`, `limit reached for `, `\bupstream\b.*\btemporarily|temporarily.*\bupstream`, `\b(?:opus|sonnet)\b`),
		account:   anyOf(`\b(?:your|this|the) account\b`, `free models per`, `plan and billing`, `hit your limit`),
		ownFault: anyOf(
			`context (?:length|window|size|limit)`, `(?:prompt|input|request|message|entity|body)s?(?: is| was| are)? too (?:long|large)`, `too many (?:tokens|tools|images)`,
			`(?:input|output|model) token (?:count|limit)`, `(?:maximum|limit of)`+few+`(?:tokens|tools|images)`,
			`content (?:filter|policy)`, `(?:input|prompt|content) (?:is|was) flagged`, `supports? image`),
		missing:   anyOf(`\b(?:unknown|invalid|no such) model`, `\bmodel(?: \S+){0,3} (?:not found|does not exist|not supported|decommissioned|retired)`),
		badKey:    anyOf(`unauthori[sz]ed|authentication error|permission error`, `(?:invalid|incorrect|expired) api key|api key`+few+`(?:invalid|not valid|expired)`),
		status:    anyOf(`(?i)(?:^|\b(?:status|code|statuscode|status_code|http|http/[\d.]+|error)["']?\s*[:=]?\s*["'(\[]?)([45]\d\d)(?:$|[\s,:;"')\]}]|\.(?:\s|$))`),
		quoted:    anyOf(`"message"\s*:\s*("(?:[^"\\]|\\.)+")`),
		link:      anyOf(`https?://[^\s"']+`),
		camelCase: anyOf(`([a-z])([A-Z])`),
	}
})

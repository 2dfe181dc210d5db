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
	// Unauthorized is a refused key or login.
	Unauthorized Cause = "not authorised"
	// Missing is a model that the provider does not have.
	Missing Cause = "model not found"
	// Unavailable is a server error or a broken connection.
	Unavailable Cause = "unavailable"
	// Hung is a model that fell silent; see [Patience].
	Hung Cause = "hung"
	// BadRequest is every other failure, such as a prompt that is too long.
	BadRequest Cause = "failed"
)

// A Verdict is what a failure means for the pool.
type Verdict struct {
	Cause Cause
	// Reset is the wait that the provider stated. Stated tells a wait of 0 from none.
	Reset  time.Duration
	Stated bool
	// Account means that the limit covers all of the provider's models.
	Account bool
	// Reason is one short line for the user.
	Reason string
}

// Judge reads a failure that happened at now. A clock time with no zone is taken to be in now's.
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
		v.Reset, v.Stated = statedReset(f.Headers, text, now)
		v.Account = coversAccount(status, words)
	}
	v.Reason = string(v.Cause)
	if detail := cmp.Or(gist(message), http.StatusText(status)); detail != "" {
		v.Reason += ": " + detail
	}
	return v
}

// causeOf lets the status decide, and consults the text only for what
// providers are known to send under that status.
func causeOf(status int, words string) Cause {
	p := phrases()
	const overloaded, flexCapacity = 529, 498
	var limited bool
	switch {
	case status == http.StatusTooManyRequests, status == http.StatusPaymentRequired, status == overloaded, status == flexCapacity:
		limited = true
	case status == http.StatusUnauthorized, status == http.StatusPreconditionFailed:
		limited = p.unpaid.MatchString(words)
	case status == http.StatusBadRequest:
		limited = p.unpaid.MatchString(words) || p.planSpent.MatchString(words) || p.exception.MatchString(words)
	case status == http.StatusRequestEntityTooLarge:
		limited = p.perPeriod.MatchString(words)
	case status == 0, status == http.StatusForbidden, status >= http.StatusInternalServerError:
		limited = p.unpaid.MatchString(words) || p.planSpent.MatchString(words) ||
			(p.throttled.MatchString(words) || p.crowded.MatchString(words)) && (!p.oversized.MatchString(words) || p.perPeriod.MatchString(words))
	}
	switch {
	case limited:
		return Limited
	case status == http.StatusNotFound, status == http.StatusGone, status < http.StatusInternalServerError && p.missing.MatchString(words):
		return Missing
	case status == http.StatusUnauthorized, status == http.StatusForbidden, status < http.StatusInternalServerError && p.refused.MatchString(words):
		return Unauthorized
	case status >= http.StatusInternalServerError, status == http.StatusRequestTimeout, status == 0 && p.broken.MatchString(words):
		return Unavailable
	}
	return BadRequest
}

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
	text = p.hump.ReplaceAllString(p.link.ReplaceAllString(text, " "), "$1 $2")
	return strings.Join(strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return strings.ContainsRune(" \t\r\n_-", r)
	}), " ")
}

// quotedStatus finds a status that the text calls one. A bare number may be anything.
func quotedStatus(text string) int {
	match := phrases().status.FindStringSubmatch(text)
	if match == nil {
		return 0
	}
	status, _ := strconv.Atoi(match[1])
	return status
}

// gist is the human part of a message, on one short line.
func gist(message string) string {
	if match := phrases().quoted.FindStringSubmatch(message); match != nil {
		_ = json.Unmarshal([]byte(match[1]), &message) // else the whole message serves
	}
	return wire.Cut(wire.CleanLine(strings.Join(strings.Fields(message), " ")), 160)
}

type phraseBook struct {
	// Each of these is a kind of limit.
	unpaid, planSpent, throttled, crowded, exception *regexp.Regexp
	// These tell what a limit is on.
	oversized, perPeriod, oneModel, account *regexp.Regexp
	// These are the other causes.
	missing, refused, broken *regexp.Regexp
	// These apply to the text as it came.
	status, quoted, link, hump *regexp.Regexp
}

var phrases = sync.OnceValue(func() phraseBook {
	const (
		// few stays within one sentence.
		few    = `(?: [^ .;"]+){0,4}? `
		spent  = `(?:exceeded|reached|exhausted|hit|depleted|used up)`
		spend  = `\b(?:exceed(?:s|ed)?|reach(?:ed|ing)|exhausted|depleted|hit|used up|used all|out of|over)`
		money  = `(?:credits?|balance|funds)`
		plan   = `(?:usage|spend(?:ing)?|billing|budget|plan|subscription|session|credit|key|hour(?:ly)?|daily|weekly|monthly)(?: hard)? (?:limits?|caps?|quota|allowance)`
		purse  = `(?:spend(?:ing)? (?:limit|cap)|(?:available|included|remaining) credits)`
		period = `(?:sec(?:ond)?|min(?:ute)?|hour|day|week|month)`
	)
	anyOf := func(alternatives ...string) *regexp.Regexp {
		return regexp.MustCompile(strings.Join(alternatives, "|"))
	}
	return phraseBook{
		unpaid: anyOf(
			`\b(?:insufficient|not enough|out of|no remaining|no more|requires more|used all)`+few+money,
			`\b(?:no|any) credits\b`, money+few+`(?:too low|insufficient|exhausted|depleted|used up|run out|not enough)`,
			`insufficient (?:user )?quota`, spend+few+purse, `payment required`, `no payment method`, `credits error`, `billing not active`,
			`check your billing`, `(?:increase|add more)\b.*upgrade to a paid`, `arrear`, `(?:余额|额度)(?:不足|已用[尽完])`, `欠费`),
		planSpent: anyOf(
			plan+few+spent, spend+few+plan, `usage limit error`, `out of`+few+`usage`,
			`(?:usage|allowance|free (?:tier|trial))(?: of the model)?`+few+spent, `budget (?:is |has been )?`+spent,
			spend+few+`(?:(?:your|monthly|daily) budget|allowance|free allocation|premium requests)`, spend+` your`+few+`usage`, `(?:使用|限额)上限`),
		throttled: anyOf(
			`rate ?limit(?:ed|ing| error| exception)`, `rate ?limits?`+few+spent, spend+few+`rate ?limit`, `^rate ?limit\b`,
			`too many`+few+`(?:requests|connections)`, `too many tokens(?:, please wait| per| processed)`, `throttl(?:ed|ing)`,
			`quota`+few+spent, spend+few+`quota`, `\bno quota(?:$|[^ ]| left| remaining| available)`, `resource`+few+`exhausted`,
			`(?:requests?|tokens?) per `+period+few+`(?:limit|`+spent+`)`,
			`(?:requests?|concurrency|message|rpm|tpm|rpd|tpd) limit`+few+spent, spend+few+`(?:your|the)`+few+`(?:requests?|concurrency|message) limit`,
			`(?:hit|reached) your (?:\w+ )?limit`, `limit reached\W+resets`, `(?:sending|making) requests too`, `high concurrency`, `\bslow down\b`,
			`\brate (?:exceeded|increased too)`, `limiting requests`, `cooling down`, `\bcooldown\b`, spend+few+`(?:[rt]p[mhd]|concurrency)\b`,
			`limit`+few+spent+`\W+(?:please )?(?:try again|retry) (?:in|after) \d`,
			`\b(?:exceed|reach|limited to)[^.;]*(?:tokens|requests|calls|messages) ?(?:per |/ ?)`+period,
			`频率(?:过高|超限)`, `速率限制`, `过于频繁`, `并发数过高`, `限流`),
		crowded: anyOf(
			`overload(?:ed|ing| error)`, `capacity`+few+spent, spend+few+`capacity`, `\b(?:at|over|no|out of|insufficient)(?: \w+)? capacity`, `capacity (?:constraints|limit)`,
			`(?:high|heavy) (?:demand|traffic|load)`, `(?:server|service|model|system)s?`+few+`busy`, `too hot right now`, `负载已饱和`, `访问量过大`, `繁忙`),
		// Amazon's services send these under 400.
		exception: anyOf(`(?:throttling|quota exceeded) exception`),
		oversized: anyOf(`context (?:length|window|size|limit)`, `too (?:long|large)`, `(?:input|output|max(?:imum)?) tokens?\b`, `\bdisk quota`),
		perPeriod: anyOf(`per `+period+`\b`, `\b[rt]p[mhd]\b`, `rate limit`),
		oneModel:  anyOf(`(?:for|on)(?: the| this)? model\b`, `\bmodel: `, `per model`, `limit reached for `, `\bupstream\b.*\btemporarily|temporarily.*\bupstream`, `resource exhausted`, `\b(?:opus|sonnet)\b`),
		account:   anyOf(`\b(?:your|this|the) account\b`, `free models per`, `plan and billing`, `hit your limit`),
		missing: anyOf(
			`model not found`, `\b(?:unknown|invalid|unsupported|no such) model`, `not a valid model`, `no endpoints found`,
			`\bmodel(?: \S+){0,3} (?:not found|does not exist|not (?:supported|available)|no longer|decommissioned|deprecated|retired|disabled)`),
		refused: anyOf(
			`unauthori[sz]ed`, `unauthenticated`, `authentication`, `\bauth error`, `forbidden`, `permission (?:error|denied)`, `access denied`,
			`(?:invalid|incorrect|missing|expired|bad)`+few+`(?:key|credentials?)`, `\b(?:key|token)`+few+`(?:invalid|not valid|expired|revoked|missing)`),
		broken: anyOf(
			`timed? ?out`, `econn`, `enotfound`, `socket`, `network`, `fetch failed`, `(?:cannot|unable to) connect`,
			`connection`+few+`(?:error|refused|reset|closed)`, `server error`, `server had an error`, `bad gateway`, `unavailable`),
		status: anyOf(`(?i)(?:^|\b(?:status|code|statuscode|status_code|http|http/[\d.]+|error)["']?\s*[:=]?\s*["'(\[]?)([45]\d\d)(?:$|[\s,:;"')\]}]|\.(?:\s|$))`),
		quoted: anyOf(`"message"\s*:\s*("(?:[^"\\]|\\.)+")`),
		link:   anyOf(`https?://[^\s"']+`),
		hump:   anyOf(`([a-z])([A-Z])`),
	}
})

package pool

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // providers name zones, and small hosts have no zone files
)

// longestReset leaves room for a monthly allowance. A longer wait is a misreading.
const longestReset = 62 * 24 * time.Hour

// atOnce is what the readers below return for a stated wait of 0, since 0 means that they found none.
const atOnce time.Duration = -1

// statedReset finds the wait that the provider named, most exact source first.
// A wait of 0 comes last, because it may be a longer one rounded down.
func statedReset(headers map[string]string, text string, now time.Time) (wait time.Duration, stated bool) {
	p := timePatterns()
	fields := map[string]string{}
	// Gateways pass on the provider's headers as fields of the body.
	for _, field := range p.field.FindAllStringSubmatch(text, -1) {
		fields[fieldName(field[1])] = strings.TrimSpace(cmp.Or(field[2], field[3]))
	}
	for name, value := range headers {
		fields[fieldName(name)] = strings.TrimSpace(value)
	}
	// The provider's own clock is the one that its dates are on.
	sent := now
	if date, err := http.ParseTime(fields["date"]); err == nil {
		sent = date.In(now.Location())
	}
	waits := []time.Duration{
		readWait(fields["retryafterms"]+"ms", sent), readWait(fields["xmsretryafterms"]+"ms", sent), readWait(fields["retryafter"], sent),
	}
	for _, lead := range p.lead.FindAllStringIndex(text, 20) {
		rest := text[lead[1]:]
		// After "in", 06:12:30 is a span and no time of day.
		if strings.HasSuffix(strings.TrimSpace(text[:lead[1]]), " in") {
			rest = p.span.ReplaceAllString(rest, "${1}h${2}m${3}s")
		}
		waits = append(waits, readPhrase(rest, sent))
	}
	if bare := p.bare.FindStringSubmatch(text); bare != nil {
		waits = append(waits, readWait(bare[1]+bare[2]+bare[3], sent))
	}
	for _, name := range []string{
		"xratelimituserretryafter", "xratelimitretryafter", "resetsinseconds", "resetseconds", "retryafterseconds", "clearsin",
		"retrydelay", "quotaresetdelay", "resetsat", "resetat", "resettime", "quotaresettimestamp",
	} {
		waits = append(waits, readWait(fields[name], sent))
	}
	for _, wait := range append(waits, spentWindow(fields, sent)) {
		if wait > 0 && wait <= longestReset {
			return wait, true
		}
	}
	return 0, slices.Contains(waits, atOnce)
}

func fieldName(name string) string {
	return strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(name))
}

// spentWindow reads rate-limit headers, which describe every window on every
// response. Only a window that is used up says how long to wait.
func spentWindow(fields map[string]string, now time.Time) (longest time.Duration) {
	for _, window := range timePatterns().spent.FindAllStringSubmatch(fields["ratelimit"], -1) {
		longest = max(longest, readWait(window[1], now))
	}
	for name, value := range fields {
		before, after, isReset := strings.Cut(name, "reset")
		if !isReset {
			continue
		}
		remaining, counted := fields[before+"remaining"+after]
		used, _ := strconv.ParseFloat(fields[before+"usedpercent"], 64)
		lone := !counted && (name == "xratelimitreset" || name == "ratelimitreset")
		if lone || remaining == "0" || used >= 100 || fields[before+"status"] == "rejected" {
			longest = max(longest, readWait(value, now))
		}
	}
	return longest
}

// readWait reads a field's value: seconds, a Unix time, a duration or a date.
func readWait(value string, now time.Time) time.Duration {
	if date, err := http.ParseTime(value); err == nil {
		return date.Sub(now)
	}
	number, err := strconv.ParseFloat(value, 64)
	switch {
	case err != nil:
		return readPhrase(value, now)
	case number == 0:
		return atOnce
	case number >= 1e12 && number < 1e13:
		return time.UnixMilli(int64(number)).Sub(now)
	case number >= 1e9 && number < 1e10:
		return time.UnixMilli(int64(number * 1000)).Sub(now)
	}
	return times(number, time.Second)
}

// times is number units, or 0 if that is out of range.
func times(number float64, unit time.Duration) time.Duration {
	if product := number * float64(unit); product > 0 && product <= float64(longestReset) {
		return time.Duration(product + 0.5)
	}
	return 0
}

// readPhrase reads the time that text starts with.
func readPhrase(text string, now time.Time) time.Duration {
	if wait := readDuration(text); wait != 0 {
		return wait
	}
	if unix := timePatterns().unix.FindString(text); unix != "" {
		return readWait(unix, now)
	}
	if at := readMoment(text, now); !at.IsZero() {
		return at.Sub(now)
	}
	return 0
}

// readDuration reads "644ms", "7h12m3.5s", "4hr 59min", "2 days and 1 hour" or "an hour".
func readDuration(text string) (total time.Duration) {
	units := map[byte]time.Duration{'s': time.Second, 'm': time.Minute, 'h': time.Hour, 'd': 24 * time.Hour, 'w': 7 * 24 * time.Hour}
	zeros := 0
	for total <= longestReset {
		term := timePatterns().term.FindStringSubmatch(text)
		if term == nil {
			break
		}
		number, err := strconv.ParseFloat(strings.ReplaceAll(term[1], ",", ""), 64)
		if err != nil {
			number = 1 // "a", "an" or "one"
		}
		name := strings.ToLower(term[2])
		unit := units[name[0]]
		if name == "ms" || strings.HasPrefix(name, "milli") {
			unit = time.Millisecond
		}
		if total += times(number, unit); number == 0 {
			zeros++
		}
		text = text[len(term[0])-len(term[3]):]
	}
	if total == 0 && zeros > 0 {
		return atOnce
	}
	return total
}

// readMoment reads a date, a time of day or both, as the next such moment after now.
func readMoment(text string, now time.Time) time.Time {
	pattern := timePatterns().moment
	match := pattern.FindStringSubmatch(text)
	part := func(name string) string { return match[pattern.SubexpIndex(name)] }
	number := func(names ...string) (n int) {
		for _, name := range names {
			value, _ := strconv.Atoi(part(name))
			n += value
		}
		return n
	}
	if part("date") == "" && part("clock") == "" {
		return time.Time{}
	}
	hour := number("hour", "bareHour")
	if half := strings.ToLower(part("half") + part("bareHalf") + part("named")); half != "" {
		hour %= 12
		if half == "p" || half == "noon" {
			hour += 12
		}
	}
	zone := readZone(part("zone"), part("offset"), now.Location())
	on := func(year int, month time.Month, day int) time.Time {
		return time.Date(year, month, day, hour, number("minute"), number("second"), 0, zone)
	}
	if date, err := time.Parse("2006-1-2", strings.ReplaceAll(part("iso"), "/", "-")); err == nil {
		return on(date.Date())
	}
	year, month, day := now.In(zone).Date()
	if named, err := time.Parse("Jan", part("month")+part("monthAfter")); err == nil {
		at := on(cmp.Or(number("year"), year), named.Month(), number("day", "dayBefore"))
		if at.Before(now) && part("year") == "" {
			at = at.AddDate(1, 0, 0)
		}
		return at
	}
	if strings.EqualFold(part("date"), "tomorrow") {
		return on(year, month, day+1)
	}
	for ahead := range 8 {
		at := on(year, month, day+ahead)
		if at.After(now) && (part("weekday") == "" || strings.EqualFold(part("weekday"), at.Format("Mon"))) {
			return at
		}
	}
	return time.Time{}
}

func readZone(name, offset string, fallback *time.Location) *time.Location {
	if offset != "" {
		hours, minutes, _ := strings.Cut(offset[1:], ":")
		if len(hours) > 2 {
			hours, minutes = hours[:len(hours)-2], hours[len(hours)-2:]
		}
		east, _ := time.ParseDuration(offset[:1] + hours + "h" + cmp.Or(minutes, "0") + "m")
		return time.FixedZone("", int(east.Seconds()))
	}
	switch strings.ToUpper(name) {
	case "":
		return fallback
	case "Z", "UTC", "GMT":
		return time.UTC
	case "PT", "PST", "PDT", "PACIFIC":
		name = "America/Los_Angeles"
	case "ET", "EST", "EDT", "EASTERN":
		name = "America/New_York"
	case "CET", "CEST":
		name = "Europe/Berlin"
	case "JST", "KST":
		name = "Asia/Tokyo"
	}
	if zone, err := time.LoadLocation(name); err == nil {
		return zone
	}
	return fallback
}

type timeBook struct{ field, lead, bare, span, spent, term, unix, moment *regexp.Regexp }

var timePatterns = sync.OnceValue(func() timeBook {
	const (
		month   = `jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec`
		ordinal = `(?:st|nd|rd|th)?`
		date    = `(?P<iso>\d{4}[-/]\d\d?[-/]\d\d?)|tomorrow|` +
			`(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?:(?P<month>` + month + `)[a-z]*\.? (?P<day>\d\d?)` + ordinal + `\b|` +
			`(?P<dayBefore>\d\d?)` + ordinal + ` (?P<monthAfter>` + month + `)[a-z]*)(?:,? (?P<year>\d{4}))?|` +
			`(?P<weekday>mon|tue|wed|thu|fri|sat|sun)(?:[a-z]*day)?\b`
		clock = `(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?(?:[\s\x{202f}]*(?P<half>[ap])\.?m\b\.?)?|` +
			`(?P<bareHour>\d\d?)\s*(?P<bareHalf>[ap])\.?m\b\.?|(?P<named>midnight|noon)`
		zone = `\s*\(?(?P<zone>[a-z]+(?:/[a-z_-]+)+|(?:z|utc|gmt|[pe][sd]?t|ces?t|[jk]st|pacific|eastern)\b)?(?P<offset>[+-]\d\d?(?::?\d\d)?)?`
	)
	return timeBook{
		field: regexp.MustCompile(`["']([\w-]+)["']\s*:\s*(?:["']([^"'{]{1,40})["']|([\d.]+))`),
		// A lead is the words that announce a wait, so that "per 1 minute" is not taken for one.
		lead: regexp.MustCompile(`(?i)(?:\b(?:again|retry(?:ing)?|wait|reset(?:s|ting)?|refresh(?:es)?|renews?|replenished|restored|available|access|resumes?|until|back|cooldown)\b` +
			`(?:[\s:~-]+(?:in|within|at|on|after|delay|for|of|time|about|around|approximately|least|another|daily|today|your|the|request)\b)*[\s:~-]*|reached\||将在\s*)`),
		// A bare number is in seconds where a header or a protocol buffer is quoted.
		bare: regexp.MustCompile(`(?i)retry[-_](?:after|delay)(?:\s*[:=]|\s*\{\s*seconds:)\s*([\d.]*\d)|retry after (\d+)\.?(?:$|")|(\d+)\s*秒后`),
		span: regexp.MustCompile(`^(\d+):(\d\d):(\d\d)`),
		// The standard RateLimit header gives each window as what remains and the time to its reset.
		spent: regexp.MustCompile(`\b(?:r|remaining)=0[;,]\s*(?:t|reset)=(\d+)`),
		term: regexp.MustCompile(`(?i)^(?:[\s,]|and\b)*(\d+(?:,\d{3})*(?:\.\d+)?|an? |one )\s*` +
			`(ms|milli(?:second)?s?|s|sec(?:ond)?s?|m|min(?:ute)?s?|h|(?:hr|hour)s?|d|days?|w|weeks?)(?:\(s\))?($|[^a-z])`),
		unix:   regexp.MustCompile(`^1\d{9}(?:\d{3})?\b`),
		moment: regexp.MustCompile(`(?i)^(?P<date>` + date + `)?(?:T|,? at |,? )?(?P<clock>` + clock + `)?` + zone),
	}
})

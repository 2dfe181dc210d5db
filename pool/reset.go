package pool

// This file reads how long a limit lasts, as the provider states it. A form
// that is not read here costs little, since the model then cools for a minute,
// and longer at each further failure.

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

// longestReset is the longest wait that is believed. It leaves room for a
// monthly allowance, and anything longer is taken for a misreading.
const longestReset = 62 * 24 * time.Hour

// A wait is what one of the readers below found. The zero value means that it found nothing.
type wait struct {
	length time.Duration
	// atOnce is a stated wait of 0.
	atOnce bool
	// guessed is a wait until a time with no zone.
	guessed bool
}

// statedReset finds the wait that the provider named, most exact source first.
// A guess comes after all that are certain, and a wait of 0 last, because it may be a longer one rounded down.
func statedReset(headers map[string]string, text string, now time.Time) (found wait, stated bool) {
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
	if date, err := http.ParseTime(fields["date"]); err == nil {
		now = date.In(now.Location())
	}
	waits := []wait{readValue(fields["retryafterms"]+"ms", now), readValue(fields["retryafter"], now)}
	for _, lead := range p.lead.FindAllStringIndex(text, 20) {
		waits = append(waits, readPhrase(text[lead[1]:], now))
	}
	if bare := p.bare.FindStringSubmatch(text); bare != nil {
		waits = append(waits, readValue(bare[1], now))
	}
	for _, name := range []string{"resetsinseconds", "retryafterseconds", "retrydelay", "quotaresetdelay", "resetsat", "resetat", "resettime"} {
		waits = append(waits, readValue(fields[name], now))
	}
	waits = append(waits, spentWindow(fields, now))
	for _, guessed := range []bool{false, true} {
		for _, w := range waits {
			if w.guessed == guessed && w.length > 0 && w.length <= longestReset {
				return w, true
			}
		}
	}
	return wait{}, slices.Contains(waits, wait{atOnce: true})
}

func fieldName(name string) string {
	return strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(name))
}

// spentWindow returns the longest wait among the rate-limit windows that are
// used up. The headers describe every window on every response, so the others
// are ignored.
func spentWindow(fields map[string]string, now time.Time) (longest wait) {
	for name, value := range fields {
		before, after, isReset := strings.Cut(name, "reset")
		if !isReset {
			continue
		}
		remaining, counted := fields[before+"remaining"+after]
		used, _ := strconv.ParseFloat(fields[before+"usedpercent"], 64)
		lone := !counted && strings.HasSuffix(name, "ratelimitreset")
		spent := lone || remaining == "0" || used >= 100 || fields[before+"status"] == "rejected"
		if w := readValue(value, now); spent && w.length > longest.length {
			longest = w
		}
	}
	return longest
}

// readValue reads a field's value: seconds, a Unix time, a duration or a date.
func readValue(value string, now time.Time) wait {
	if date, err := http.ParseTime(value); err == nil {
		return wait{length: date.Sub(now)}
	}
	number, err := strconv.ParseFloat(value, 64)
	switch {
	case err != nil:
		return readPhrase(value, now)
	case number >= 1e12 && number < 1e13:
		return wait{length: time.UnixMilli(int64(number)).Sub(now)}
	case number >= 1e9 && number < 1e10:
		return wait{length: time.UnixMilli(int64(number * 1000)).Sub(now)}
	}
	return wait{length: times(number, time.Second), atOnce: number == 0}
}

// times is number units, or 0 if that is out of range.
func times(number float64, unit time.Duration) time.Duration {
	if product := number * float64(unit); product > 0 && product <= float64(longestReset) {
		return time.Duration(product + 0.5)
	}
	return 0
}

// readPhrase reads the duration or the time that text starts with.
func readPhrase(text string, now time.Time) wait {
	if unix := timePatterns().unix.FindString(text); unix != "" {
		return readValue(unix, now)
	}
	return cmp.Or(readDuration(text), readMoment(text, now))
}

// readDuration reads "644ms", "7h12m3.5s", "4hr 59min", "2 days and 1 hour" or "an hour".
func readDuration(text string) (total wait) {
	units := map[byte]time.Duration{'s': time.Second, 'm': time.Minute, 'h': time.Hour, 'd': 24 * time.Hour, 'w': 7 * 24 * time.Hour}
	for total.length <= longestReset {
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
		total.length += times(number, unit)
		total.atOnce = number == 0 && total.length == 0
		text = text[len(term[0])-len(term[3]):]
	}
	return total
}

// readMoment reads a date, a time of day or both, as the next such moment after now.
// One with no zone could be hours away from what it seems, so it gives a short wait that is marked as a guess.
func readMoment(text string, now time.Time) wait {
	pattern := timePatterns().moment
	match := pattern.FindStringSubmatch(text)
	part := func(name string) string { return match[pattern.SubexpIndex(name)] }
	number := func(name string) int {
		value, _ := strconv.Atoi(part(name))
		return value
	}
	month, day := time.Month(number("month")), number("day")
	if named, err := time.Parse("Jan", part("monthName")); err == nil {
		month = named.Month()
	}
	// A number alone, as in "again with 5 messages", is no time of day.
	if month == 0 && part("minute")+part("half")+part("midnight") == "" {
		return wait{}
	}
	hour := number("hour")
	if half := strings.ToLower(part("half")); half != "" {
		hour = hour%12 + map[string]int{"p": 12}[half]
	}
	zone := readZone(part("zone"), part("offset"))
	today := now.In(cmp.Or(zone, now.Location()))
	year := number("year") + number("yearAfter")
	at := time.Date(cmp.Or(year, today.Year()), cmp.Or(month, today.Month()), cmp.Or(day, today.Day()), hour, number("minute"), number("second"), 0, today.Location())
	switch {
	case at.After(now) || year != 0:
	case month == 0:
		at = at.AddDate(0, 0, 1)
	default:
		at = at.AddDate(1, 0, 0)
	}
	if zone == nil {
		return wait{length: min(at.Sub(now), longestCooldown), guessed: true}
	}
	return wait{length: at.Sub(now)}
}

// readZone reads an offset such as +08:00, or else a name such as UTC or Europe/Berlin. It is nil if there is neither.
func readZone(name, offset string) *time.Location {
	for _, layout := range []string{"-07:00", "-0700", "-07"} {
		if at, err := time.Parse(layout, offset); err == nil {
			_, east := at.Zone()
			return time.FixedZone("", east)
		}
	}
	switch {
	case offset != "" || name == "":
		return nil
	case !strings.Contains(name, "/"):
		return time.UTC
	}
	zone, _ := time.LoadLocation(name) // nil if it is unknown
	return zone
}

type timeRegexps struct{ field, lead, bare, term, unix, moment *regexp.Regexp }

var timePatterns = sync.OnceValue(func() timeRegexps {
	const (
		date = `(?:(?:(?P<year>\d{4})[-/])?(?P<month>\d\d?)[-/]|(?P<monthName>jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.? )` +
			`(?P<day>\d\d?)(?:st|nd|rd|th)?(?:,? (?P<yearAfter>\d{4}))?(?:T|,? at |,? )?`
		clock = `(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?)?(?:[\s\x{202f}]*(?P<half>[ap])\.?m\b\.?)?|(?P<midnight>midnight)`
		zone  = `\s*\(?(?P<zone>[a-z]+(?:/[a-z_-]+)+|(?:z|utc|gmt)\b)?(?P<offset>[+-][\d:]*\d)?`
	)
	return timeRegexps{
		field: regexp.MustCompile(`["']([\w-]+)["']\s*:\s*(?:["']([^"'{]{1,40})["']|([\d.]+))`),
		// A lead is the words that announce a wait, so that "per 1 minute" is not taken for one.
		lead: regexp.MustCompile(`(?i)(?:\b(?:again|retry(?:ing)?|wait|reset(?:s|ting)?|refresh(?:es)?|renews?|available|access|until)\b` +
			`(?:[\s:~-]+(?:in|within|at|on|after|for|about|approximately|least|your|request)\b)*[\s:~-]*|reached\||将在\s*)`),
		// A bare number is in seconds where a header or a protocol buffer is quoted.
		bare: regexp.MustCompile(`(?i)retry[-_ ](?:after|delay)[\s:={]*(?:seconds:\s*)?([\d.]*\d)\.?(?:$|["\s]*[",;}]|\s*$)`),
		term: regexp.MustCompile(`(?i)^(?:[\s,]|and\b)*(\d+(?:,\d{3})*(?:\.\d+)?|an? |one )\s*` +
			`(ms|milli(?:second)?s?|s|sec(?:ond)?s?|m|min(?:ute)?s?|h|(?:hr|hour)s?|d|days?|w|weeks?)(?:\(s\))?($|[^a-z])`),
		unix:   regexp.MustCompile(`^1\d{9}(?:\d{3})?\b`),
		moment: regexp.MustCompile(`(?i)^(?:` + date + `)?(?:` + clock + `)?` + zone),
	}
})

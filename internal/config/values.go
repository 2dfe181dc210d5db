package config

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"time"
)

// A Duration is written as "1m30s", or as a number of seconds.
type Duration time.Duration

func (d Duration) String() string { return time.Duration(d).String() }

// MarshalJSON writes the form with units.
func (d Duration) MarshalJSON() ([]byte, error) { return json.Marshal(d.String()) }

// UnmarshalJSON takes either form.
func (d *Duration) UnmarshalJSON(data []byte) error { return d.Set(strings.Trim(string(data), `"`)) }

// Type and Set make a Duration a command-line flag.
func (d *Duration) Type() string { return "duration" }

// Set reads a time as people type it, such as "90", "1m30s" or "5 min".
func (d *Duration) Set(typed string) error {
	text := strings.ToLower(strings.ReplaceAll(typed, " ", ""))
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	units := strings.NewReplacer("hours", "h", "hour", "h", "minutes", "m", "minute", "m", "mins", "m", "min", "m", "seconds", "s", "second", "s", "secs", "s", "sec", "s")
	parsed, err := time.ParseDuration(units.Replace(text))
	if err != nil {
		return errors.New(`must be a time such as "30s", "5m" or "1h", or a number of seconds`)
	}
	*d = Duration(parsed)
	return nil
}

// A Model is "provider/model-id", or empty for none.
type Model string

// UnmarshalJSON checks the shape alone: any model may be named.
func (m *Model) UnmarshalJSON(data []byte) error {
	var name string
	err := json.Unmarshal(data, &name)
	name = strings.TrimSpace(name)
	if provider, id, _ := strings.Cut(name, "/"); err != nil || name != "" && (provider == "" || id == "") {
		return errors.New(`must have the form "provider/model-id"`)
	}
	*m = Model(name)
	return nil
}

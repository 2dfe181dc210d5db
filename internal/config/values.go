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
func (d *Duration) UnmarshalJSON(data []byte) error {
	text := strings.ToLower(strings.ReplaceAll(strings.Trim(string(data), `"`), " ", ""))
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	parsed, err := time.ParseDuration(strings.NewReplacer("min", "m", "sec", "s").Replace(text))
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

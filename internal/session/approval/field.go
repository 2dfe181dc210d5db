package approval

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strconv"
	"strings"
	"unicode"
)

// A Field is one member of a JSON object.
type Field struct {
	Name  string
	Value json.RawMessage
}

// Fields lists an object's members in their order, and nothing for any other value.
// Decoding into a struct would drop unknown names, and take "Command" for "command".
func Fields(object json.RawMessage) (fields []Field) {
	decoder := json.NewDecoder(bytes.NewReader(object))
	if open, _ := decoder.Token(); open != json.Delim('{') {
		return nil
	}
	for decoder.More() {
		var f Field
		name, err := decoder.Token()
		if err == nil {
			err = decoder.Decode(&f.Value)
		}
		if err != nil {
			return nil
		}
		f.Name, _ = name.(string)
		fields = append(fields, f)
	}
	return fields
}

// Find returns the field of that name. If there is none, or more than one, it has no value.
func Find(fields []Field, name string) (found Field) {
	for _, f := range fields {
		if f.Name != name {
			continue
		}
		if found.Value != nil {
			return Field{}
		}
		found = f
	}
	return found
}

// Text returns the field's value, if that is a string.
func (f Field) Text() (value string, isString bool) {
	if !bytes.HasPrefix(f.Value, []byte(`"`)) {
		return "", false
	}
	err := json.Unmarshal(f.Value, &value)
	return value, err == nil
}

// DecodeWhole decodes as much of data as it can, and fails if data has a field that into lacks.
func DecodeWhole(data json.RawMessage, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

// SameJSON reports whether two texts hold the same value.
func SameJSON(a, b json.RawMessage) bool {
	var first, second any
	errA, errB := json.Unmarshal(a, &first), json.Unmarshal(b, &second)
	return errA == nil && errB == nil && reflect.DeepEqual(first, second)
}

func fieldNotes(fields []Field) (notes []string) {
	for _, f := range fields {
		value := string(f.Value)
		if text, isString := f.Text(); isString {
			value = word(text)
		}
		notes = append(notes, word(f.Name)+" "+value)
	}
	return notes
}

// word returns text as it is if it is a single plain word, and quoted otherwise.
func word(text string) string {
	needsQuotes := func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Number) && !strings.ContainsRune("_./:@+=*~?&%#-", r)
	}
	if text == "" || strings.HasSuffix(text, ":") || strings.ContainsFunc(text, needsQuotes) {
		return strconv.Quote(text)
	}
	return text
}

func words(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = word(text)
	}
	return strings.Join(quoted, ", ")
}

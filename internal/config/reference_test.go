package config

import (
	"encoding/json"
	"os"
	"reflect"
	"regexp"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTheReferenceListsEverySettingWithItsDefault(t *testing.T) {
	page, err := os.ReadFile("../../docs/settings.md")
	if err != nil {
		t.Fatal(err)
	}
	documented := map[string]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z_.]+)` \\| `(.*?)` \\|").FindAllStringSubmatch(string(page), -1) {
		var d Duration
		if documented[row[1]] = row[2]; row[2][0] == '"' && json.Unmarshal([]byte(row[2]), &d) == nil {
			documented[row[1]] = `"` + d.String() + `"`
		}
	}
	defaults, actual := Default(), map[string]string{}
	for _, s := range settingsOf(reflect.ValueOf(&defaults).Elem(), "") {
		if s.value.Kind() != reflect.Struct {
			value, _ := json.Marshal(s.value.Interface())
			actual[s.name] = string(value)
		}
	}
	if diff := cmp.Diff(actual, documented); diff != "" {
		t.Errorf("-code +docs/settings.md:\n%s", diff)
	}
}

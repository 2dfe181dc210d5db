package daemon

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
)

func TestOfALongMessageOnlyTheHeadIsKept(t *testing.T) {
	long := `"` + strings.Repeat("x", MaxMessage) + `"}`
	for head, want := range map[string]Message{
		`{"id":3,"result":`: {ID: json.RawMessage("3")},
		`{"jsonrpc":"2.0","method":"m","id":"a","params":`: {ID: json.RawMessage(`"a"`), Method: "m"},
		`{"params":`: {},
	} {
		reader := strings.NewReader(head + long)
		got, err := readMessage(reader)
		if err != nil || reader.Len() > 0 || !bytes.Equal(got.ID, want.ID) || got.Method != want.Method || got.Params != nil || got.Result != nil || got.Error == nil {
			t.Errorf("%s: got %+v, %v, with %d bytes unread", head, got, err, reader.Len())
		}
	}
}

// No message costs the connection, and an id is always fit to be sent back.
func FuzzMessage(f *testing.F) {
	for _, seed := range []string{
		`{"id":0,"method":"item/fileChange/requestApproval","params":{"itemId":"a"}}`, `{"id":"1","error":{"code":-32600,"message":"Invalid request"}}`,
		`{"method":"thread/closed","params":null}`, `{"id":{"a":[`, `{"method":7}`, `["id",1]`, `null`, ``, "\xff",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		whole, err := readMessage(bytes.NewReader(data))
		if err != nil {
			t.Fatal(err)
		}
		if !json.Valid(data) && (whole.ID != nil || whole.Method != "") {
			t.Errorf("what is no JSON became %+v", whole)
		}
		for _, m := range []Message{whole, headOf(data)} {
			if _, err := json.Marshal(m); err != nil {
				t.Errorf("%+v: %v", m, err)
			}
		}
	})
}

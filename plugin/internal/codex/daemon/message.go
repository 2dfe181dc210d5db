package daemon

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
)

// MaxMessage bounds the memory that one message may take. Of a longer one only the id and the method are read.
const MaxMessage = 1 << 20

// A Message is a notification, a request that has an ID as well, or a response that has no Method.
type Message struct {
	ID     json.RawMessage `json:"id,omitempty"`
	Method string          `json:"method,omitempty"`
	Params json.RawMessage `json:"params,omitempty"`
	Result json.RawMessage `json:"result,omitempty"`
	Error  *Error          `json:"error,omitempty"`
}

// An Error is the daemon's refusal of a call.
type Error struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// The codes of JSON-RPC for an unknown method and for parameters that do not fit.
const methodNotFound, invalidParams = -32601, -32602

// UnknownMethod reports whether this release of Codex has no such method.
func (e *Error) UnknownMethod() bool {
	return e.Code == methodNotFound || strings.HasPrefix(e.Message, "Invalid request: unknown variant")
}

// NotUnderstood reports whether the call itself was at fault, so that none like it will work.
func (e *Error) NotUnderstood() bool {
	return e.UnknownMethod() || e.Code == invalidParams || strings.HasPrefix(e.Message, "Invalid request:")
}

// readMessage reads one message to its end. Input that is not valid JSON gives
// an empty Message.
func readMessage(r io.Reader) (m Message, err error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxMessage+1))
	if err != nil {
		return m, err
	}
	if len(data) > MaxMessage {
		_, err = io.Copy(io.Discard, r)
		return headOf(data), err
	}
	if json.Unmarshal(data, &m) != nil {
		return Message{}, nil
	}
	return m, nil
}

// headOf reads the id and the method at the start of a message that was cut short.
func headOf(start []byte) Message {
	m := Message{Error: &Error{Message: "the reply is too long"}}
	decoder := json.NewDecoder(bytes.NewReader(start))
	_, err := decoder.Token()
	for err == nil {
		switch name, _ := decoder.Token(); name {
		case "id":
			err = decoder.Decode(&m.ID)
		case "method":
			err = decoder.Decode(&m.Method)
		case "jsonrpc":
			_, err = decoder.Token()
		default:
			return m
		}
	}
	return m
}

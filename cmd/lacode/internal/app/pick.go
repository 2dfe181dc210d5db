package app

import (
	"errors"
	"fmt"
	"strings"
)

// A name is a session's or a prompt's. Each host chooses its own ids, so only both parts are unique.
type name struct{ host, id string }

var errNoMatch = errors.New("nothing has that id")

// pick finds the one item that the user means by a prefix of its id, with or without "HOST/".
// A whole id wins over longer ones that start with it. plural names the items in an error.
func pick[T any](items []T, typed, plural string, nameOf func(T) name) (none T, err error) {
	slash := strings.LastIndex(typed, "/")
	prefix := strings.ToLower(typed[slash+1:])
	var starting, whole, exact []T
	for _, item := range items {
		n := nameOf(item)
		id := strings.ToLower(n.id)
		if prefix == "" || slash >= 0 && n.host != typed[:slash] || !strings.HasPrefix(id, prefix) {
			continue
		}
		starting = append(starting, item)
		if id == prefix {
			whole = append(whole, item)
		}
		// A stock client's ids may differ in case alone.
		if slash >= 0 && n.id == typed[slash+1:] {
			exact = append(exact, item)
		}
	}
	for _, found := range [][]T{exact, whole, starting} {
		switch {
		case len(found) == 1:
			return found[0], nil
		case len(found) > 1:
			example := nameOf(found[0])
			return none, fmt.Errorf("%d %s have the id %s; say which, as in %s/%s", len(found), plural, typed, example.host, example.id)
		}
	}
	return none, errNoMatch
}

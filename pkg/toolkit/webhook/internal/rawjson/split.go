// Package rawjson takes JSON apart without decoding it, so that a request costs only what has changed in it.
package rawjson

import (
	"bytes"
	"encoding/json"
)

// Object is the members of a JSON object, as slices of its text.
type Object map[string]json.RawMessage

// Members splits an object. It returns nil for anything else. Values are delimited, but not checked.
func Members(text []byte) Object {
	members := Object{}
	ok := each(text, '{', '}', func(rest []byte) []byte {
		quoted, rest := next(rest)
		if rest = skipSpace(rest); len(quoted) < 2 || quoted[0] != '"' || len(rest) == 0 || rest[0] != ':' {
			return nil
		}
		key := string(quoted[1 : len(quoted)-1])
		if bytes.IndexByte(quoted, '\\') >= 0 && json.Unmarshal(quoted, &key) != nil {
			return nil
		}
		members[key], rest = next(skipSpace(rest[1:]))
		return rest
	})
	if !ok {
		return nil
	}
	return members
}

// Take removes a member and returns its value, or nil for null.
func (o Object) Take(key string) []byte {
	defer delete(o, key)
	if string(o[key]) == "null" {
		return nil
	}
	return o[key]
}

// items splits an array. It returns nil for anything else.
func items(text []byte) []json.RawMessage {
	all := []json.RawMessage{}
	ok := each(text, '[', ']', func(rest []byte) []byte {
		item, rest := next(rest)
		all = append(all, item)
		return rest
	})
	if !ok {
		return nil
	}
	return all
}

// each has take consume each entry between two brackets, and return what follows it.
func each(text []byte, opening, closing byte, take func([]byte) []byte) bool {
	if text = skipSpace(text); len(text) == 0 || text[0] != opening {
		return false
	}
	if text = skipSpace(text[1:]); len(text) > 0 && text[0] != closing {
		for text = skipSpace(take(text)); len(text) > 0 && text[0] == ','; {
			text = skipSpace(take(skipSpace(text[1:])))
		}
	}
	return len(text) > 0 && text[0] == closing && len(skipSpace(text[1:])) == 0
}

// next cuts off the value that the text begins with. Both results are nil unless something follows it.
func next(text []byte) (value, rest []byte) {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i = closingQuote(text, i)
		case '{', '[':
			depth++
		case '}', ']', ',', ':', ' ', '\t', '\r', '\n':
			switch {
			case depth == 0 && i == 0:
				return nil, nil
			case depth == 0:
				return text[:i:i], text[i:]
			case text[i] == '}' || text[i] == ']':
				depth--
			}
		}
	}
	return nil, nil
}

// closingQuote returns the index of the next quote that is not escaped, or else the text's length.
func closingQuote(text []byte, i int) int {
	for {
		distance := bytes.IndexByte(text[i+1:], '"')
		if distance < 0 {
			return len(text)
		}
		i += distance + 1
		backslashes := 0
		for text[i-1-backslashes] == '\\' { // The opening quote ends this.
			backslashes++
		}
		if backslashes%2 == 0 {
			return i
		}
	}
}

func skipSpace(text []byte) []byte {
	for len(text) > 0 && (text[0] == ' ' || text[0] == '\n' || text[0] == '\t' || text[0] == '\r') {
		text = text[1:]
	}
	return text
}

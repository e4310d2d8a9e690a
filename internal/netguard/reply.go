package netguard

import (
	"context"
	"fmt"
)

const (
	maxReply = 64 << 20
	// maxEvent is what client-go takes too, but only after it has read the whole event into memory.
	maxEvent = 16 << 20
	// MaxValues limits the fields and list items of one reply. That leaves 2,000 for each object in a page of 500.
	MaxValues = 1_000_000
	// maxEntries limits one list or map. The items of a list are the largest structs, with up to 1.3 KB each.
	maxEntries = 50_000
	// maxName is that of a DNS name, which is the longest name of an API group or a kind.
	maxName = 253
)

// ErrEntries is how a [JSONMeter] refuses one long list or map.
var ErrEntries = fmt.Errorf("a list or map with more entries than the limit of %d", maxEntries)

var errName = fmt.Errorf("a name that is longer than the limit of %d bytes", maxName)

type maxReplyKey struct{}

// WithMaxReply lowers the bytes that the clients of pkg/clientmap take of one reply, for a caller who expects few.
func WithMaxReply(ctx context.Context, bytes int64) context.Context {
	return context.WithValue(ctx, maxReplyKey{}, bytes)
}

// MaxReply returns how many bytes of one reply are read.
func MaxReply(ctx context.Context) int64 {
	if bytes, lowered := ctx.Value(maxReplyKey{}).(int64); lowered {
		return bytes
	}
	return maxReply
}

// JSONMeter is a Writer that fails once the JSON written to it would be too large when decoded. A limit on bytes does
// not ensure that: the three bytes "{}," in a list of pods become a whole Pod. The zero value measures one document.
type JSONMeter struct {
	// Events says that the text is a watch, which has no end. Each event is then measured on its own.
	Events bool
	// NamesOnly says that every string is a name, as in discovery, where client-go copies a kind's for each subresource.
	NamesOnly bool

	size, values, depth, stringStart int
	// entries counts the items of each open list or map. The deepest levels share the last counter.
	entries                    [64]int
	inString, escaped, notJSON bool
}

// Values returns the number of fields and list items so far.
func (m *JSONMeter) Values() int { return m.values }

// Write returns how much of the text came before a limit was passed, and an error that names the limit.
func (m *JSONMeter) Write(text []byte) (int, error) {
	for i := 0; i < len(text) && !m.notJSON; i++ {
		m.size++
		m.scan(text[i])
		switch {
		case m.values > MaxValues:
			return i, fmt.Errorf("more values than the limit of %d", MaxValues)
		case m.entries[min(m.depth, len(m.entries)-1)] > maxEntries:
			return i, ErrEntries
		case m.NamesOnly && m.inString && m.size-m.stringStart > maxName:
			return i, errName
		case m.Events && m.size > maxEvent:
			return i, fmt.Errorf("an event that is longer than the limit of %d MiB", maxEvent>>20)
		}
	}
	return len(text), nil
}

func (m *JSONMeter) scan(c byte) {
	switch {
	case m.escaped:
		m.escaped = false
	case m.inString:
		m.escaped, m.inString = c == '\\', c != '"'
	case c == '{' || c == '[':
		m.depth++
		m.values++
		m.entries[min(m.depth, len(m.entries)-1)] = 1
	case m.depth == 0 && !m.Events: // Text that begins in another way, such as a log, is never decoded into structs.
		m.notJSON = c > ' '
	case c == '"':
		m.inString, m.stringStart = true, m.size
	case c == ',':
		m.values++
		m.entries[min(m.depth, len(m.entries)-1)]++
	case (c == '}' || c == ']') && m.depth > 0:
		if m.depth--; m.depth == 0 && m.Events {
			m.size, m.values = 0, 0
		}
	}
}

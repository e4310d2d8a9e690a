package yamlfile

import (
	"bytes"
	"cmp"
	"fmt"
)

// defaultDepth is twice what the deepest CRDs need.
const defaultDepth = 100

// Limits say what one kind of file may hold, in all of its documents together. Only Text must be set.
type Limits struct {
	// Text limits the bytes as they are written.
	Text int
	// Content limits the bytes of keys and values, with aliases expanded. Default: Text.
	Content int
	// Values limits the number of keys and values, each of which takes the parser some hundred bytes. Since that is
	// spent before they can be counted, YAML may also have only so many of the marks that can begin one.
	Values int
	// Depth limits how many lists and maps lie inside one another. Default: 100.
	Depth int
	// UniqueKeys refuses a map in YAML that repeats a key. Otherwise the last one wins, as it does for kubectl and Helm.
	UniqueKeys bool
}

// Kubeconfig has room for what a Secret can hold: some hundred contexts, or a whole bundle of authorities.
var Kubeconfig = Limits{Text: 1 << 20, Values: 50_000}

// LimitError names the limit that a file is past. The caller adds how to stay below it.
type LimitError string

func (e LimitError) Error() string { return string(e) }

func tooLarge(limit int, how string) error {
	size := fmt.Sprintf("%d KiB", limit>>10)
	if limit%(1<<20) == 0 {
		size = fmt.Sprintf("%d MiB", limit>>20)
	}
	return LimitError("it is larger than the limit of " + size + how)
}

func (l Limits) tooDeep() error {
	return LimitError(fmt.Sprintf("it nests deeper than the limit of %d levels", cmp.Or(l.Depth, defaultDepth)))
}

// weight is what a part of a file comes to once it is decoded.
type weight struct{ bytes, values, depth int }

func (w *weight) add(part weight) {
	w.bytes, w.values, w.depth = w.bytes+part.bytes, w.values+part.values, max(w.depth, part.depth)
}

func (l Limits) admit(w weight) error {
	switch content := cmp.Or(l.Content, l.Text); {
	case w.depth > cmp.Or(l.Depth, defaultDepth):
		return l.tooDeep()
	case w.bytes > content:
		return tooLarge(content, ", without comments and with aliases expanded")
	case l.Values > 0 && w.values > l.Values:
		return LimitError(fmt.Sprintf("it has more keys and values than the limit of %d", l.Values))
	}
	return nil
}

// admitDepth is for the JSON that a library has made of YAML, in which its parser may have seen more than ours.
func (l Limits) admitDepth(decoded []byte) error {
	return l.admit(weight{depth: weighJSON(decoded).depth})
}

// marks counts what may begin a value in YAML, also where it is only text.
func marks(text []byte) (count int) {
	for _, mark := range []string{",", ":", "?", "[", "{", "- ", "-\t", "-\n", "-\r", "-\xc2", "-\xe2"} { // The last two begin line ends.
		count += bytes.Count(text, []byte(mark))
	}
	return count
}

// weighJSON reads valid JSON without decoding it.
func weighJSON(text []byte) (w weight) {
	depth, inString := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			inString = !inString
			continue
		case inString && c == '\\':
			i++
		case inString:
		case c <= ' ':
			continue
		case c == '[' || c == '{':
			depth++
			w.add(weight{values: 1, depth: depth})
		case c == ']' || c == '}':
			depth--
		case c == ',' || c == ':':
			w.values++
		}
		w.bytes++
	}
	return w
}

package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

const needsQuotes = "a value begins with a character that YAML reads as syntax, such as *, ! or {; put it in quotes"

var errNotUTF8 = errors.New("it is not UTF-8 text; save it as UTF-8")

// explain words an error of the parser. It passes on none that repeats a value, which may be a password.
func (l Limits) explain(text []byte, err error) error {
	switch message := strings.TrimPrefix(err.Error(), "yaml: "); {
	case strings.Contains(message, "anchor '"), strings.Contains(message, "cannot decode"):
		return errors.New(needsQuotes)
	case strings.Contains(message, "exceeded max depth"):
		return l.tooDeep()
	case strings.Contains(message, "excessive aliasing"):
		return LimitError("more of it comes from aliases than the limit of the YAML parser allows")
	case !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0:
		return errNotUTF8
	default:
		if leftover := leftoverIn(text); leftover != "" {
			message += "; " + leftover
		} else {
			message += "; indent with spaces, not tabs, and quote a value that begins with a sign such as > or @"
		}
		return errors.New(message)
	}
}

// leftoverIn names what came along when the text was pasted, of which the parser reports only the effect.
func leftoverIn(text []byte) string {
	number := 0
	for line := range bytes.Lines(text) {
		number++
		switch line, _, _ = bytes.Cut(bytes.TrimLeft(line, " "), []byte("#")); {
		case bytes.HasPrefix(line, []byte("```")):
			return fmt.Sprintf("line %d: there is a Markdown fence, so remove the lines of backticks", number)
		case bytes.HasPrefix(line, []byte("//")):
			return fmt.Sprintf("line %d: YAML knows no such comment, so begin it with #", number)
		case bytes.ContainsRune(line, '\u00a0'):
			return fmt.Sprintf("line %d: YAML takes no-break spaces for letters, so type plain ones", number)
		}
	}
	return ""
}

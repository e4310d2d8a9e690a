package redact

import (
	"io"
	"regexp"
)

// Terminal returns a writer for a log that people read. It keeps lines and tabs, and makes the rest Printable.
// A write must not end inside a character.
func Terminal(out io.Writer) io.Writer { return terminal{out} }

type terminal struct{ out io.Writer }

var unusual = regexp.MustCompile(`[^\n\t -~]+`)

func (t terminal) Write(entry []byte) (int, error) {
	if _, err := io.WriteString(t.out, unusual.ReplaceAllStringFunc(string(entry), Printable)); err != nil {
		return 0, err
	}
	return len(entry), nil
}

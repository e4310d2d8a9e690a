package zonefile

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFileBytes = 32 << 20
	// maxEntryBytes has room for the largest record, with every byte escaped.
	maxEntryBytes = 300_000
)

// entry is one record or directive, without comments and parentheses.
//
// The parser gets one at a time. Given the whole file it would not say on which line a record is, would give up at
// a type that it does not know, and would differ from BIND in the TTLs that it fills in.
type entry struct {
	line int
	// indented entries have the name of the record before.
	indented bool
	fields   []string
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func readText(r io.Reader) (string, error) {
	raw, err := io.ReadAll(io.LimitReader(r, maxFileBytes+1))
	if err != nil {
		return "", err
	}
	if len(raw) > maxFileBytes {
		return "", fmt.Errorf("it is larger than the limit of %d MiB; import it in parts, with --zone", maxFileBytes>>20)
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(raw))
	if err != nil || strings.Contains(text, "\x00") {
		return "", errors.New("it is not text; save it as UTF-8, or convert BIND's raw format with: named-compilezone -f raw -o - ZONE FILE")
	}
	if text = lineEnds.Replace(text); strings.Contains("\n"+text, "\n; Transfer failed.") {
		return "", errors.New("dig says that the transfer failed; give it the key with -k FILE, and check that the server allows that key to transfer the zone")
	}
	return text, nil
}

// eachEntry calls visit for the entries of a text, and adds the line to any error.
func eachEntry(text string, visit func(entry) error) error {
	var (
		e                   entry
		number, depth, size int
	)
	for line := range strings.Lines(text) {
		if number++; depth == 0 {
			e, size = entry{line: number, indented: line[0] == ' ' || line[0] == '\t'}, 0
		}
		var err error
		if size += len(line); size > maxEntryBytes {
			err = fmt.Errorf("it is longer than the limit of %d bytes for a record; look for a ( that is not closed", maxEntryBytes)
		} else if depth, err = e.add(line, depth); err == nil && depth == 0 && len(e.fields) > 0 {
			err = visit(e)
		}
		if err != nil && strings.ContainsRune(line, '\u00a0') {
			err = fmt.Errorf("%w; the line has no-break spaces, so type plain ones", err)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", e.line, err)
		}
	}
	if depth > 0 {
		return fmt.Errorf("line %d: a ( is not closed; add the )", e.line)
	}
	return nil
}

// add takes the fields of a line, and returns how many parentheses are open after it.
func (e *entry) add(line string, depth int) (int, error) {
	for {
		line = strings.TrimLeft(line, " \t\n")
		size := 1
		switch {
		case line == "" || line[0] == ';':
			return depth, nil
		case line[0] == '(':
			depth++
		case line[0] == ')':
			if depth--; depth < 0 {
				return 0, errors.New("a ) has no ( before it; remove it")
			}
		default:
			if size = fieldSize(line); size < 0 {
				return 0, errors.New("a quote is not closed on its line; close it")
			}
			e.fields = append(e.fields, line[:size])
		}
		line = line[size:]
	}
}

// fieldSize returns the length of the word or quoted string at the start of line, or -1 for one that has no end.
func fieldSize(line string) int {
	quoted := false
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\':
			i++
		case c == '"' && quoted:
			return i + 1
		case c == '"':
			quoted = true
		case !quoted && strings.IndexByte(" \t\n;()", c) >= 0:
			return i
		}
	}
	if quoted {
		return -1
	}
	return len(line)
}

package record

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	quotedPattern  = `"(?:[^"\\]|\\.)*"`
	stringsPattern = quotedPattern + `(?:\s*` + quotedPattern + `)*`
	// maxTypedBytes leaves room for the longest text with every byte escaped.
	maxTypedBytes = 5 * maxTextBytes
)

var (
	quotedString = regexp.MustCompile(quotedPattern)
	// zoneFileText captures the strings of a TXT record as dig prints it, or a key generator in brackets and with a comment.
	zoneFileText = regexp.MustCompile(`^\s*(?:(` + stringsPattern + `)|\(\s*(` + stringsPattern + `)\s*\))(?:\s+;[^"\n]*)?\s*$`)
	escapeCode   = regexp.MustCompile(`\\(?:[0-9]{3}|.)`)
)

// text returns the bytes that a typed TXT value stands for.
func text(raw string) (string, error) {
	if len(raw) > maxTypedBytes {
		return "", errTooLong(raw)
	}
	// A file or a YAML block adds these.
	raw = strings.Trim(strings.TrimPrefix(raw, "\ufeff"), "\r\n")
	parts, escaped, err := stringsOf(raw)
	if err != nil {
		return "", err
	}
	for i, part := range parts {
		if strings.ContainsAny(part, "\r\n") {
			return "", errors.New(`has a line break inside; join the lines, give each record a value of its own, or inside quotes write \010 to publish one`)
		}
		if escaped {
			parts[i] = Decimal.Unescape(part)
		}
	}
	meant := strings.Join(parts, "")
	if len(meant) > maxTextBytes {
		return "", errTooLong(meant)
	}
	return meant, nil
}

// stringsOf takes the quotes off, and reports whether the value is in zone-file notation, with escapes. Otherwise one
// outer pair of quotes is dropped, as Gardener's AWS provider in effect does.
func stringsOf(raw string) (parts []string, escaped bool, err error) {
	match := zoneFileText.FindStringSubmatch(raw)
	if match == nil {
		if len(raw) >= 2 && raw[0] == '"' && raw[len(raw)-1] == '"' {
			raw = raw[1 : len(raw)-1]
		}
		return []string{raw}, false, nil
	}
	quoted := match[1] + match[2]
	for _, part := range quotedString.FindAllString(quoted, -1) {
		parts = append(parts, part[1:len(part)-1])
	}
	escaped = true
	for _, code := range escapeCode.FindAllString(quoted, -1) {
		if len(code) == 2 && len(parts) == 1 && !strings.ContainsAny(code[1:], `"\;`) {
			escaped = false // No tool prints such an escape, so the backslashes are meant.
		} else if number, err := strconv.Atoi(code[1:]); err == nil && number > 255 {
			return nil, false, fmt.Errorf(`has the escape %s, but a byte is written in decimal, up to \255; write the character itself, or \\ for a backslash`, code)
		}
	}
	return parts, escaped, nil
}

func errTooLong(value string) error {
	return fmt.Errorf("has %d bytes; the limit for one TXT value is %d", len(value), maxTextBytes)
}

// isPlain reports whether a TXT value can be typed as it is, with nothing in it hidden from the eye.
func isPlain(value string) bool {
	meant, err := text(value)
	return err == nil && meant == value && value != "" && strings.TrimSpace(value) == value &&
		utf8.ValidString(value) && !strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsPrint(r) })
}

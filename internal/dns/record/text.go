package record

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Base is the base in which a backend writes the three digits of an escaped byte.
type Base int

// Zone files escape in decimal; Route 53 does so in octal.
const (
	Decimal Base = 10
	Octal   Base = 8
)

// maxStringBytes is the most that one of a TXT record's strings can hold.
const maxStringBytes = 255

// Strings splits text into the strings of one TXT record, and escapes each.
func (b Base) Strings(text string) []string {
	if text == "" {
		return []string{""}
	}
	var parts []string
	for chunk := range slices.Chunk([]byte(text), maxStringBytes) {
		parts = append(parts, b.escape(chunk))
	}
	return parts
}

// Quote writes text as a TXT record's quoted strings.
func (b Base) Quote(text string) string {
	return `"` + strings.Join(b.Strings(text), `" "`) + `"`
}

func (b Base) escape(raw []byte) string {
	var out strings.Builder
	for _, c := range raw {
		switch {
		case c == '"' || c == '\\':
			out.Write([]byte{'\\', c})
		case c < ' ' || c > '~':
			fmt.Fprintf(&out, `\%03s`, strconv.FormatInt(int64(c), int(b)))
		default:
			out.WriteByte(c)
		}
	}
	return out.String()
}

// Unquote returns the text of a TXT record's quoted strings, joined.
func (b Base) Unquote(quoted string) string {
	var out strings.Builder
	for inside := false; quoted != ""; {
		c, size := b.next(quoted)
		if quoted[0] == '"' {
			inside = !inside
		} else if inside || quoted[0] != ' ' {
			out.WriteByte(c)
		}
		quoted = quoted[size:]
	}
	return out.String()
}

// Unescape undoes the escapes in one string or name.
func (b Base) Unescape(escaped string) string { return b.Unquote(`"` + escaped + `"`) }

// next returns the first byte that s stands for, and how many characters spell it.
func (b Base) next(s string) (c byte, size int) {
	if s[0] != '\\' || len(s) == 1 {
		return s[0], 1
	}
	if len(s) >= 4 {
		if code, err := strconv.ParseUint(s[1:4], int(b), 8); err == nil {
			return byte(code), 4
		}
	}
	return s[1], 2
}

package route53

import (
	"regexp"

	"github.com/trellis-kit/trellis/internal/dns/record"
)

// sentValue returns a canonical value in Route 53's spelling.
func sentValue(recordType, value string) string {
	switch recordType {
	case record.TXT:
		return record.Octal.Quote(value)
	case record.NS:
		return spelled(value)
	}
	return rebase(value, record.Decimal, record.Octal)
}

// listedValue is the reverse of sentValue, for any spelling that Route 53 takes.
func listedValue(recordType, listed string) string {
	if recordType == record.TXT {
		return record.Octal.Unquote(listed)
	}
	return record.Stored(recordType, rebase(listed, record.Octal, record.Decimal))
}

var escape = regexp.MustCompile(`\\(?:[0-9]{3}|.)`)

// rebase rewrites the numeric escapes of a value. Zone files have them in decimal, and Route 53 in octal.
func rebase(value string, from, to record.Base) string {
	return escape.ReplaceAllStringFunc(value, func(escaped string) string {
		if len(escaped) < len(`\000`) {
			return escaped
		}
		return to.Strings(from.Unescape(escaped))[0]
	})
}

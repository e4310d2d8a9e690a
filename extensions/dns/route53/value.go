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
	return value
}

// listedValue is the reverse of sentValue, for any spelling that Route 53 takes.
func listedValue(recordType, listed string) string {
	if recordType == record.TXT {
		return record.Octal.Unquote(listed)
	}
	return record.Stored(recordType, inDecimal(listed))
}

var escape = regexp.MustCompile(`\\(?:[0-7]{3}|.)`)

// inDecimal rewrites Route 53's octal escapes as a zone file has them.
func inDecimal(value string) string {
	return escape.ReplaceAllStringFunc(value, func(escaped string) string {
		return record.Decimal.Strings(record.Octal.Unescape(escaped))[0]
	})
}

package actuatortest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/trellis-kit/trellis/internal/redact"
)

const (
	maxFindings = 4
	maxLine     = 240
)

// framed is a test whose failure begins with what was being checked, the cause and the cure.
type framed struct {
	TB
	heading, cure, footer string
}

// Fatalf takes the first paragraph for the cause.
func (f framed) Fatalf(format string, args ...any) {
	f.TB.Helper()
	cause, details, _ := strings.Cut(fmt.Sprintf(format, args...), "\n\n")
	parts := []string{strings.TrimSpace(f.heading + "\n" + cause + "\n" + f.cure), details, f.footer}
	f.TB.Fatalf("%s", strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n"))
}

func (f framed) curing(cure string) framed {
	f.cure = cure
	return f
}

func unframed(t TB) TB {
	if f, ok := t.(framed); ok {
		return f.TB
	}
	return t
}

func listed(findings []string) string {
	if more := len(findings) - maxFindings; more > 1 {
		findings = append(findings[:maxFindings:maxFindings], fmt.Sprintf("and %d more", more))
	}
	return indent(findings)
}

// indent keeps each item to one line.
func indent(items []string) string {
	lines := make([]string, len(items))
	for i, item := range items {
		lines[i] = "    " + redact.Truncate(redact.Printable(item), maxLine)
	}
	return strings.Join(lines, "\n")
}

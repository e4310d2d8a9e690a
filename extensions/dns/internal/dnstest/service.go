// Package dnstest has the DNS services that the extension's tests and benchmarks run against: BIND, the embedded
// server, and fakes of Route 53 and Cloudflare. They share no code with the backends, so that a mistake in
// quoting or naming cannot cancel itself out. All listen on loopback, and fail through Gomega.
package dnstest

import (
	"regexp"
	"strconv"
	"strings"
)

// Service is a DNS service as its administrator sees it. Names have no final dot.
type Service interface {
	// Secret returns the data of a Secret that reaches the service.
	Secret() map[string][]byte
	// AddZone makes an empty zone and returns the ID that status.zone should show.
	AddZone(name string) string
	RemoveZone(name string)
	// Get returns what is served for a name and type: the values sorted, text as raw bytes, the target of a CNAME or NS
	// without its final dot, and MX, SRV and CAA in zone-file notation.
	Get(name, recordType string) Records
	// Put replaces a set by hand, or without values removes it. Text must be plain.
	Put(name, recordType string, values ...string)
	// Writes counts the extension's requests for a change, successful or not.
	Writes() int
}

// Records is one set. The zero value means that there is none.
type Records struct {
	TTL    int64
	Values []string
}

// handTTL is the TTL of what Put writes.
const handTTL = 600

func inZone(name, zone string) bool { return name == zone || strings.HasSuffix(name, "."+zone) }

// rank says how well a zone suits a record in it.
func rank(zone, name, recordType string) int {
	if recordType == "NS" && zone == name {
		return 1
	}
	return len(zone)
}

var (
	quotedStrings = regexp.MustCompile(`^"(?:[^"\\]|\\.)*"(?: "(?:[^"\\]|\\.)*")*$`)
	quotedString  = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	escape        = regexp.MustCompile(`\\(?:[0-9]{3}|.)`)
	printable     = regexp.MustCompile(`^[ -~]*$`)
)

// parseText reads quoted strings whose escapes are in the given base. It reports false for what a strict
// service would refuse: missing quotes, raw bytes outside ASCII, or a string over 255 bytes.
func parseText(content string, base int) (string, bool) {
	var text strings.Builder
	valid := quotedStrings.MatchString(content) && printable.MatchString(content)
	for _, quoted := range quotedString.FindAllString(content, -1) {
		raw := escape.ReplaceAllStringFunc(quoted[1:len(quoted)-1], func(escaped string) string {
			if len(escaped) == 2 {
				return escaped[1:]
			}
			code, err := strconv.ParseUint(escaped[1:], base, 8)
			valid = valid && err == nil
			return string([]byte{byte(code)})
		})
		valid = valid && len(raw) <= 255
		text.WriteString(raw)
	}
	return text.String(), valid
}

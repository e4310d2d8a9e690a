// Package redact keeps the credentials that a call has read out of what it reports.
package redact

import (
	"cmp"
	"encoding/base64"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	corev1 "k8s.io/api/core/v1"
)

const (
	mask = "[redacted]"
	// Shorter values would mask ordinary words and numbers.
	minLength = 6
)

// A Secret also holds addresses, regions and names, which an error must be able to show.
var (
	credentialKey = regexp.MustCompile(`(?i)secret|token|passw|passphrase|credential|kubeconfig|private|(key|json)$`)
	labelKey      = regexp.MustCompile(`(?i)(name|algorithm|url)$`)
)

// Mask replaces known credentials in text. The zero value knows none. It is safe for concurrent use.
type Mask struct {
	mu sync.Mutex
	// unread are learnt but not yet searched, since most calls have nothing to mask.
	unread []*corev1.Secret
	// known come longest first, so that one which contains another is masked whole.
	known []string
}

// Learn adds the credentials of a Secret, which must not be changed afterwards.
func (m *Mask) Learn(secret *corev1.Secret) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !slices.Contains(m.unread, secret) {
		m.unread = append(m.unread, secret)
	}
}

// Apply returns the text without the credentials, plain or in base64.
func (m *Mask) Apply(text string) string {
	if len(text) < minLength {
		return text
	}
	for _, credential := range m.credentials() {
		text = strings.ReplaceAll(text, credential, mask)
	}
	return text
}

func (m *Mask) credentials() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.unread) == 0 {
		return m.known
	}
	found := slices.Clone(m.known)
	for _, secret := range m.unread {
		for key, value := range secret.Data {
			plain := strings.TrimSpace(string(value))
			if len(plain) >= minLength && credentialKey.MatchString(key) && !labelKey.MatchString(key) {
				found = append(found, plain, base64.StdEncoding.EncodeToString(value))
			}
		}
	}
	slices.SortFunc(found, func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) })
	m.known, m.unread = slices.Compact(found), nil
	return m.known
}

// Truncate returns valid UTF-8 of at most that many bytes.
func Truncate(text string, limit int) string {
	const ellipsis = "..."
	if len(text) > limit {
		text = text[:limit-len(ellipsis)] + ellipsis
	}
	return strings.ToValidUTF8(text, "?")
}

// Printable spells out control and direction codes, line breaks among them, so that a terminal only shows the text.
func Printable(text string) string {
	var plain strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			plain.WriteRune(r)
		} else {
			plain.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return plain.String()
}

package record

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

const (
	maxNameLength  = 253
	maxLabelLength = 63
	// maxTypedName leaves room for the longest name in any script. A longer text is refused before it is converted,
	// because the time that IDNA takes grows with the square of a label's length.
	maxTypedName = 16 * maxNameLength
)

var (
	validLabel = regexp.MustCompile(`^[a-z0-9_-]+$`)
	// Chinese and Japanese keyboards type these for a dot.
	otherDots = strings.NewReplacer("\u3002", ".", "\uff0e", ".", "\uff61", ".")
)

// Name returns the canonical form of a domain name as a person typed it. Its error continues a sentence that
// begins with the field's name.
func Name(typed string) (string, error) {
	name := strings.TrimSuffix(otherDots.Replace(strings.TrimSpace(typed)), ".")
	if name == "" || name == "@" {
		return "", errors.New("names nothing; write a full name such as api.example.com")
	}
	if len(name) > maxTypedName {
		return "", errLongName(name)
	}
	labels := strings.Split(name, ".")
	for i, typedLabel := range labels {
		if i == 0 && typedLabel == "*" {
			continue
		}
		var err error
		if labels[i], err = label(typedLabel); err != nil {
			return "", err
		}
	}
	if name = strings.Join(labels, "."); len(name) > maxNameLength {
		return "", errLongName(name)
	}
	return name, nil
}

func errLongName(name string) error {
	return fmt.Errorf("has %d characters; the limit for a name is %d", utf8.RuneCountInString(name), maxNameLength)
}

// label converts on its own, because IDNA refuses a whole name for one _ or * in it.
func label(typed string) (string, error) {
	ascii := strings.ToLower(typed)
	if strings.ContainsFunc(typed, unicode.IsSpace) {
		return "", errors.New("has a space inside; remove it")
	}
	if strings.ContainsFunc(typed, func(r rune) bool { return r >= utf8.RuneSelf }) {
		var err error
		if ascii, err = idna.Lookup.ToASCII(typed); err != nil {
			return "", fmt.Errorf("is not a valid international name: %w", err)
		}
	}
	switch {
	case ascii == "":
		return "", errors.New("has an empty label; remove the extra dot")
	case strings.Contains(ascii, "*"):
		return "", errors.New("has a * in the wrong place; a wildcard is the whole first label, as in *.example.com")
	case len(ascii) > maxLabelLength:
		return "", fmt.Errorf("has a label of %d characters; the limit between dots is %d", len(ascii), maxLabelLength)
	case !validLabel.MatchString(ascii):
		return "", errors.New("has a character that names cannot have; use letters, digits, - and _, with no scheme, port or path")
	}
	return ascii, nil
}

// Fold returns the canonical form of a name that a backend holds.
func Fold(name string) string { return strings.ToLower(strings.TrimSuffix(name, ".")) }

// Within reports whether name is zone or lies below it.
func Within(name, zone string) bool { return name == zone || strings.HasSuffix(name, "."+zone) }

// Parent returns name without its first label, or "" if it has only one.
func Parent(name string) string {
	_, parent, _ := strings.Cut(name, ".")
	return parent
}

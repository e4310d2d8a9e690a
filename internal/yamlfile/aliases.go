package yamlfile

import (
	"bytes"
	"errors"
	"regexp"
	"unicode"
	"unicode/utf8"
)

// CheckAliases is a cheaper Check for text that a program has put together of users' values. It reads only text that
// may have an alias. A fault in such text is an error too, since the parser that follows may read on behind it.
func CheckAliases(text []byte, limits Limits) error {
	if !mayHaveAlias(text) {
		return nil
	}
	if len(bytes.TrimLeftFunc(text, isBlank)) != len(bytes.TrimLeftFunc(text, unicode.IsSpace)) {
		return errors.New("it begins with a no-break space or the like, which only some parsers skip; remove that")
	}
	return checkStream(text, limits)
}

// CheckAliasesForHelm reads the text as Helm does, and so may find other documents than YAML has: Helm ends one at any
// line that begins with three dashes, and trims the first indent of each.
func CheckAliasesForHelm(text []byte, limits Limits) error {
	if !mayHaveAlias(text) {
		return nil
	}
	documents := bytes.Split(append([]byte("\n"), bytes.TrimLeftFunc(text, unicode.IsSpace)...), []byte("\n---"))
	for i, document := range documents {
		documents[i] = bytes.TrimLeftFunc(document, unicode.IsSpace)
	}
	return checkStream(bytes.Join(documents, []byte("\n---\n")), limits)
}

// checkStream is for documents that will each get a parser of their own, which takes its encoding from the first bytes.
func checkStream(text []byte, limits Limits) error {
	if !utf8.Valid(text) || bytes.LastIndex(text, []byte("\ufeff")) > 0 {
		return errors.New("it is not UTF-8 text, or has a byte order mark after its start; save it as UTF-8 without one")
	}
	return Check(text, limits)
}

var anchor, alias = regexp.MustCompile(`&[\w-]+`), regexp.MustCompile(`\*[\w-]+`)

// mayHaveAlias is false for most scripts, which have both signs but no name that follows each.
func mayHaveAlias(text []byte) bool {
	if bytes.IndexByte(text, '&') < 0 || bytes.IndexByte(text, '*') < 0 {
		return false
	}
	anchors := namesIn(text, anchor)
	for name := range namesIn(text, alias) {
		if anchors[name] {
			return true
		}
	}
	return bytes.IndexByte(text, 0) >= 0 // The parser reads UTF-16 too.
}

func namesIn(text []byte, signed *regexp.Regexp) map[string]bool {
	names := map[string]bool{}
	for at := signed.FindIndex(text); at != nil; at = signed.FindIndex(text) {
		names[string(text[at[0]+1:at[1]])], text = true, text[at[1]:]
	}
	return names
}

package yamlfile

import (
	"bytes"
	"regexp"
)

// mayExpand is false only for text that comes to no more than its own length once it is parsed.
func mayExpand(text []byte) bool {
	return mayHaveAlias(text) || bytes.Contains(text, []byte("%TAG")) || bytes.IndexByte(text, 0) >= 0 // The parser reads UTF-16 too.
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
	return false
}

func namesIn(text []byte, signed *regexp.Regexp) map[string]bool {
	names := map[string]bool{}
	for at := signed.FindIndex(text); at != nil; at = signed.FindIndex(text) {
		names[string(text[at[0]+1:at[1]])], text = true, text[at[1]:]
	}
	return names
}

var tagDirective = regexp.MustCompile(`(^|[\n\r\x{85}\x{2028}\x{2029}\x{feff}])%TAG[ \t]`)

// hasTagDirective finds YAML's other way to repeat text: a prefix, which the parser copies into each value with a tag
// before anything can be weighed. Nothing in Kubernetes uses one.
func hasTagDirective(text []byte) bool {
	if bytes.IndexByte(text, 0) >= 0 {
		text = UTF8(text)
	}
	return bytes.Contains(text, []byte("%TAG")) && tagDirective.Match(text)
}

// hasLaterByteOrderMark finds what can make the parser skip characters. The version that Kubernetes uses skips others than ours.
func hasLaterByteOrderMark(text []byte) bool {
	if bytes.IndexByte(text, 0) >= 0 {
		return bytes.Contains(UTF8(text), []byte("\ufeff"))
	}
	return bytes.LastIndex(text, []byte("\ufeff")) > 0
}

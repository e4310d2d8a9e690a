package yamlfile

import (
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// UTF8 follows a byte order mark, and drops it. Windows writes one, PowerShell in UTF-16, and kubectl --from-file keeps it.
func UTF8(file []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), file) // It replaces what it cannot decode.
	return text
}

// Read returns a file as UTF8 does, and stops with a LimitError once the text has more bytes than the limit.
func Read(file io.Reader, limit int) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), int64(limit)+1))
	if len(text) > limit {
		return nil, tooLarge(limit, "")
	}
	return text, err
}

// Package osconfig reads and writes the files and units of an OperatingSystemConfig, and turns them into the shell
// script that provisions a machine.
package osconfig

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/coreos/go-systemd/v22/unit"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
)

// Decode returns the bytes of a file's inline content.
func Decode(inline *extensionsv1alpha1.FileContentInline) ([]byte, error) {
	if inline == nil {
		return nil, errors.New("the file has no inline content")
	}
	switch extensionsv1alpha1.FileCodecID(inline.Encoding) {
	case extensionsv1alpha1.PlainFileCodecID:
		return []byte(inline.Data), nil
	case extensionsv1alpha1.B64FileCodecID:
		data, err := base64.StdEncoding.DecodeString(inline.Data)
		if err != nil {
			return nil, fmt.Errorf("the encoding is b64, but the data has %w; encode it, or leave the encoding empty", err)
		}
		return data, nil
	}
	return nil, unknownEncoding(inline.Encoding)
}

// Encode returns inline content. The encoding is "b64", or empty for plain text.
func Encode(data []byte, encoding string) (*extensionsv1alpha1.FileContentInline, error) {
	switch extensionsv1alpha1.FileCodecID(encoding) {
	case extensionsv1alpha1.PlainFileCodecID:
		if !utf8.Valid(data) {
			return nil, errors.New("the data is not UTF-8, so the API would alter it; use the encoding b64")
		}
		return &extensionsv1alpha1.FileContentInline{Data: string(data)}, nil
	case extensionsv1alpha1.B64FileCodecID:
		return &extensionsv1alpha1.FileContentInline{Encoding: encoding, Data: base64.StdEncoding.EncodeToString(data)}, nil
	}
	return nil, unknownEncoding(encoding)
}

func unknownEncoding(encoding string) error {
	return fmt.Errorf("the encoding %q is unknown; use b64, or leave it empty for plain text", encoding)
}

// DecodeUnit returns the options of a systemd unit or drop-in, in order and without its comments.
func DecodeUnit(content string) ([]*unit.UnitOption, error) {
	// The parser would end a continued line at its carriage return.
	options, err := unit.DeserializeOptions(strings.NewReader(strings.ReplaceAll(content, "\r\n", "\n")))
	if err != nil {
		return nil, fmt.Errorf("the content is not a systemd unit: %w", err)
	}
	return options, nil
}

// unescaped leaves the line breaks that end a value, and the backslashes that would continue one.
var unescaped = strings.NewReplacer(`\\`, " ", "\\\n", " ")

// EncodeUnit is the reverse of [DecodeUnit]. It refuses an option that would be read as several, or swallow the next.
func EncodeUnit(options []*unit.UnitOption) (string, error) {
	for _, option := range options {
		value := unescaped.Replace(option.Value)
		if strings.ContainsAny(option.Section+option.Name+value, "\r\n\x00") || strings.HasSuffix(value, `\`) {
			return "", fmt.Errorf("the option %q of section %q has a line break, or ends in a backslash; remove that, or escape it with a backslash",
				option.Name, option.Section)
		}
	}
	content, err := io.ReadAll(unit.Serialize(options))
	return string(content), err
}

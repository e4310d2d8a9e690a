package backups

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"filippo.io/age"
	"filippo.io/age/armor"

	"github.com/trellis-kit/trellis/pkg/migration"
)

const (
	gzipStart  = "\x1f\x8b"
	ageStart   = "age-encryption.org/"
	armorStart = armor.Header
	// maxLayers leaves room beyond gzip, age and armor. A gzip file can hold itself.
	maxLayers = 6
)

// decode reads a backup through any layers of gzip and age.
func decode(r io.Reader, name string, identities []age.Identity) (*migration.Backup, error) {
	content, err := readLayer(r, func(err error) error { return fmt.Errorf("cannot be read: %w", withoutPath(err)) })
	for layers := 0; err == nil; layers++ {
		open := openerOf(content, identities)
		switch {
		case open == nil && layers == 0:
			return migration.ReadBackup(bytes.NewReader(content), name)
		case open == nil:
			return migration.ReadBackup(bytes.NewReader(content), "what "+name+" holds")
		case layers == maxLayers:
			return nil, fmt.Errorf("%s is compressed or encrypted more than %d times over; check that it is the right file", name, maxLayers)
		}
		content, err = open(content)
	}
	return nil, fmt.Errorf("%s %w", name, err)
}

// readLayer's errors, like those of the openers, continue a sentence that begins with the file's name.
func readLayer(r io.Reader, explain func(error) error) ([]byte, error) {
	limit := migration.MaxBackupSize() * 3 / 2 // Armor adds a little over a third.
	content, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	switch {
	case err != nil:
		return nil, explain(err)
	case len(content) > limit:
		return nil, fmt.Errorf("is larger than the %d MiB that a backup can have, unpacked; check that it is the right file", migration.MaxBackupSize()>>20)
	}
	return content, nil
}

func openerOf(content []byte, identities []age.Identity) func([]byte) ([]byte, error) {
	start, _ := io.ReadAll(asUTF8(bytes.NewReader(content[:min(len(content), 4096)])))
	switch {
	case bytes.HasPrefix(content, []byte(gzipStart)):
		return gunzip
	case bytes.HasPrefix(content, []byte(ageStart)) && !bytes.HasPrefix(content, []byte(ageStart+"v1\r")):
		return func(content []byte) ([]byte, error) { return decrypt(content, identities) }
	case bytes.HasPrefix(start, []byte(ageStart)):
		return func([]byte) ([]byte, error) {
			return nil, errors.New("is an age file that was converted as if it were text, as Git's autocrlf and PowerShell's > do; use a copy that was kept as binary")
		}
	}
	for _, line := range keyLines(string(start)) {
		if line == armorStart {
			return dearmor
		}
		break
	}
	return nil
}

func gunzip(content []byte) ([]byte, error) {
	r, err := gzip.NewReader(bytes.NewReader(content))
	if err != nil {
		return nil, broken("a gzip")(err)
	}
	return readLayer(r, broken("a gzip"))
}

// dearmor forgives what mail, editors and password managers do to text.
func dearmor(content []byte) ([]byte, error) {
	text, _ := io.ReadAll(asUTF8(bytes.NewReader(content)))
	var clean bytes.Buffer
	for _, line := range keyLines(string(text)) {
		clean.WriteString(line)
		clean.WriteByte('\n')
	}
	return readLayer(armor.NewReader(&clean), broken("an armored age"))
}

func decrypt(content []byte, identities []age.Identity) ([]byte, error) {
	var keys keyTypes
	r, err := age.Decrypt(bytes.NewReader(content), append([]age.Identity{&keys}, identities...)...)
	_, locked := errors.AsType[*age.NoIdentityMatchError](err)
	switch {
	case err == nil:
		return readLayer(r, broken("an age"))
	case !locked:
		return nil, broken("an age")(err)
	case slices.Contains(keys, "scrypt"):
		return nil, errors.New(`is encrypted with age and a passphrase, which age asks for: run "age -d FILE | trellis restore -"`)
	case len(identities) == 0:
		return nil, fmt.Errorf("is encrypted with age; give the private key with --identity FILE (%s)", keys)
	}
	return nil, fmt.Errorf("is encrypted with age, and no key of --identity opens it; give the private key of one of its recipients (%s)", keys)
}

// broken leaves out the library's error, which may quote the file.
func broken(kind string) func(error) error {
	return func(err error) error {
		if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
			return fmt.Errorf("is %s file that is cut short; use another copy", kind)
		}
		return fmt.Errorf("is %s file that is cut short or damaged; use another copy", kind)
	}
}

// keyTypes is an identity that opens nothing, and notes the types of key that would.
type keyTypes []string

func (k *keyTypes) Unwrap(stanzas []*age.Stanza) ([]byte, error) {
	for _, stanza := range stanzas {
		if len(*k) < 8 && len(stanza.Type) < 32 && !slices.Contains(*k, stanza.Type) {
			*k = append(*k, stanza.Type)
		}
	}
	return nil, age.ErrIncorrectIdentity
}

func (k keyTypes) String() string { return "type of key: " + strings.Join(k, ", ") }

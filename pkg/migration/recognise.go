package migration

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// wrappings are what a whole backup is often kept in, each known by how it begins.
var wrappings = []struct{ start, what, cure string }{
	{"\x1f\x8b", "compressed with gzip", "gzip -dc"},
	{"\x28\xb5\x2f\xfd", "compressed with zstd", "zstd -dc"},
	{"\x50\x2a\x4d\x18", "compressed with zstd", "zstd -dc"},
	{"\xfd7zXZ\x00", "compressed with xz", "xz -dc"},
	{"BZh", "compressed with bzip2", "bzip2 -dc"},
	{"\x04\x22\x4d\x18", "compressed with lz4", "lz4 -dc"},
	{"PK\x03\x04", "a zip archive", "unzip"},
	{"7z\xbc\xaf\x27\x1c", "a 7-Zip archive", "7z x"},
	{"age-encryption.org/", "encrypted with age", "age -d"},
	{"-----BEGIN AGE ENCRYPTED FILE", "encrypted with age", "age -d"},
	{"-----BEGIN PGP ", "an OpenPGP message", "gpg -d"},
	{"\x84", "encrypted with OpenPGP", "gpg -d"},
	{"\x85", "encrypted with OpenPGP", "gpg -d"},
	{"\x8c", "encrypted with OpenPGP", "gpg -d"},
	{"\xc1", "encrypted with OpenPGP", "gpg -d"},
	{"\xc3\x2e", "encrypted with OpenPGP", "gpg -d"},
	{"Salted__", "encrypted with OpenSSL", "openssl enc -d"},
	{"U2FsdGVkX1", "encrypted with OpenSSL", "openssl enc -d -a"},
	{"$ANSIBLE_VAULT;", "encrypted with Ansible Vault", "ansible-vault view"},
	{"\x00GITCRYPT", "encrypted with git-crypt", "git-crypt unlock"},
	{"version https://git-lfs.", "a Git LFS pointer", "git lfs pull"},
	{"IyBBIFRyZWxsaXMg", "a backup in base64", "base64 -d"},
	{"YWdlLWVuY3J5cHRp", "an age file in base64", "base64 -d"},
	{"H4sI", "a gzip file in base64", "base64 -d"},
	{"#\x00\x00\x00", "in UTF-32", "iconv -f UTF-32LE -t UTF-8"},
	{"\xff\xfe\x00\x00", "in UTF-32", "iconv -f UTF-32 -t UTF-8"},
	{"\x00\x00\xfe\xff", "in UTF-32", "iconv -f UTF-32 -t UTF-8"},
	{"#\x00 \x00", "in UTF-16 without a BOM", "iconv -f UTF-16LE -t UTF-8"},
	{"\x00#\x00 ", "in UTF-16 without a BOM", "iconv -f UTF-16BE -t UTF-8"},
}

// checkWrapping names a file that another program has to open first.
func checkWrapping(text []byte) error {
	const advice = `is %s; get the backup out with "%s" first`
	for _, w := range wrappings {
		if bytes.HasPrefix(text, []byte(w.start)) {
			return fmt.Errorf(advice, w.what, w.cure)
		}
	}
	if len(text) > 512 && (string(text[257:263]) == "ustar\x00" || string(text[257:265]) == "ustar  \x00") {
		return fmt.Errorf(advice, "a tar archive", "tar -xf")
	}
	return nil
}

// outline is what can be told of a text without parsing it, which takes 30 to 100 times its size in memory.
type outline struct {
	// body begins with the first document that has content, at the line where it was.
	body      []byte
	documents int
	// The fields at the top that tell a backup from other files, as they are written.
	Format, Version, Checksum, Kind, Sops json.RawMessage
}

func outlineOf(text []byte) (o outline) {
	fields := map[string]*json.RawMessage{"format": &o.Format, "version": &o.Version, "checksum": &o.Checksum, "kind": &o.Kind, "sops": &o.Sops}
	between, indent := true, 0
	for rest := text; len(rest) > 0; {
		here := rest
		var line []byte
		line, rest, _ = bytes.Cut(rest, []byte("\n"))
		if isMarker(line) {
			between, line, here = true, line[3:], here[3:]
		}
		content := bytes.TrimSpace(line)
		if len(content) == 0 || content[0] == '#' || between && content[0] == '%' {
			continue
		}
		depth := len(line) - len(bytes.TrimLeft(line, " "))
		if between {
			between, indent = false, depth
			if o.documents++; o.documents == 1 {
				skipped := bytes.Count(text[:len(text)-len(here)], []byte("\n"))
				o.body = append(bytes.Repeat([]byte("\n"), skipped), here...)
			}
		}
		key, value, _ := bytes.Cut(content, []byte(":"))
		if field := fields[string(bytes.Trim(key, `"' `))]; field != nil && depth == indent {
			if field == &o.Format && *field != nil { // One file was appended to another.
				o.documents++
			}
			*field = append([]byte(" "), value...)
		}
	}
	o.readFlow()
	return o
}

func isMarker(line []byte) bool {
	return (bytes.HasPrefix(line, []byte("---")) || bytes.HasPrefix(line, []byte("..."))) && (len(line) == 3 || line[3] <= ' ')
}

// readFlow finds the fields of a document in JSON, or in YAML's style that resembles it.
func (o *outline) readFlow() {
	body := bytes.TrimSpace(o.body)
	switch {
	case !bytes.HasPrefix(body, []byte("{")):
	case json.Valid(body):
		_ = json.Unmarshal(body, o) // Any value fits a raw message.
	case bytes.Contains(body, []byte(formatName)):
		if o.Format = []byte(formatName); bytes.Contains(body, []byte("checksum")) {
			o.Checksum = o.Format
		}
	}
}

var (
	kindPattern    = regexp.MustCompile(`^\s*["']?([A-Z]\w{0,62})\b`)
	versionPattern = regexp.MustCompile(`^\s*([2-9]|[1-9]\d{1,8})\b`)
)

// check refuses all that cannot be a whole backup that this program reads.
func (o outline) check(text []byte) error {
	ours := bytes.Contains(o.Format, []byte("trellis.dev")) && bytes.Contains(o.Format, []byte("/backup"))
	kind, later := kindPattern.FindSubmatch(o.Kind), versionPattern.FindSubmatch(o.Version)
	switch {
	case o.Sops != nil:
		return errors.New(`is encrypted with sops; get the backup out with "sops -d" first`)
	case !ours && kind != nil:
		return foreign(fmt.Sprintf(`but a Kubernetes manifest, of the kind %s; "kubectl apply" takes that, and "trellis backup" writes a backup`, kind[1]))
	case !ours && bytes.Contains(o.body[:min(len(o.body), 256)], []byte("AGE-SECRET-KEY-")):
		return foreign("but an age identity, which opens one; give it with --identity")
	case !ours && o.documents == 0 && strings.HasPrefix(string(text), preamble[:min(len(text), len("# A Trellis backup"))]):
		return errors.New("is cut short: it ends before its content begins; use another copy")
	case !ours:
		return foreign(`or has lost its beginning; "trellis backup" writes one`)
	case o.documents > 1:
		return errSeveral
	case later != nil:
		return newer(string(later[1]))
	case o.Checksum == nil:
		return errCutShort
	}
	return nil
}

var (
	errCutShort = errors.New("is cut short: the checksum at its end is missing; use another copy")
	errSeveral  = errors.New("is several YAML documents, and a backup is one; put each backup into a file of its own")
)

func foreign(rest string) error { return fmt.Errorf("is not a Trellis backup, %s", rest) }

func newer(version string) error {
	return fmt.Errorf("is newer than this program: it has version %s, and this reads up to %d; use a later Trellis", version, formatVersion)
}

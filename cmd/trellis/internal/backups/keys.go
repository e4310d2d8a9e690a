package backups

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"regexp"
	"strings"

	"filippo.io/age"
	"filippo.io/age/agessh"
	"golang.org/x/crypto/ssh"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxKeyFileSize = 1 << 20

// readKeyFile returns UTF-8, however the file was saved.
func readKeyFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", withoutPath(err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(asUTF8(file), maxKeyFileSize+1))
	if len(text) > maxKeyFileSize {
		return "", errors.New("it is larger than the 1 MiB that a file of keys can have")
	}
	return string(text), withoutPath(err)
}

func asUTF8(r io.Reader) io.Reader { return transform.NewReader(r, unicode.BOMOverride(transform.Nop)) }

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// keyLines yields the lines that are neither empty nor comments, with their numbers.
func keyLines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		number := 0
		for line := range strings.Lines(lineEnds.Replace(text)) {
			number++
			if line = strings.TrimSpace(line); line != "" && line[0] != '#' && !yield(number, line) {
				return
			}
		}
	}
}

func isPrivateKey(text string) bool {
	text = strings.ToUpper(text)
	return strings.Contains(text, "AGE-SECRET-KEY-") || strings.Contains(text, "AGE-PLUGIN-") || strings.Contains(text, "PRIVATE KEY-----")
}

func isPublicKey(line string) bool {
	_, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
	return err == nil || strings.HasPrefix(strings.ToLower(line), "age1") || strings.HasPrefix(line, "ssh-")
}

// readIdentities reads what --identity names. No error quotes a key.
func readIdentities(paths []string) (all []age.Identity, err error) {
	for _, path := range paths {
		if isPrivateKey(path) {
			return nil, errors.New("--identity takes the name of a file, not the key itself; save the key to one")
		}
		text, err := readKeyFile(path)
		if err != nil {
			return nil, fmt.Errorf("--identity %s: %w; name a file that age-keygen or ssh-keygen has written", path, err)
		}
		identities, err := parseIdentities(text)
		if err != nil {
			return nil, fmt.Errorf("--identity %s: %w", path, err)
		}
		all = append(all, identities...)
	}
	return all, nil
}

func parseIdentities(text string) (all []age.Identity, err error) {
	switch start := strings.TrimSpace(text); {
	case strings.HasPrefix(start, ageStart), strings.HasPrefix(start, armorStart):
		return nil, errors.New("it is itself encrypted with age; if it is a key with a passphrase, give it as --identity <(age -d FILE)")
	case strings.Contains(start, "PRIVATE KEY-----"):
		return parseSSHIdentity(start)
	}
	for number, line := range keyLines(text) {
		identities, err := age.ParseIdentities(strings.NewReader(strings.ToUpper(line)))
		switch {
		case isPublicKey(line):
			return nil, fmt.Errorf("line %d is a public key, which only encrypts; give the file with the private one", number)
		case strings.HasPrefix(line, "AGE-PLUGIN-"):
			return nil, fmt.Errorf(`line %d needs a plugin of age; run "age -d -i KEY FILE | trellis restore -"`, number)
		case err != nil:
			return nil, fmt.Errorf("line %d is not a whole age identity, which begins with AGE-SECRET-KEY-; give the file that age-keygen wrote", number)
		}
		all = append(all, identities...)
	}
	if len(all) == 0 {
		return nil, errors.New("it holds no key; give the file that age-keygen wrote")
	}
	return all, nil
}

func parseSSHIdentity(text string) ([]age.Identity, error) {
	var clean bytes.Buffer
	for line := range strings.Lines(lineEnds.Replace(text)) {
		clean.WriteString(strings.TrimSpace(line) + "\n")
	}
	identity, err := agessh.ParseIdentity(clean.Bytes())
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		return nil, errors.New(`this SSH key has a passphrase, which age asks for: run "age -d -i KEY FILE | trellis restore -"`)
	} else if err != nil {
		return nil, fmt.Errorf("%w; of SSH keys, Ed25519 and RSA work", err)
	}
	return []age.Identity{identity}, nil
}

// readRecipients reads what --encrypt-to gives: public keys, and files of them.
func readRecipients(values []string) (all []age.Recipient, err error) {
	for _, value := range values {
		recipients, err := recipientsOf(value)
		if err != nil {
			return nil, err
		}
		all = append(all, recipients...)
	}
	if len(all) > 0 {
		if _, err := age.Encrypt(io.Discard, all...); err != nil {
			return nil, fmt.Errorf("the keys of --encrypt-to cannot be used together: %w", err)
		}
	}
	return all, nil
}

func recipientsOf(value string) ([]age.Recipient, error) {
	recipients, err := parseRecipients(strings.TrimPrefix(value, "\ufeff"))
	if err == nil {
		return recipients, nil
	}
	text, fileErr := readKeyFile(value)
	switch key := strings.TrimSpace(value); {
	case fileErr != nil && (key == "" || isPublicKey(key) || isPrivateKey(key) || strings.Contains(key, "\n")):
		return nil, fmt.Errorf("--encrypt-to: %w", err)
	case fileErr != nil:
		return nil, fmt.Errorf("--encrypt-to %s: %w; give a public key (age1… or ssh-…), or a file of them", value, fileErr)
	}
	if recipients, err = parseRecipients(text); err != nil {
		return nil, fmt.Errorf("--encrypt-to %s: %w", value, err)
	}
	return recipients, nil
}

func parseRecipients(text string) (all []age.Recipient, err error) {
	if isPrivateKey(text) {
		return nil, errors.New(`that is a private key; give its public one, which "age-keygen -y FILE" or "ssh-keygen -y -f FILE" prints`)
	}
	for number, line := range keyLines(text) {
		recipients, err := parseRecipient(line)
		if err != nil {
			return nil, fmt.Errorf("line %d %w", number, err)
		}
		all = append(all, recipients...)
	}
	if len(all) == 0 {
		return nil, errors.New("it holds no key; give a public one (age1… or ssh-…)")
	}
	return all, nil
}

func parseRecipient(line string) ([]age.Recipient, error) {
	if key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line)); err == nil {
		recipient, err := agessh.ParseRecipient(string(ssh.MarshalAuthorizedKey(key)))
		if err != nil {
			return nil, fmt.Errorf("is an SSH key of the type %s that age cannot use; Ed25519 works, and RSA of 2048 bits or more", key.Type())
		}
		return []age.Recipient{recipient}, nil
	}
	recipients, err := age.ParseRecipients(strings.NewReader(strings.ToLower(line)))
	switch {
	case err == nil:
		return recipients, nil
	case strings.ContainsAny(line, ", ") && strings.Count(line, "age1") > 1:
		return nil, errors.New("holds several keys; repeat the flag, or put each on a line of a file")
	case pluginPattern.MatchString(line):
		return nil, errors.New(`needs a plugin of age; run "trellis backup NAMESPACE -o - | age -r KEY"`)
	}
	return nil, errors.New("is not a whole public key of age or SSH; copy it again")
}

// pluginPattern relies on the data of a key never holding a 1.
var pluginPattern = regexp.MustCompile(`^age1[a-z][a-z0-9-]{2,15}1[02-9ac-hj-np-z]{20,}$`)

func withoutPath(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}

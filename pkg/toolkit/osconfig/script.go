package osconfig

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/trellis-kit/trellis/pkg/actuator"
)

const (
	unitDir = "/etc/systemd/system/"
	// applied exists on a machine whose script has run to its end.
	applied = "/var/lib/osc/provision-osc-applied"
)

// FilesScript returns shell commands that write the files, with their folders and modes. Content that is in a Secret
// of the namespace is read with [actuator.Secret]. A file with transmitUnencoded stays legible in the script, so that
// placeholders in it can be replaced, and gains a final newline.
func FilesScript(ctx context.Context, namespace string, files []extensionsv1alpha1.File) (string, error) {
	var s script
	for _, file := range files {
		data, err := contentOf(ctx, namespace, file.Content)
		if err == nil {
			err = s.file(file, data)
		}
		if err != nil {
			return "", fmt.Errorf("file %q: %w", file.Path, err)
		}
	}
	return s.String(), nil
}

// UnitsScript returns shell commands that write the units and their drop-ins. It neither enables nor starts them.
func UnitsScript(units []extensionsv1alpha1.Unit) (string, error) {
	var s script
	for _, unit := range units {
		if !isFileName(unit.Name) {
			return "", fmt.Errorf("unit %q: give it a name such as kubelet.service, without a folder", unit.Name)
		}
		if unit.Content != nil {
			s.encoded(unitDir+unit.Name, []byte(*unit.Content))
		}
		dropIns := unitDir + unit.Name + ".d"
		if len(unit.DropIns) > 0 {
			s.line("mkdir -p %s", quote(dropIns))
		}
		for _, dropIn := range unit.DropIns {
			if !isFileName(dropIn.Name) {
				return "", fmt.Errorf("unit %q: drop-in %q: give it a name such as 10-limits.conf, without a folder", unit.Name, dropIn.Name)
			}
			s.encoded(dropIns+"/"+dropIn.Name, []byte(dropIn.Content))
		}
	}
	return s.String(), nil
}

// Once returns a script that does nothing on a machine where it has run to its end before. The leading comment lines,
// with the #! among them, stay on top.
func Once(script string) string {
	var head strings.Builder
	for strings.HasPrefix(script, "#") {
		var line string
		line, script, _ = strings.Cut(script, "\n")
		head.WriteString(line + "\n")
	}
	return fmt.Sprintf(`%[1]sif [ -f "%[3]s" ]; then
  echo "Provision OSC already applied, exiting..."
  exit 0
fi

%[2]s

mkdir -p %[4]s
touch %[3]s
`, head.String(), script, applied, path.Dir(applied))
}

func contentOf(ctx context.Context, namespace string, content extensionsv1alpha1.FileContent) ([]byte, error) {
	if content.Inline != nil {
		return Decode(content.Inline)
	}
	ref := content.SecretRef
	if ref == nil {
		return nil, errors.New("set content.inline or content.secretRef; a script cannot take a file from an image")
	}
	secret, err := actuator.Secret(ctx, corev1.SecretReference{Namespace: namespace, Name: ref.Name})
	if err != nil {
		return nil, err
	}
	data, found := secret.Data[ref.DataKey]
	if !found {
		return nil, fmt.Errorf("the Secret %s has no key %q; add it, or correct content.secretRef.dataKey", secret.Name, ref.DataKey)
	}
	return data, nil
}

func isFileName(name string) bool {
	return name != "" && name != "." && name != ".." && !strings.ContainsAny(name, "/\x00")
}

// script is shell text. Its layout is that of Gardener's library, so that a port leaves the user data as it is.
type script struct{ strings.Builder }

func (s *script) line(format string, args ...any) { fmt.Fprintf(s, "\n"+format, args...) }

func (s *script) file(file extensionsv1alpha1.File, data []byte) error {
	if _, name := path.Split(file.Path); !isFileName(name) || strings.Contains(file.Path, "\x00") {
		return errors.New("the path must name a file, as /etc/motd does")
	}
	s.line("mkdir -p %s", quote(path.Dir(file.Path)))
	if !ptr.Deref(file.Content.TransmitUnencoded, false) {
		s.encoded(file.Path, data)
	} else if err := s.legible(file.Path, string(data)); err != nil {
		return err
	}
	if mode := file.Permissions; mode != nil {
		if *mode < 0 || *mode > 0o7777 {
			return fmt.Errorf("the permissions %d are no file mode; write 0644 as 420", *mode)
		}
		s.line(`chmod "%04o" %s`, *mode, quote(file.Path))
	}
	return nil
}

// encoded writes a file from base64. The data cannot end the here-document early: the length of base64 is a multiple of
// four, so it is never the word EOF.
func (s *script) encoded(name string, data []byte) {
	s.line("\ncat << EOF | base64 -d > %s\n%s\nEOF", quote(name), base64.StdEncoding.EncodeToString(data))
}

// legible writes a file from plain text, in a here-document that the text can neither end early nor have expanded.
func (s *script) legible(name, text string) error {
	// Shells drop NUL, and use 0x01 and 0x7f internally as escape marks.
	if strings.ContainsAny(text, "\x00\x01\x7f") {
		return errors.New("the content has control characters, which a shell would alter; turn transmitUnencoded off")
	}
	end, lines := "EOF", strings.Split(text, "\n")
	if slices.Contains(lines, end) {
		end = fmt.Sprintf("EOF_%x", sha256.Sum256([]byte(text)))
	}
	start := end
	if strings.ContainsAny(text, "$`\\") {
		start = "'" + end + "'"
	}
	s.line("\ncat << %s > %s\n%s\n%s", start, quote(name), text, end)
	return nil
}

// special matches what a shell interprets between double quotes. A lone backslash, as in a\x2db.mount, is not among it.
var special = regexp.MustCompile("[\"$`]|\\\\([\\\\\n]|$)")

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`, "`", "\\`")

// quote makes a path one word that is neither expanded nor taken for an option.
func quote(name string) string {
	if strings.HasPrefix(name, "-") {
		name = "./" + name
	}
	if special.MatchString(name) {
		name = escaper.Replace(name)
	}
	return `"` + name + `"`
}

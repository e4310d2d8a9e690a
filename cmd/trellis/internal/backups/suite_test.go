package backups_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/backups"
	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/pkg/migration"
)

func TestBackups(t *testing.T) { specs.Run(t, "Backups") }

const (
	team     = "shoot--team--one"
	clusterA = "5b0c7f0e-6f0a-4c53-9d57-0d6f3c1a2b01"
	clusterB = "bbbbbbbb-6f0a-4c53-9d57-0d6f3c1a2b01"
)

var released = time.Date(2026, 12, 25, 10, 45, 0, 0, time.UTC)

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

// fixture is a backup that the release wrote.
func fixture() string {
	return string(must(os.ReadFile(testenv.Root("pkg/migration/testdata/backup-v1.yaml"))))
}

// variant is the fixture for another namespace, cluster or time.
func variant(namespace, cluster string, taken time.Time) string {
	return resealed(strings.NewReplacer(team, namespace, clusterA, cluster, released.Format(time.RFC3339), taken.UTC().Format(time.RFC3339)).Replace(fixture()))
}

// resealed puts in the checksum that the refusal names.
func resealed(text string) string {
	if _, err := migration.ReadBackup(strings.NewReader(text), ""); err != nil {
		sum := regexp.MustCompile(`sha256:\w+`)
		text = sum.ReplaceAllString(text, sum.FindString(err.Error()))
	}
	return text
}

func textOf(b *migration.Backup) string {
	var text strings.Builder
	must(b.WriteTo(&text))
	return text.String()
}

func save(dir, name, content string) string {
	path := filepath.Join(dir, name)
	Expect(os.MkdirAll(filepath.Dir(path), 0o700)).To(Succeed())
	Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
	return path
}

func saved(content string) string { return save(GinkgoT().TempDir(), "file", content) }

func contentOf(path string) string { return string(must(os.ReadFile(path))) }

// pipe runs a real program.
func pipe(input, program string, args ...string) string {
	GinkgoHelper()
	hint := map[string]string{"age": "age", "age-keygen": "age", "ssh-keygen": "openssh-client"}
	cmd := exec.Command(testenv.RequireProgram(program, "apt-get install "+hint[program]), args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), GinkgoWriter
	return string(must(cmd.Output()))
}

// key is a pair as its own program makes it. The private half is a file.
type key struct{ private, public string }

func newKey(kind string) key {
	path := filepath.Join(GinkgoT().TempDir(), "key")
	if kind == "age" {
		pipe("", "age-keygen", "-o", path)
		return key{path, strings.TrimSpace(pipe("", "age-keygen", "-y", path))}
	}
	pipe("", "ssh-keygen", "-q", "-t", kind, "-N", "", "-C", "ops@example.test", "-f", path)
	return key{path, strings.TrimSpace(contentOf(path + ".pub"))}
}

func gzipped(text string) string {
	var file bytes.Buffer
	w := must(gzip.NewWriterLevel(&file, gzip.BestSpeed))
	must(w.Write([]byte(text)))
	Expect(w.Close()).To(Succeed())
	return file.String()
}

// fromWindows is text as PowerShell redirects it.
func fromWindows(text string) string {
	return must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", " \r\n")))
}

func readOne(ctx context.Context, location string, identities ...string) (*migration.Backup, error) {
	found, _, err := (&backups.Reader{Identities: identities}).Read(ctx, location)
	if err != nil {
		return nil, err
	}
	Expect(found).To(HaveLen(1))
	return found[0].Backup, found[0].Err
}

package migration_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"unicode/utf16"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/pkg/migration"
)

// fixtureV1 must never change: it stands for the backups that users hold, which every later release must restore.
const fixtureV1 = "testdata/backup-v1.yaml"

func fixture() string {
	GinkgoHelper()
	text, err := os.ReadFile(fixtureV1)
	Expect(err).NotTo(HaveOccurred())
	return string(text)
}

func parse(text string) (*migration.Backup, error) {
	return migration.ReadBackup(strings.NewReader(text), "team.yaml")
}

func mustParse(text string) *migration.Backup {
	GinkgoHelper()
	backup, err := parse(text)
	Expect(err).NotTo(HaveOccurred())
	return backup
}

func textOf(backup *migration.Backup) string {
	GinkgoHelper()
	var text bytes.Buffer
	Expect(backup.WriteTo(&text)).To(BeNumerically(">", 0))
	return text.String()
}

func replacing(old, replacement string) func(string) string {
	return func(text string) string { return strings.ReplaceAll(text, old, replacement) }
}

// resealed does what the error for a changed file says.
func resealed(edit func(string) string) func(string) string {
	sum := regexp.MustCompile(`sha256:\w+`)
	return func(text string) string {
		_, err := parse(edit(text))
		Expect(err).To(MatchError(ContainSubstring("set the checksum to")))
		return sum.ReplaceAllString(edit(text), sum.FindString(err.Error()))
	}
}

func inUTF16(text string) string {
	encoded, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+text)))
	return string(encoded)
}

func packed(pack func(io.Writer) (io.Writer, io.Closer)) func(string) string {
	return func(text string) string {
		var file strings.Builder
		content, archive := pack(&file)
		Expect(io.WriteString(content, text)).To(Equal(len(text)))
		Expect(archive.Close()).To(Succeed())
		return file.String()
	}
}

var _ = Describe("A backup file", func() {
	It("is written as the version 1 fixture is", func() {
		Expect(textOf(mustParse(fixture()))).To(Equal(fixture()))
	})

	DescribeTable("reads the same after an editor",
		func(edit func(string) string) {
			Expect(edit(fixture())).NotTo(Equal(fixture()))
			Expect(textOf(mustParse(edit(fixture())))).To(Equal(fixture()))
		},
		Entry("CRLF", replacing("\n", "\r\n")),
		Entry("a BOM", func(text string) string { return "\ufeff" + text }),
		Entry("UTF-16, as PowerShell redirects", inUTF16),
		Entry("comment lines", replacing("\nobjects:\n", "\n\n# checked\nobjects: # all of them\n")),
		Entry("document markers", func(text string) string { return "---\n" + text + "---\n# the end\n" }),
		Entry("a document of comments before it", func(text string) string { return "---\n# Source: vault\n---\n" + text }),
		Entry("empty documents around it", func(text string) string { return "%YAML 1.1\n--- # one\n...\n---\n\n---\n" + text + "...\n---\n" }),
		Entry("a document of comments, in UTF-16 with CRLF", func(text string) string {
			return inUTF16(strings.ReplaceAll("---\n# old\n---\n"+text, "\n", "\r\n"))
		}),
		Entry("CR", replacing("\n", "\r")),
		Entry("all of it indented", replacing("\n", "\n  ")),
		Entry("turned into JSON", func(text string) string {
			converted, _ := yaml.YAMLToJSON([]byte(text))
			return strings.ReplaceAll(string(converted), "/", `\/`)
		}),
		Entry("no last line end", strings.TrimSpace),
		Entry("other quotes", replacing(`"1.10"`, `'1.10'`)),
		Entry("a bare time", replacing(`"2026-12-25T10:45:00Z"`, `2026-12-25T10:45:00Z`)),
	)

	DescribeTable("is refused by name",
		func(edit func(string) string, message string) {
			_, err := parse(edit(fixture()))
			Expect(err).To(MatchError(MatchRegexp("^team.yaml " + message)))
			Expect(err).NotTo(MatchError(ContainSubstring("Zmlyc3Q")))
		},
		Entry("empty", func(string) string { return "" }, "is empty"),
		Entry("a manifest", func(string) string { return "apiVersion: v1\nkind: Secret\n" }, "is not a Trellis backup"),
		Entry("manifests", func(string) string { return "# app\n---\nkind: Namespace\n---\nkind: Secret\n" }, "is not a Trellis backup, but a Kubernetes manifest"),
		Entry("a manifest that holds a backup", func(text string) string {
			return "kind: ConfigMap\ndata:\n  backup: |\n    " + strings.ReplaceAll(text, "\n", "\n    ")
		}, "is not a Trellis backup, but a Kubernetes manifest, of the kind ConfigMap"),
		Entry("a list in JSON", func(string) string { return `{"items":[{"kind":"Pod"}],"kind":"List"}` }, "is not .* of the kind List"),
		Entry("a key", func(string) string { return "# created: today\nAGE-SECRET-KEY-1Zmlyc3Q\n" }, "is not .* an age identity"),
		Entry("sops", func(text string) string { return text + "sops:\n  version: 3.9.0\n" }, `is encrypted with sops; .*"sops -d"`),
		Entry("sops, as binary", func(string) string { return `{"data": "ENC[AES256_GCM,data:eA==]", "sops": {}}` }, "is encrypted with sops"),
		Entry("zip", packed(func(w io.Writer) (io.Writer, io.Closer) {
			archive := zip.NewWriter(w)
			file, _ := archive.Create("team.yaml")
			return file, archive
		}), `is a zip archive; .*"unzip"`),
		Entry("tar", packed(func(w io.Writer) (io.Writer, io.Closer) {
			archive := tar.NewWriter(w)
			_ = archive.WriteHeader(&tar.Header{Name: "team.yaml", Size: int64(len(fixture()))})
			return archive, archive
		}), "is a tar archive"),
		Entry("base64", func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }, "is a backup in base64"),
		Entry("zstd", func(text string) string { return "\x28\xb5\x2f\xfd" + text }, "is compressed with zstd"),
		Entry("UTF-16 without a BOM", func(text string) string { return inUTF16(text)[2:] }, "is in UTF-16 without a BOM"),
		Entry("only its first line", func(text string) string { return text[:40] }, "is cut short"),
		Entry("plain text", func(string) string { return "hello" }, "is not a Trellis backup"),
		Entry("without its last line", replacing("checksum:", "#"), "is cut short"),
		Entry("a changed value", replacing("9007199254740993", "9007199254740992"), "is damaged.*does not match its checksum"),
		Entry("a zeroed block", replacing("kind: Widget", "\x00\x00\x00\x00"), "is damaged"),
		Entry("a Markdown fence", func(text string) string { return "```\n" + text + "```" }, "is damaged.*Markdown fence"),
		Entry("a lost indent", replacing("    token:", "token:"), "is damaged"),
		Entry("a value turned into an alias", replacing("Zmlyc3Q=", "*Zmlyc3Q"), "is damaged"),
		Entry("a repeated key", replacing("    token: Zmlyc3Q=\n", "    token: Zmlyc3Q=\n    token: Zmlyc3Q=\n"), "is damaged.*line"),
		Entry("an unknown field", replacing("\nobjects:", "\nextra: 1\nobjects:"), `is damaged.*"extra"`),
		Entry("two backups in one", func(text string) string { return text + "---\n" + text }, "is several YAML documents"),
		Entry("two backups in one, in UTF-16", func(text string) string { return inUTF16(text + "---\n" + text) }, "is several YAML documents"),
		Entry("one appended to another", func(text string) string { return text + text }, "is several YAML documents"),
		Entry("a later version", replacing("\nversion: 1\n", "\nversion: 2\nnew: field\n"), "is newer than this program: it has version 2"),
		Entry("too large", func(text string) string { return text + strings.Repeat(" ", migration.MaxBackupSize()) }, "is larger than the 32 MiB"),
		Entry("too large with its aliases", replacing("\nobjects:", "\na: &a "+strings.Repeat("x", 1<<16)+"\nb: ["+strings.Repeat("*a,", 600)+"]\nobjects:"),
			"is not .* limit of 32 MiB"),
		Entry("an object of another namespace", resealed(replacing("gear\n    namespace: shoot--team--one", "gear\n    namespace: other")),
			"is damaged: widget/gear does not belong"),
		Entry("an object without a name", resealed(replacing("    name: gear\n", "")), "is damaged: its object number 2 needs"),
	)

	It("is refused wherever it is cut", func() {
		text := strings.TrimSpace(fixture())
		for length := len(text) - 1; length > 0; length -= 7 {
			Expect(parse(text[:length])).Error().To(MatchError(HavePrefix("team.yaml is ")), "%d bytes", length)
		}
	})

	DescribeTable("is told from 30 MiB of something else without parsing that",
		func(start, repeated, end string) {
			text := start + strings.Repeat(repeated, 30<<20/len(repeated)) + end
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := parse(text)
			runtime.ReadMemStats(&after)
			Expect(err).To(MatchError(MatchRegexp("is not a Trellis backup|cut short")))
			Expect(after.TotalAlloc - before.TotalAlloc).To(BeNumerically("<", 400<<20))
		},
		Entry("JSON", `{"items":[`, `{"format":"trellis.dev/backup"},`, `1]}`),
		Entry("JSON that claims to be one", `{"format":"trellis.dev/backup","checksum":"0","items":[`, "1,", "1]}"),
		Entry("YAML", "items:\n", "- name: of-some-object\n", ""),
		Entry("YAML that claims to be one", "format: trellis.dev/backup\nchecksum: x\nobjects: [", "1,", "1]"),
		Entry("a backup's beginning", "format: trellis.dev/backup\nobjects: [", "1,", "1]"),
	)

	It("keeps who took it, outside the checksum", func() {
		const line = `# Taken from "a \"b\"\nformat: \u00e4" by Trellis "v1.2.3".` + "\n"
		text := strings.Replace(fixture(), "format:", line+"format:", 1)
		backup := mustParse(strings.ReplaceAll(text, "\n", "\r\n"))
		uid, name := backup.TakenFrom()
		Expect([]string{uid, name, backup.TakenBy()}).To(HaveExactElements(HavePrefix("5b0c7f0e"), "a \"b\"\nformat: ä", "v1.2.3"))
		Expect(textOf(backup)).To(Equal(text))
	})

	It("misses what its objects name, but not a default that need not exist", func() {
		Expect(mustParse(resealed(replacing("        name: terraform", "        name: gone"))(fixture())).Missing()).To(ConsistOf("configmap/gone"))
		Expect(mustParse(resealed(replacing("kind: Extension", "kind: Network"))(fixture())).Missing()).To(BeEmpty())
	})

	It("can be changed on purpose", func() {
		Expect(textOf(mustParse(resealed(replacing("tier: web", "tier: db"))(fixture())))).To(ContainSubstring("tier: db"))
	})

	Describe("on disk", func() {
		var dir, path string
		BeforeEach(func() {
			dir = GinkgoT().TempDir()
			path = filepath.Join(dir, "team.yaml")
		})

		It("replaces an older file whole, for its owner alone", func() {
			Expect(os.WriteFile(path, []byte("older"), 0o644)).To(Succeed())
			reader, err := os.Open(path)
			Expect(err).NotTo(HaveOccurred())
			defer reader.Close()

			Expect(mustParse(fixture()).WriteFile(path)).To(Succeed())
			Expect(os.Stat(path)).To(HaveField("Mode()", os.FileMode(0o600)))
			Expect(os.ReadFile(path)).To(BeEquivalentTo(fixture()))
			Expect(reader.Stat()).To(HaveField("Size()", BeEquivalentTo(len("older"))), "the older file was written in place")
			Expect(os.ReadDir(dir)).To(HaveLen(1))
		})

		It("follows a link", func() {
			link := filepath.Join(dir, "latest")
			Expect(os.WriteFile(path, nil, 0o600)).To(Succeed())
			Expect(os.Symlink(path, link)).To(Succeed())
			Expect(mustParse(fixture()).WriteFile(link)).To(Succeed())
			Expect(os.ReadFile(path)).To(BeEquivalentTo(fixture()))
		})

		It("names a path that cannot be written", func() {
			Expect(mustParse(fixture()).WriteFile(dir)).To(MatchError(ContainSubstring(dir + ": it is not a regular file")))
			Expect(mustParse(fixture()).WriteFile(filepath.Join(path, "x"))).To(MatchError(HaveSuffix("team.yaml/x: no such file or directory")))
		})
	})
})

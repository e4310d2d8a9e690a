package backups_test

import (
	"context"
	"path/filepath"
	"strings"
	"time"

	"filippo.io/age"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/backups"
)

var _ = Describe("Reading a file", func() {
	DescribeTable("opens what the age command has encrypted", func(ctx context.Context, kind string, flags ...string) {
		ours, other := newKey(kind), newKey("age")
		file := saved(pipe(fixture(), "age", append(flags, "-r", ours.public)...))
		Expect(textOf(must(readOne(ctx, file, other.private, ours.private)))).To(Equal(fixture()))
		Expect(textOf(must(readOne(ctx, file, saved(fromWindows(contentOf(ours.private))))))).To(Equal(fixture()))
		Expect(textOf(must(readOne(ctx, file, saved(strings.ReplaceAll(contentOf(ours.private), "\n", "\r")))))).To(Equal(fixture()))

		Expect(readOne(ctx, file)).Error().To(MatchError(ContainSubstring("is encrypted with age; give the private key with --identity")))
		Expect(readOne(ctx, file, other.private)).Error().To(MatchError(ContainSubstring("no key of --identity opens it")))
		Expect(readOne(ctx, file, saved(ours.public))).Error().To(MatchError(ContainSubstring("line 1 is a public key")))
	},
		Entry("for its own key", "age"),
		Entry("with armor", "age", "--armor"),
		Entry("for an Ed25519 key of SSH", "ed25519"),
		Entry("for an RSA key of SSH", "rsa"),
	)

	It("opens gzip, inside and outside of age, and armor with other line ends", func(ctx context.Context) {
		k := newKey("age")
		for _, content := range []string{
			gzipped(fixture()),
			gzipped("---\n# nothing\n---\n" + fixture()),
			pipe(gzipped(fixture()), "age", "-r", k.public),
			gzipped(pipe(gzipped(fixture()), "age", "-a", "-r", k.public)),
			fromWindows("# from the safe\n\n" + pipe(fixture(), "age", "-a", "-r", k.public)),
			strings.ReplaceAll(pipe(fixture(), "age", "-a", "-r", k.public), "\n", "\r"),
		} {
			Expect(textOf(must(readOne(ctx, saved(content), k.private)))).To(Equal(fixture()))
		}
	})

	It("says of each wrapping that it is cut short, wherever that is", func(ctx context.Context) {
		k := newKey("age")
		for _, content := range []string{gzipped(fixture()), pipe(fixture(), "age", "-r", k.public), pipe(fixture(), "age", "-a", "-r", k.public)} {
			dir := GinkgoT().TempDir()
			for length := len(content) - 2; length > 36; length -= 23 {
				Expect(readOne(ctx, save(dir, "file", content[:length]), k.private)).Error().To(MatchError(ContainSubstring("cut short")), "%d bytes", length)
			}
		}
	})

	DescribeTable("names what it cannot open", func(ctx context.Context, content func() string, message string) {
		_, err := readOne(ctx, saved(content()))
		Expect(err).To(MatchError(ContainSubstring(message)))
		Expect(err).NotTo(MatchError(ContainSubstring("damaged")))
	},
		Entry("a passphrase", func() string {
			var file strings.Builder
			recipient := must(age.NewScryptRecipient("secret"))
			recipient.SetWorkFactor(2)
			Expect(must(age.Encrypt(&file, recipient)).Close()).To(Succeed())
			return file.String()
		}, `a passphrase, which age asks for: run "age -d FILE | trellis restore -"`),
		Entry("age with new line ends", func() string { return "age-encryption.org/v1\r\n-> X25519 a\r\n" }, "converted as if it were text"),
		Entry("a manifest in gzip", func() string { return gzipped("kind: Secret\n") }, "holds is not a Trellis backup, but a Kubernetes manifest"),
		Entry("a gigabyte in gzip", func() string { return strings.Repeat(gzipped(strings.Repeat(" ", 1<<20)), 1024) }, "larger than the 32 MiB"),
		Entry("gzip without end", func() string {
			content := fixture()
			for range 7 {
				content = gzipped(content)
			}
			return content
		}, "more than 6 times over"),
	)

	It("names an identity that cannot be used, and quotes no key", func(ctx context.Context) {
		secret := must(age.GenerateX25519Identity()).String()
		locked := newKey("ed25519")
		pipe("", "ssh-keygen", "-q", "-p", "-a", "1", "-P", "", "-N", "passphrase", "-f", locked.private)
		for identity, message := range map[string]string{
			secret:                              "takes the name of a file",
			"absent.txt":                        "--identity absent.txt: no such file",
			saved("# nothing\n"):                "holds no key",
			saved("# cut\n" + secret[:40]):      "line 2 is not a whole age identity",
			saved("AGE-PLUGIN-YUBIKEY-1ABC"):    "needs a plugin",
			saved("age-encryption.org/v1\n"):    "is itself encrypted",
			saved(strings.Repeat("#\n", 1<<20)): "larger than the 1 MiB",
			locked.private:                      "this SSH key has a passphrase",
		} {
			Expect(readOne(ctx, saved(fixture()), identity)).Error().To(MatchError(And(ContainSubstring(message), Not(ContainSubstring(secret[16:40])))))
		}
	})

	It("takes standard input, and says when and where the backup was taken", func(ctx context.Context) {
		describe := func(text string) string {
			found, _, err := (&backups.Reader{Stdin: strings.NewReader(gzipped(text))}).Read(ctx, "-")
			Expect(err).NotTo(HaveOccurred())
			return found[0].Describe()
		}
		const start = "Verified standard input: the namespace " + team + ", taken at 2026-12-25T10:45:00Z from "
		Expect(describe(fixture())).To(Equal(start + "the cluster whose kube-system has the UID " + clusterA + "."))
		Expect(describe("# Taken from \"old\" by Trellis \"v2\".\n" + fixture())).To(Equal(start + "old (kube-system UID " + clusterA + ") by Trellis v2."))
	})
})

var _ = Describe("Reading a folder", func() {
	var dir string
	BeforeEach(func() { dir = GinkgoT().TempDir() })

	read := func(ctx context.Context, location string, namespaces ...string) (names, notes []string) {
		GinkgoHelper()
		found, notes, err := (&backups.Reader{Namespaces: namespaces}).Read(ctx, location)
		Expect(err).NotTo(HaveOccurred())
		for _, f := range found {
			names = append(names, f.Namespace+" "+filepath.Base(f.Name)+map[bool]string{true: " fails"}[f.Err != nil])
		}
		return names, notes
	}

	It("takes the newest backup of each namespace, goes on past a bad file, and says what it left", func(ctx context.Context) {
		save(dir, "one.yaml", variant("one", clusterA, released.Add(-time.Minute)))
		save(dir, "x.YAML.gz", gzipped(variant("one", clusterA, released)))
		save(dir, "gone.yaml", variant("gone", clusterA, released.Add(-48*time.Hour)))
		save(dir, "two.yaml", variant("two", clusterA, released))
		save(dir, "two.yaml.zst", "\x28\xb5\x2f\xfd")
		save(dir, "README", "")
		save(dir, ".one.yaml.123", "a draft")

		names, notes := read(ctx, dir)
		Expect(names).To(HaveExactElements("gone gone.yaml", "one x.YAML.gz", "two two.yaml.zst fails"))
		Expect(notes).To(HaveExactElements(HaveSuffix(": README."), ContainSubstring("one.yaml is not used"), ContainSubstring("may be newer"), HaveSuffix("since: gone.")))
		names, _ = read(ctx, dir, "gone")
		Expect(names).To(HaveExactElements("gone gone.yaml", "two two.yaml.zst fails"))
	})

	It("reads a copy of a bucket, at any of its levels, and does not choose between clusters", func(ctx context.Context) {
		save(dir, clusterA+"/one/20261224T000000.000Z.yaml", "older")
		save(dir, clusterA+"/one/20261225T000000.000Z.yaml", variant("one", clusterA, released))
		for _, below := range []string{"", clusterA, clusterA + "/one"} {
			Expect(read(ctx, filepath.Join(dir, below))).To(HaveExactElements("one 20261225T000000.000Z.yaml"))
		}
		save(dir, clusterB+"/one/20261226T000000.000Z.yaml", variant("one", clusterB, released))
		Expect(readOne(ctx, dir)).Error().To(MatchError(ContainSubstring(clusterB + " (last backup 2026-12-26T00:00:00Z)")))
	})

	It("refuses an empty folder, one namespace of two clusters, and other URLs", func(ctx context.Context) {
		Expect(readOne(ctx, dir)).Error().To(MatchError(ContainSubstring("holds no backup")))
		save(dir, "a.yaml", fixture())
		save(dir, "b.yaml", variant(team, clusterB, released))
		Expect(readOne(ctx, dir)).Error().To(MatchError(ContainSubstring("of two clusters; give only one")))
		Expect(readOne(ctx, "gs://bucket/prefix")).Error().To(MatchError(ContainSubstring("gs:// is not a place for backups")))
	})
})

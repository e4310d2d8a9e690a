package backups_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"filippo.io/age"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/backups"
	"github.com/trellis-kit/trellis/pkg/migration"
)

func write(ctx context.Context, out backups.Output, text string) (backups.Saved, error) {
	w, err := backups.NewWriter(ctx, out)
	if err != nil {
		return backups.Saved{}, err
	}
	return w.Save(ctx, must(migration.ReadBackup(strings.NewReader(text), "fixture")))
}

// whole has all that its objects name, and lacking has lost its Secret.
func whole() string {
	return resealed(strings.Replace(fixture(), "kind: ConfigMap\n        name: terraform", "kind: Secret\n        name: credentials", 1))
}

func lacking() string {
	before, after, _ := strings.Cut(whole(), "\ncompanions:")
	_, sum, _ := strings.Cut(after, "\nchecksum:")
	return resealed(before + "\nchecksum:" + sum)
}

var _ = Describe("Encrypting", func() {
	It("writes what the age command opens with each recipient's key", func(ctx context.Context) {
		own, listed, ed25519, rsa := newKey("age"), newKey("age"), newKey("ed25519"), newKey("rsa")
		list := saved(fromWindows("# the team\n\n" + strings.ToUpper(listed.public) + "\nrestrict " + rsa.public + "\n"))
		dir := filepath.Join(GinkgoT().TempDir(), "new", "folder")
		result := must(write(ctx, backups.Output{Location: dir, Many: true, Recipients: []string{" " + own.public + "\n", ed25519.public, list}}, fixture()))

		Expect(result.Name).To(Equal(filepath.Join(dir, team+".yaml.age")))
		Expect(os.ReadDir(dir)).To(HaveLen(1))
		Expect(must(os.Stat(dir)).Mode().Perm()).To(BeEquivalentTo(0o700))
		Expect(must(os.Stat(result.Name)).Mode().Perm()).To(BeEquivalentTo(0o600))
		for _, k := range []key{own, listed, ed25519, rsa} {
			Expect(pipe("", "age", "-d", "-i", k.private, result.Name)).To(Equal(fixture()))
		}

		var piped strings.Builder
		must(write(ctx, backups.Output{Location: "-", Stdout: &piped, Recipients: []string{own.public}}, fixture()))
		Expect(pipe(piped.String(), "age", "-d", "-i", own.private)).To(Equal(fixture()))
	})

	It("takes a post-quantum key", func(ctx context.Context) {
		identity, file := must(age.GenerateHybridIdentity()), saved("")
		must(write(ctx, backups.Output{Location: file, Recipients: []string{identity.Recipient().String()}}, fixture()))
		Expect(textOf(must(readOne(ctx, file, saved(identity.String()))))).To(Equal(fixture()))
	})

	It("refuses a recipient that it cannot use, and quotes no private key", func(ctx context.Context) {
		identity := must(age.GenerateX25519Identity())
		public := identity.Recipient().String()
		for recipient, message := range map[string]string{
			"":                          "holds no key",
			saved("# nobody\n"):         "holds no key",
			identity.String():           "that is a private key",
			saved(identity.String()):    "that is a private key",
			public[:50]:                 "is not a whole public key",
			public + "," + public:       "holds several keys",
			"absent.txt":                "--encrypt-to absent.txt: no such file",
			"age1yubikey1" + public[4:]: "needs a plugin",
			saved(public + "\n" + newKey("ecdsa").public):           "line 2 is an SSH key of the type ecdsa",
			must(age.GenerateHybridIdentity()).Recipient().String(): "cannot be used together",
		} {
			_, err := backups.NewWriter(ctx, backups.Output{Location: "-", Recipients: []string{public, recipient}})
			Expect(err).To(MatchError(And(ContainSubstring(message), Not(ContainSubstring(identity.String()[16:])))))
		}
	})
})

var _ = Describe("Writing to a folder", func() {
	var out backups.Output
	BeforeEach(func() { out = backups.Output{Location: GinkgoT().TempDir()} })

	DescribeTable("replaces", func(ctx context.Context, earlier func() string) {
		path := save(out.Location, team+".yaml", earlier())
		Expect(write(ctx, out, whole())).To(Equal(backups.Saved{Name: path}))
		Expect(contentOf(path)).To(Equal(whole()))
	},
		Entry("an earlier backup", fixture),
		Entry("one that is cut short", func() string { return fixture()[:500] }),
		Entry("an empty file", func() string { return "" }),
	)

	DescribeTable("leaves", func(ctx context.Context, earlier func() string, message string) {
		path := save(out.Location, team+".yaml", earlier())
		Expect(write(ctx, out, whole())).Error().To(MatchError(ContainSubstring("is in the way, and " + message)))
		Expect(contentOf(path)).To(Equal(earlier()))
	},
		Entry("a manifest", func() string { return "kind: Namespace\n" }, "is not a backup"),
		Entry("another cluster's backup", func() string { return variant(team, clusterB, released) }, "was taken from another cluster"),
		Entry("another namespace's", func() string { return variant("other", clusterA, released) }, "holds the namespace other"),
	)

	DescribeTable("keeps the last backup that has a Secret which is gone", func(ctx context.Context, encrypted bool) {
		k := must(age.GenerateX25519Identity())
		if encrypted {
			out.Recipients = []string{k.Recipient().String()}
		}
		path := must(write(ctx, out, whole())).Name
		Expect(must(write(ctx, out, lacking())).Notes).To(ConsistOf(ContainSubstring("lacks secret/credentials, so the one before it is kept")))
		must(write(ctx, out, lacking()))
		Expect(textOf(must(readOne(ctx, path+".before", saved(k.String()))))).To(Equal(whole()))
		Expect(textOf(must(readOne(ctx, out.Location, saved(k.String()))))).To(Equal(lacking()))
	}, Entry("plain", false), Entry("encrypted", true))

	It("keeps it beside one that was kept for an earlier loss", func(ctx context.Context) {
		path := must(write(ctx, out, whole())).Name
		earlier := save(out.Location, team+".yaml.before", "from January")
		must(write(ctx, out, lacking()))
		Expect(contentOf(earlier)).To(Equal("from January"))
		Expect(filepath.Glob(path + ".*.before")).To(HaveExactElements(WithTransform(contentOf, ContainSubstring("kind: Secret"))))
	})

	It("says that a plain backup is left beside the encrypted one", func(ctx context.Context) {
		must(write(ctx, out, whole()))
		out.Recipients = []string{must(age.GenerateX25519Identity()).Recipient().String()}
		Expect(must(write(ctx, out, whole())).Notes).To(ConsistOf(HaveSuffix(".yaml is left from before, and is not encrypted.")))
	})

	It("refuses one file for many namespaces, and retention", func(ctx context.Context) {
		for _, location := range []string{"-", saved(""), filepath.Join(out.Location, "all.yaml")} {
			Expect(backups.NewWriter(ctx, backups.Output{Location: location, Many: true})).Error().To(MatchError(ContainSubstring("is one file")))
		}
		out.Retention.Count = 3
		Expect(backups.NewWriter(ctx, out)).Error().To(MatchError(ContainSubstring("are for -o s3://")))
	})
})

var _ = DescribeTable("An age", func(text string, want time.Duration) {
	age, err := backups.ParseAge(text)
	Expect(age).To(Equal(want))
	Expect(err != nil).To(Equal(want == 0))
},
	Entry(nil, "36h", 36*time.Hour), Entry(nil, " 30D", 720*time.Hour), Entry(nil, "2w", 336*time.Hour), Entry(nil, "90m", 90*time.Minute),
	Entry(nil, "6m", time.Duration(0)), Entry(nil, "30", time.Duration(0)), Entry(nil, "0d", time.Duration(0)), Entry(nil, "-1h", time.Duration(0)),
)

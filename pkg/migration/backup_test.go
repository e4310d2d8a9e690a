package migration_test

import (
	"context"
	"os"
	"path/filepath"

	"filippo.io/age"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
)

var _ = Describe("trellis backup", func() {
	var dir string
	BeforeEach(func() {
		needSeeds()
		dir = filepath.Join(GinkgoT().TempDir(), "backups")
	})

	contentOf := func(t *team) string {
		text, err := os.ReadFile(filepath.Join(dir, t.namespace+".yaml"))
		Expect(err).NotTo(HaveOccurred())
		return string(text)
	}

	It("saves each namespace that is chosen, and goes on past those that would replace a good backup by a bad one", func(ctx context.Context) {
		good, emptied, leaving := newSmallTeam(ctx), newSmallTeam(ctx), newSmallTeam(ctx)
		newSmallTeam(ctx)
		selector := label(ctx, good, emptied, leaving)
		Expect(good.trellis(ctx, "backup -o "+dir+" -l "+selector)).To(HaveSuffix("Backed up 3 of 3 namespaces of seed-a.\n"))
		Expect(os.ReadDir(dir)).To(HaveLen(3))
		_, name := mustParse(contentOf(good)).TakenFrom()
		Expect(name).To(Equal("seed-a"))
		before := contentOf(emptied) + contentOf(leaving)

		good.add(ctx, good.widget("newer"))
		Expect(a.Client.Delete(ctx, emptied.objects[0])).To(Succeed())
		Eventually(a.exists).WithArguments(ctx, emptied.objects[0]).Should(BeFalse())
		Expect(a.Client.Delete(ctx, leaving.home())).To(Succeed())
		session := good.start(ctx, "backup -o "+dir+" "+emptied.namespace+" absent "+leaving.namespace+" NS").Wait()
		Expect(session).To(gexec.Exit(1))
		Expect(string(session.Out.Contents())).To(HaveSuffix("Backed up 1 of 4 namespaces of seed-a.\n"))
		Expect(string(session.Err.Contents())).To(And(
			MatchRegexp("Failed: %s: .*has no extension object", emptied.namespace),
			ContainSubstring("Failed: %s: the namespace is being deleted, so", leaving.namespace),
			ContainSubstring("trellis: the backup failed for absent, ")))
		Expect(contentOf(emptied) + contentOf(leaving)).To(Equal(before))
		Expect(mustParse(contentOf(good)).Contents()).To(ContainElement("widget/newer"))

		session = leaving.start(ctx, "backup NS -o "+filepath.Join(dir, "now")).Wait()
		Expect(session).To(gexec.Exit(0))
		Expect(string(session.Err.Contents())).To(ContainSubstring("may hold only part of it"))
	})

	It("encrypts what restore then opens", func(ctx context.Context) {
		t := newSmallTeam(ctx)
		identity, err := age.GenerateX25519Identity()
		Expect(err).NotTo(HaveOccurred())
		key := filepath.Join(GinkgoT().TempDir(), "key")
		Expect(os.WriteFile(key, []byte(identity.String()), 0o600)).To(Succeed())
		t.trellis(ctx, "backup NS -o "+dir+"/ --encrypt-to "+identity.Recipient().String())
		Expect(t.refused(ctx, "restore --context seed-b "+dir)).To(ContainSubstring("is encrypted with age"))
		Expect(t.trellis(ctx, "restore --context seed-b --dry-run --identity "+key+" "+dir)).To(MatchRegexp(`taken at 20\S+ from seed-a`))
	})

	DescribeTable("makes no folder when it refuses", func(ctx context.Context, flags, message string) {
		Expect((&team{}).refused(ctx, "backup -o "+dir+" "+flags)).To(ContainSubstring(message))
		Expect(dir).NotTo(BeAnExistingFile())
	},
		Entry(nil, "-l matches=nothing", "no namespace that was chosen has extension objects"),
		Entry(nil, "-A --encrypt-to=", "--encrypt-to: it holds no key"),
		Entry(nil, "-A --keep 0", "--keep must be 1 or more"),
		Entry(nil, "-A --keep-for 30", "write it as 36h, 30d or 8w"),
	)
})

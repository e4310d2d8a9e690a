package migration_test

import (
	"context"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/trellis-kit/trellis/pkg/operation"
)

var _ = Describe("trellis migrate", func() {
	BeforeEach(needSeeds)

	It("prints its plan, moves in plain lines, says what it left, and goes back", func(ctx context.Context) {
		t := newTeam(ctx)
		a.create(ctx, t.secret("unnamed", "x"))
		const migrate = "migrate NS --to-context seed-b --patience 2m"

		Expect(t.trellis(ctx, migrate+" --dry-run")).To(MatchRegexp(`(?s)from seed-a to seed-b:\n1\. Mark .*move widget/gear\n.*copy secret/credentials\n.*dry run`))
		Expect(read(ctx, a, t.home()).Annotations).To(BeEmpty())
		Expect(b.exists(ctx, t.home())).To(BeFalse())

		session := t.start(ctx, "migrate NS --patience 2m --from-kubeconfig "+a.Kubeconfig()+" --to-kubeconfig "+b.Kubeconfig()).Wait()
		Expect(session).To(gexec.Exit(0))
		Expect(string(session.Out.Contents())).To(Equal("Moved 2 objects of the namespace " + t.namespace + " from seed-a to seed-b.\n" +
			"Left behind in seed-a: secret/credentials, secret/unnamed.\n"))
		Expect(string(session.Err.Contents())).To(And(ContainSubstring("Restore the objects in seed-b: 2/2\n"), MatchRegexp(`^[[:print:]\n]*$`)))
		t.expectOnlyIn(ctx, b)

		Expect(t.trellis(ctx, migrate)).To(HavePrefix("Nothing to do"))
		Expect(t.trellis(ctx, migrate+" --abort")).To(ContainSubstring("from seed-b to seed-a"))
		t.expectOnlyIn(ctx, a)
	})

	It("says what failed, where, and what to run next, without the provider's control codes", func(ctx context.Context) {
		t := newSmallTeam(ctx)
		t.fail(b, "Restore", "no room\x1b[2J")
		Eventually(t.refused).WithArguments(ctx, "migrate NS --to-context seed-b --patience 500ms").Should(And(
			MatchRegexp(`trellis: .*in seed-b: widget/gear: .*no room\\x1b\[2J.*run the same command again.*--abort`), Not(ContainSubstring("\x1b"))))
	})
})

var _ = Describe("trellis restore", func() {
	BeforeEach(needSeeds)

	It("refuses a file that is cut short before it writes anything", func(ctx context.Context) {
		t := newSmallTeam(ctx)
		path := filepath.Join(GinkgoT().TempDir(), "team.yaml")
		Expect(t.trellis(ctx, "backup NS -o "+path)).To(HaveSuffix("team.yaml: widget/gear, secret/credentials.\n"))
		info, err := os.Stat(path)
		Expect(err).NotTo(HaveOccurred())
		Expect(os.Truncate(path, info.Size()*3/4)).To(Succeed())
		Expect(t.refused(ctx, "restore --context seed-b "+path)).To(MatchRegexp(`^trellis: \S+team.yaml is .*cut short`))
		Expect(b.exists(ctx, t.home())).To(BeFalse())
	})
})

var _ = Describe("A mistyped command", Ordered, ContinueOnFailure, func() {
	BeforeAll(needSeeds)

	var t *team
	BeforeAll(func(ctx context.Context) { t = newSmallTeam(ctx) })

	DescribeTable("is refused with its cause and cure",
		func(ctx context.Context, line, message string) {
			Expect(t.refused(ctx, line)).To(MatchRegexp("^trellis: .*" + message + ".*\n$"))
			Expect(read(ctx, a, t.widget("gear")).Annotations).NotTo(HaveKey(operation.AnnotationPaused))
		},
		Entry(nil, "migrate --to-context seed-b", "needs one NAMESPACE"),
		Entry(nil, "migrate NS -A --to-context seed-b", "give either names or those flags"),
		Entry(nil, "migrate --selector= --to-context seed-b", "selector of -l is empty"),
		Entry(nil, "migrate -l a=b=c --to-context seed-b", "is not a label selector"),
		Entry(nil, "migrate -l no=such --to-context seed-b", "no such namespace in seed-a"),
		Entry(nil, "migrate -A --to-context seed-a", "are the same cluster"),
		Entry(nil, "migrate NS --concurrency 0 --to-context seed-b", "--concurrency must be above zero"),
		Entry(nil, "migrate NS -o yaml --to-context seed-b", "-o yaml is not a format"),
		Entry(nil, "migrate NS", "name the target with --to-context"),
		Entry(nil, "migrate NS --to-context seed-c", "seed-c.*--to-context"),
		Entry(nil, "migrate NS --to-context seed-a", "nothing was changed: .* are the same cluster"),
		Entry(nil, "backup NS -o yaml", "name the file to write"),
		Entry(nil, "restore absent.yaml", "absent.yaml: no such file"),
		Entry(nil, "status -o xml", "-o xml is not a format"),
		Entry(nil, "status pod/web", `"pod" is not a kind of extension object; there are .*widget`),
		Entry(nil, "status widget/absent -n NS", "in seed-a: there is no widget/absent in the namespace"),
		Entry(nil, "pause widget/gear widget/absent -n NS", "there is no widget/absent"),
		Entry(nil, "pause widget -n NS", "name an object, as in widget/NAME"),
	)
})

var _ = Describe("kubectl trellis", func() {
	BeforeEach(needSeeds)

	It("runs as a plugin, under that name, and completes", func(ctx context.Context) {
		t := newSmallTeam(ctx)
		Expect(kubectl(ctx, "trellis", "pause", "widgets", "gear", "-n", t.namespace)).To(Equal("widget/gear paused\n"))
		Expect(read(ctx, a, t.widget("gear")).ManagedFields).NotTo(ContainElement(HaveField("Manager", HavePrefix("kubectl"))))
		Expect(kubectl(ctx, "trellis", "status", "--help")).To(ContainSubstring("kubectl trellis status [KIND"))
		Expect(kubectl(ctx, "__complete", "trellis", "resume", "-n", t.namespace, "widget/")).To(HavePrefix("widget/gear\n"))
		Expect(t.trellis(ctx, "__complete reconcile wid")).To(HavePrefix("widget/\n"))
		Expect(t.trellis(ctx, "__complete migrate --to-context s")).To(HavePrefix("seed-a\nseed-b\n"))
		Expect(t.trellis(ctx, "__complete backup t")).To(ContainSubstring(t.namespace + "\n"))
	})
})

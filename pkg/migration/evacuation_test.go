package migration_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	corev1 "k8s.io/api/core/v1"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/internal/testenv/cloud"
	"github.com/trellis-kit/trellis/pkg/operation"
)

const evacuate = "migrate --to-context seed-b --patience 2m"

// resultsIn reads a JSON summary, which must be all that was printed.
func resultsIn(session *gexec.Session) map[string]string {
	GinkgoHelper()
	var summary struct {
		Namespaces []struct{ Namespace, Result string }
	}
	Expect(json.Unmarshal(session.Out.Contents(), &summary)).To(Succeed(), string(session.Err.Contents()))
	results := map[string]string{}
	for _, job := range summary.Namespaces {
		results[job.Namespace] = job.Result
	}
	return results
}

// holdRestore keeps the team's Restore in seed B from ending until release is called.
func (t *team) holdRestore() (reached <-chan struct{}, release func()) {
	begun, free := make(chan struct{}), make(chan struct{})
	begin, release := sync.OnceFunc(func() { close(begun) }), sync.OnceFunc(func() { close(free) })
	DeferCleanup(release)
	world.Behave(t.namespace, func(_ context.Context, call cloud.Call, carryOut func() cloud.Reply) cloud.Reply {
		if call.Method == "Restore" && call.Seed == b.name {
			begin()
			<-free
		}
		return carryOut()
	})
	return begun, release
}

var _ = Describe("An evacuation", func() {
	BeforeEach(needSeeds)

	var (
		x, y, z *team
		all     string
	)
	BeforeEach(func(ctx context.Context) {
		teams := []*team{newSmallTeam(ctx), newSmallTeam(ctx), newSmallTeam(ctx)}
		slices.SortFunc(teams, func(one, other *team) int { return strings.Compare(one.namespace, other.namespace) })
		x, y, z = teams[0], teams[1], teams[2]
		all = " -l " + label(ctx, x, y, z, &team{namespace: a.Namespace(ctx)})
	})
	results := func(ofX, ofY, ofZ string) map[string]string {
		return map[string]string{x.namespace: ofX, y.namespace: ofY, z.namespace: ofZ}
	}

	It("plans, moves, has nothing left to do, and goes back", func(ctx context.Context) {
		Expect(x.trellis(ctx, evacuate+all+" --dry-run")).To(And(ContainSubstring("Plan for 3 namespaces, from seed-a to seed-b"), ContainSubstring(y.namespace+": 1 object\n")))
		Expect(b.exists(ctx, x.home())).To(BeFalse())

		session := x.start(ctx, evacuate+" "+strings.Join(namesOf(x, y, x), " ")).Wait()
		Expect(session).To(gexec.Exit(0))
		Expect(string(session.Out.Contents())).To(HaveSuffix("Moved 2 namespaces with 2 objects from seed-a to seed-b.\n"))
		Expect(string(session.Err.Contents())).To(And(MatchRegexp(`\[[12]/2\] %s: done\n`, y.namespace), MatchRegexp(`^[[:print:]\n]*$`)))

		Expect(resultsIn(x.start(ctx, evacuate+all+" -o json").Wait())).To(Equal(results("unchanged", "unchanged", "done")))
		z.expectOnlyIn(ctx, b)
		Expect(x.trellis(ctx, evacuate+all+" --abort")).To(HaveSuffix("Moved 3 namespaces with 3 objects from seed-b to seed-a.\n"))
		for _, t := range []*team{x, y, z} {
			t.expectOnlyIn(ctx, a)
		}
	})

	It("changes nothing if any check fails, names all that do, and can leave those out", func(ctx context.Context) {
		a.annotate(ctx, y.widget("gear"), operation.AnnotationPaused, "true")
		b.create(ctx, z.home(), z.secret("credentials", "another"))
		Expect(x.refused(ctx, evacuate+all)).To(MatchRegexp(`(?s)%s: refused: .*paused.*%s: refused: .*unrelated.*nothing was changed.*--skip-refused`, y.namespace, z.namespace))
		Expect(read(ctx, a, x.home()).Annotations).To(BeEmpty())
		Expect(b.exists(ctx, x.home())).To(BeFalse())

		session := x.start(ctx, evacuate+all+" --skip-refused -o json").Wait()
		Expect(session).To(gexec.Exit(1))
		Expect(resultsIn(session)).To(Equal(results("done", "refused", "refused")))
		x.expectOnlyIn(ctx, b)
	})

	It("goes on past a namespace that fails, and takes it up again", func(ctx context.Context) {
		x.fail(b, "Restore", "no room\x1b[2J")
		session := x.start(ctx, "migrate --to-context seed-b --patience 3s --concurrency 1"+all).Wait()
		Expect(session).To(gexec.Exit(1))
		Expect(string(session.Out.Contents())).To(MatchRegexp(`Moved 2 namespaces .*\nFailed: %s: .*no room\\x1b`, x.namespace))
		Expect(string(session.Err.Contents())).To(And(ContainSubstring("it failed for 1 of 3 namespaces"), Not(ContainSubstring("\x1b"))))

		x.fail(b, "Restore", "")
		Expect(resultsIn(x.start(ctx, evacuate+all+" -o json").Wait())).To(Equal(results("done", "unchanged", "unchanged")))
		x.expectOnlyIn(ctx, b)
	})

	It("has no more namespaces under way than it may, and resumes after a kill", func(ctx context.Context) {
		x.moveAllButTheEnd(ctx)
		reached, release := y.holdRestore()
		line := evacuate + all + " --concurrency 1 -o json"
		session := x.start(ctx, line)
		Eventually(reached).Should(BeClosed())
		session.Kill().Wait()
		Expect(b.exists(ctx, z.home())).To(BeFalse())

		release()
		Expect(resultsIn(x.start(ctx, line).Wait())).To(Equal(results("unchanged", "done", "done")))
		for _, t := range []*team{x, y, z} {
			t.expectOnlyIn(ctx, b)
		}
	})

	It("ends with its summary when it is interrupted", func(ctx context.Context) {
		reached, _ := y.holdRestore()
		session := x.start(ctx, evacuate+all+" --concurrency 1 -o json")
		Eventually(reached).Should(BeClosed())
		Expect(session.Interrupt().Wait()).To(gexec.Exit(1))
		Expect(resultsIn(session)).To(Equal(results("done", "failed", "pending")))
	})

	It("removes only the credentials that it has copied and that nothing needs, and can still go back", func(ctx context.Context) {
		a.create(ctx, x.secret("unnamed", "x"), x.secret("included", "x"),
			&corev1.ServiceAccount{ObjectMeta: y.meta("puller"), ImagePullSecrets: []corev1.LocalObjectReference{{Name: "credentials"}}})
		b.create(ctx, z.home(), z.secret("credentials", "first"))
		renewed := newSmallTeam(ctx)
		label(ctx, x, renewed)
		do(ctx, renewed.move)
		b.patch(ctx, renewed.secret("credentials", ""), `{"stringData":{"token":"second"}}`)

		line := evacuate + all + " --remove-credentials"
		x.trellis(ctx, "migrate NS --to-context seed-b --patience 2m --include secret/included")
		x.trellis(ctx, line+" --dry-run")
		Expect(a.exists(ctx, x.secret("credentials", ""))).To(BeTrue())
		Expect(x.trellis(ctx, line)).To(And(
			ContainSubstring("Removed these Secrets from seed-a: %s/credentials.\n", x.namespace),
			ContainSubstring("%s/credentials in seed-a: serviceaccount/puller in %[1]s refers to it", y.namespace),
			ContainSubstring("%s/credentials in seed-a: the one in seed-b is not a copy", z.namespace),
			ContainSubstring("%s/credentials in seed-a: the one in seed-b has other content", renewed.namespace)))
		Expect(a.exists(ctx, x.secret("credentials", ""))).To(BeFalse())
		for _, kept := range []*corev1.Secret{x.secret("unnamed", ""), x.secret("included", ""), y.secret("credentials", ""), z.secret("credentials", "")} {
			Expect(a.exists(ctx, kept)).To(BeTrue())
		}

		x.trellis(ctx, line+" --abort")
		x.expectOnlyIn(ctx, a)
		Expect(x.tokenIn(ctx, a, "credentials")).To(Equal("first"))
		Expect(x.trellis(ctx, evacuate+" NS --remove-credentials")).To(ContainSubstring("Removed these Secrets"))
		do(ctx, x.moveBack)
		x.expectOnlyIn(ctx, a)
	})
})

var _ = Describe("A restore of many namespaces", func() {
	BeforeEach(needSeeds)

	var (
		x, y, z *team
		folder  string
	)
	BeforeEach(func(ctx context.Context) {
		x, y, z, folder = newSmallTeam(ctx), newSmallTeam(ctx), newSmallTeam(ctx), GinkgoT().TempDir()
		label(ctx, y, z)
		for _, t := range []*team{x, y, z} {
			Expect(t.backUp(ctx, a).WriteFile(filepath.Join(folder, t.namespace+".yaml"))).To(Succeed())
			t.orphan()
		}
	})
	const restore = "restore --context seed-b --patience 2m "

	It("takes what is chosen by name or label, or else the whole folder", func(ctx context.Context) {
		Expect(x.refused(ctx, restore+folder+" NS absent")).To(ContainSubstring("no backup of such a namespace"))
		Expect(x.refused(ctx, restore+folder+" -l no=such")).To(ContainSubstring("check the selector"))
		Expect(x.trellis(ctx, restore+folder+" NS")).To(MatchRegexp(`(?s)Verified \S+/%s.yaml.*Restored 1 object of the namespace %[1]s`, x.namespace))
		Expect(b.exists(ctx, y.home())).To(BeFalse())
		Expect(resultsIn(x.start(ctx, restore+folder+" -o json -l group="+y.namespace).Wait())).To(Equal(map[string]string{y.namespace: "done", z.namespace: "done"}))
		Expect(x.trellis(ctx, restore+folder)).To(ContainSubstring("Restored 0 namespaces with 0 objects in seed-b.\nAlready in seed-b"))
		for _, t := range []*team{x, y, z} {
			t.expectActiveIn(ctx, b)
		}
	})

	It("changes nothing if one file is damaged, unless it may leave that out", func(ctx context.Context) {
		Expect(os.Truncate(filepath.Join(folder, y.namespace+".yaml"), 500)).To(Succeed())
		Expect(x.refused(ctx, restore+folder)).To(MatchRegexp(`(?s)%s.yaml is .*cut short.*nothing was changed`, y.namespace))
		Expect(b.exists(ctx, x.home())).To(BeFalse())
		Expect(resultsIn(x.start(ctx, restore+folder+" --skip-refused -o json").Wait())).To(Equal(map[string]string{x.namespace: "done", y.namespace: "refused", z.namespace: "done"}))
	})

	It("verifies in a dry run, even without a cluster", func(ctx context.Context) {
		verified := MatchRegexp(`Verified \S+: the namespace %s, taken at \d{4}-\S+ from .*%s`, x.namespace, a.id(ctx))
		for _, location := range []string{folder, filepath.Join(folder, x.namespace+".yaml")} {
			session := testenv.StartWithEnv([]string{"KUBECONFIG=" + filepath.Join(folder, "absent"), "KUBERNETES_SERVICE_HOST="}, binaryPath(ctx), "restore", location, "--dry-run").Wait()
			Expect(session).To(gexec.Exit(0))
			Expect(string(session.Out.Contents())).To(And(verified, ContainSubstring("No cluster was asked")))

			session = x.start(ctx, "restore --dry-run --context seed-c "+location).Wait()
			Expect(session).To(gexec.Exit(1))
			Expect(string(session.Out.Contents())).To(verified)

			Expect(x.trellis(ctx, restore+location+" --dry-run")).To(And(verified, HaveSuffix("(dry run).\n")))
		}
		Expect(b.exists(ctx, x.home())).To(BeFalse())
	})
})

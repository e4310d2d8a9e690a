package sweep_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/sweep"
	"github.com/trellis-kit/trellis/internal/lab/tether"
	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

func TestSweep(t *testing.T) {
	log.SetLogger(GinkgoLogr)
	specs.Run(t, "Sweep")
}

var seed *testenv.Seed

var needSeed = specs.Once(func(ctx context.Context) { seed = testenv.StartSeed(ctx) })

const sample = `{apiVersion: extensions.gardener.cloud/v1alpha1, kind: Extension, metadata: {name: web, namespace: team}, spec: {type: planted, providerConfig: {size: 1}}}`

func manifests(documents ...string) (all []*unstructured.Unstructured) {
	for _, document := range documents {
		obj := &unstructured.Unstructured{}
		Expect(yaml.Unmarshal([]byte(document), obj)).To(Succeed())
		all = append(all, obj)
	}
	return all
}

var _ = Describe("A sweep", func() {
	var (
		opts    sweep.Options
		out     *strings.Builder
		outside string
	)
	BeforeEach(func() {
		needSeed()
		out, outside = &strings.Builder{}, GinkgoT().TempDir()
		opts = sweep.Options{
			Config: seed.Config(), Kubeconfig: seed.Kubeconfig(), Manifests: manifests(sample), Patience: 3 * time.Minute,
			Change:  map[string]any{"providerConfig": map[string]any{"size": 2}},
			Observe: "cd " + tether.Quote(outside) + " && grep -r '' . || true",
			Log:     filepath.Join(GinkgoT().TempDir(), "log"), Out: out, Progress: out,
			Again: func(story sweep.Story) string { return "again " + story.String() },
		}
		DeferCleanup(func() { GinkgoWriter.Print(out) })
	})
	run := func(ctx context.Context, bug, name string) error {
		GinkgoHelper()
		self, err := os.Executable()
		Expect(err).NotTo(HaveOccurred())
		if opts.Command = []string{self, plantedCommand, bug, outside}; name != "" {
			story, err := sweep.ParseStory(name)
			Expect(err).NotTo(HaveOccurred())
			opts.Replay = &story
		}
		return sweep.Run(ctx, opts)
	}

	DescribeTable("finds the extension that", func(ctx SpecContext, bug, story, guarantee, cause string) {
		Expect(run(ctx, bug, story)).To(MatchError(sweep.ErrFindings))
		Expect(out.String()).To(MatchRegexp(`^The guarantee %q is broken in the story %s.\n.*%s`, guarantee, story, cause))
		Expect(out.String()).To(ContainSubstring("again " + story))
		Expect(strings.Count(out.String(), "BROKEN")).To(Equal(1))
	},
		EntryDescription("%[1]s"),
		Entry(nil, "forgets", "reconcile/kill-after/1", "No request is lost", "never carried out"),
		Entry(nil, "rushes", "create/kill-before/2", "Nothing leaks", "no finalizer yet"),
		Entry(nil, "repeats", "create/kill-before/4", "Nothing leaks", "more things"),
		Entry(nil, "destroys", "migrate", "Nothing moved is destroyed", "The Migrate has destroyed"),
		Entry(nil, "deletes what has moved", "migrate", "Nothing moved is destroyed", "Deleting the migrated object"),
		Entry(nil, "is impatient", "restore", "Nothing moved is destroyed", "waited for its state"),
		Entry(nil, "assumes", "create/lose-reply/2", "Status is true", "things are missing"),
		Entry(nil, "keeps its generation", "reconcile", "Status is true", "observedGeneration"),
		Entry(nil, "clears conditions", "reconcile", "Others' data survives", "condition"),
		Entry(nil, "clears finalizers", "create", "Others' data survives", "finalizer"),
		Entry(nil, "spins", "create", "No hot loops", "goes on writing"),
	)

	It("finds the extension that gives up", func(ctx SpecContext) {
		opts.Patience = 10 * time.Second
		Expect(run(ctx, "gives up", "create/kill-after/2")).To(MatchError(sweep.ErrFindings))
		Expect(out.String()).To(MatchRegexp(`^The guarantee "No request is lost" .*\nThe create has not ended within 10s \(Reconcile/Processing\)`))
	})

	It("stops at a leak, among whose remains no story could be judged", func(ctx SpecContext) {
		Expect(run(ctx, "leaks", "")).To(MatchError(ContainSubstring("left things behind")))
		Expect(out.String()).To(MatchRegexp(`(?s)things are left.\n +\./\w+:\{"size":1\}.*Stories: 1\..*held until the sweep stopped`))
	})

	It("claims nothing for the faults and moves that a broken rehearsal kept it from", func(ctx SpecContext) {
		opts.Operations, opts.Observe = []sweep.Operation{"migrate"}, ""
		Expect(run(ctx, "spins", "")).To(MatchError(sweep.ErrFindings))
		Expect(out.String()).To(And(MatchRegexp(`No request is lost .* no fault was tried in migrate\n`), MatchRegexp(`Nothing moved is destroyed .* not tried`)))
	})

	It("keeps the user's other clusters from the extension", func(ctx SpecContext) {
		GinkgoT().Setenv("GARDEN_KUBECONFIG", "real")
		opts.Command = []string{"sh", "-c", `echo "garden=$GARDEN_KUBECONFIG."`}
		Expect(sweep.Run(ctx, opts)).To(MatchError(ContainSubstring("ended by itself")))
		Expect(out.String()).To(ContainSubstring("garden=."))
		opts.Command = []string{"true", "--kubeconfig=real"}
		Expect(sweep.Run(ctx, opts)).To(MatchError(ContainSubstring("lead it to another cluster")))
	})

	It("tries each fault at each write, and takes a random ID for no difference", func(ctx SpecContext) {
		opts.Operations = []sweep.Operation{"create"}
		Expect(run(ctx, "none", "")).To(Succeed())
		Expect(out.String()).To(And(ContainSubstring("Stories: 13. Faults that struck: 12."), MatchRegexp(`Nothing leaks .* held\nNothing moved is destroyed .* not tried`)))
		Expect(os.ReadDir(outside)).To(BeEmpty())
	})

	It("replays a story that has no finding, and claims only what it could see", func(ctx SpecContext) {
		opts.Observe = ""
		Expect(run(ctx, "none", "Restore/Lose-Reply/3")).To(Succeed())
		Expect(out.String()).To(MatchRegexp(`(?s)request restore\n.*create configmaps/child: created\n +! the reply is lost\n +it ends by itself.*Nothing moved is destroyed [^\n]*as far as the object shows`))
	})

	DescribeTable("has no verdict for", func(ctx SpecContext, bug, story string, change func(), message string) {
		change()
		Expect(run(ctx, bug, story)).To(And(MatchError(ContainSubstring(message)), Not(MatchError(sweep.ErrFindings))))
		Expect(out.String()).NotTo(ContainSubstring("held"))
	},
		Entry("an extension that ends by itself", "exits", "", func() {}, "ended by itself (exit status 3)"),
		Entry("a fault that never strikes", "none", "delete/kill-after/9", func() {}, "never struck"),
		Entry("an observer that fails", "none", "", func() { opts.Observe = "echo no login >&2; exit 2" }, `and said "no login"`),
		Entry("a change that does not fit", "none", "reconcile", func() { opts.Change = map[string]any{"colour": "red"} }, "spec.colour"),
		Entry("a mistyped field", "none", "", func() { opts.Manifests = manifests(strings.Replace(sample, "providerConfig", "config", 1)) }, "spec.config"),
		Entry("a kind without its CRD", "none", "", func() { opts.Manifests = manifests(strings.Replace(sample, "Extension", "Widget", 1)) }, "--crds"),
		Entry("no extension object", "none", "", func() { opts.Manifests = manifests(`{apiVersion: v1, kind: Secret, metadata: {name: a}}`) }, "no extension object"),
		Entry("an object that lives in a real cluster", "none", "create", func() { opts.Manifests[0].SetUID("live") }, "would delete what it has made there"),
		Entry("a deletion that takes what was there first", "none", "create", func() {
			Expect(os.WriteFile(filepath.Join(outside, "theirs"), []byte("old"), 0o600)).To(Succeed())
		}, "./theirs:old"),
		Entry("two of them", "none", "", func() { opts.Manifests = manifests(sample, sample) }, "one at a time"),
		Entry("a move of what cannot move", "none", "migrate", func() { opts.Manifests = manifests(strings.Replace(sample, "Extension", "Bastion", 1)) }, "never migrated"),
	)
})

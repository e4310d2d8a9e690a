package migration_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/pkg/operation"
)

var _ = Describe("trellis status", func() {
	BeforeEach(needSeeds)

	It("shows each object's operation, and why it waits or fails", func(ctx context.Context) {
		t := newTeam(ctx)
		t.add(ctx, t.extension("changed"), t.extension("paused"))
		stray := t.extension("stray")
		stray.Spec.Type = "un\x1b]0;served"
		a.create(ctx, stray)
		a.patch(ctx, t.extension("changed"), `{"spec":{"providerConfig":{"size":2}}}`)
		a.annotate(ctx, t.extension("paused"), operation.AnnotationPaused, "true")
		t.fail(a, "Reconcile", "no\nroom\u009b2J")
		addon := t.extension("addon")
		Expect(operation.Request(ctx, a.Client, addon, operation.Reconcile)).To(Succeed())
		Expect(operation.Wait(ctx, a.Client, addon)).To(MatchError(operation.ErrFailed))

		// This suite's controllers run in a manager of its own, which announces nothing.
		const unannounced = `no extension says that it serves the kind \w+ of type "[^"]+"`
		Expect(t.trellis(ctx, "status -n NS -o wide")).To(MatchRegexp(strings.NewReplacer("REST", ` +\w+ +Unknown +\w+ +<none> +`, "WHO", unannounced).Replace(
			`^NAME +TYPE +OPERATION +STATE +PROGRESS +AGE +HEALTH +FOR +ABOUT +MESSAGE
extension/addon +cloud +Reconcile +(Error|Processing) +\d+%RESTWHO; Error reconciling Extension: no room\\u009b2J
extension/changed +cloud +Create +Succeeded +100%RESTspec changed but not requested; WHO
extension/paused +cloud +Create +Succeeded +100%RESTpaused; WHO
extension/stray +un\\x1b\]0;served +<none> +<none> +0%RESTno extension has picked it up; WHO
widget/gear +cloud +Create +Succeeded +100%RESTWHO
$`)))
		Expect(t.trellis(ctx, "status -A widgets")).To(And(MatchRegexp(`^NAMESPACE +NAME`), MatchRegexp(t.namespace+` +widget/gear`), Not(ContainSubstring("extension/"))))
		Expect(t.trellis(ctx, "status -n NS -o name widget,ext")).To(And(ContainSubstring("widget/gear"), ContainSubstring("extension/addon")))
		for _, format := range []string{"json", "yaml"} {
			var list struct {
				Version int
				Items   []struct {
					Name, Waiting string
					Codes         []string
				}
			}
			Expect(yaml.Unmarshal([]byte(t.trellis(ctx, "status -n NS ext/addon ext/paused -o "+format)), &list)).To(Succeed())
			Expect(list).To(And(HaveField("Version", 1), HaveField("Items", HaveExactElements(
				HaveField("Codes", ConsistOf("ERR_INFRA_QUOTA_EXCEEDED")), HaveField("Waiting", "Paused")))))
		}
	})

	It("follows changes with --watch, until Ctrl-C", func(ctx context.Context) {
		t := newSmallTeam(ctx)
		watch := t.start(ctx, "status -n NS --watch")
		Eventually(watch).Should(gbytes.Say(`widget/gear .*Create +Succeeded`))
		Expect(t.trellis(ctx, "pause widget/gear -n NS")).To(Equal("widget/gear paused\n"))
		Eventually(watch).Should(gbytes.Say(`widget/gear .*paused`))
		Expect(t.trellis(ctx, "resume widget/gear -n NS")).To(Equal("widget/gear resumed\n"))
		a.annotate(ctx, t.home(), operation.AnnotationMovedTo, b.id(ctx))
		Eventually(watch).Should(gbytes.Say(`widget/gear .*the namespace has moved`))
		do(ctx, t.move)
		Eventually(watch).Should(gbytes.Say(`widget/gear .*deleted`))
		Expect(watch.Signal(os.Interrupt).Wait()).To(gexec.Exit())
	})

	It("serves a tenant who may read only one kind, in the context's namespace", func(ctx context.Context) {
		t := newTeam(ctx)
		t.allow(ctx, a, rule("extensions", "list"))
		config, err := clientcmd.LoadFromFile(a.Kubeconfig())
		Expect(err).NotTo(HaveOccurred())
		config.AuthInfos[a.name].Impersonate, config.Contexts[a.name].Namespace = t.namespace, t.namespace
		path := filepath.Join(GinkgoT().TempDir(), "kubeconfig")
		Expect(clientcmd.WriteToFile(*config, path)).To(Succeed())
		Eventually(func() []byte { return t.start(ctx, "status -o name --kubeconfig "+path).Wait().Out.Contents() }).Should(BeEquivalentTo("extension/addon\n"))
	})
})

var _ = Describe("trellis reconcile", func() {
	BeforeEach(needSeeds)

	var t *team
	BeforeEach(func(ctx context.Context) { t = newSmallTeam(ctx) })

	It("waits for its own request, and fails with the provider's error", func(ctx context.Context) {
		t.fail(a, "Reconcile", "no room")
		Expect(t.refused(ctx, "reconcile widget/gear -n NS --wait")).To(MatchRegexp(`in seed-a: widget/gear: .*no room \[ERR_INFRA_QUOTA_EXCEEDED\].*trellis status`))

		By("not taking the earlier failure for its own")
		Expect(t.trellis(ctx, "pause widget/gear -n NS")).To(HaveSuffix("paused\n"))
		waiting := t.start(ctx, "reconcile widget/gear -n NS --wait")
		Eventually(waiting.Err).Should(gbytes.Say("is paused.*trellis resume widget/gear -n " + t.namespace + "\n"))
		t.fail(a, "Reconcile", "")
		a.annotate(ctx, t.widget("gear"), operation.AnnotationPaused, "false")
		Expect(waiting.Wait()).To(And(gexec.Exit(0), gbytes.Say("widget/gear reconciled")))
	})

	It("never replaces another request, known to Trellis or not", func(ctx context.Context) {
		for _, other := range []string{"wait-for-state", "rotate-keys"} {
			a.annotate(ctx, t.widget("gear"), constants.GardenerOperation, other)
			Expect(t.refused(ctx, "reconcile widget/gear -n NS")).To(ContainSubstring("another request is pending (" + other + ")"))
			Expect(read(ctx, a, t.widget("gear")).Annotations).To(HaveKeyWithValue(constants.GardenerOperation, other))
		}
	})
})

package migration_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/operation"
)

const (
	dnsFinalizer = "extensions.gardener.cloud/dnsrecord"
	hold         = "other.test/hold"
	succeeded    = `"lastOperation":{"type":"Create","state":"Succeeded","progress":100,"description":"","lastUpdateTime":"2025-01-01T00:00:00Z"}`
	// hurry is for an extension that is gone, and calm for one that is not.
	hurry, calm = " -n NS --patience 100ms", " -n NS --patience 2m"
)

// abandoned creates an object as an extension that has since gone has left it.
func abandoned[T actuator.Object](ctx context.Context, obj T, finalizer, status string) T {
	GinkgoHelper()
	a.create(ctx, obj)
	extension := client.FieldOwner("extension")
	before := objects.Copy(obj)
	controllerutil.AddFinalizer(obj, finalizer)
	Expect(a.Client.Patch(ctx, obj, client.MergeFrom(before), extension)).To(Succeed())
	Expect(a.Client.Status().Patch(ctx, obj, mergePatch(`{"status":{%s}}`, status), extension)).To(Succeed())
	return obj
}

func (t *team) address(name, secret string) *extensionsv1alpha1.DNSRecord {
	r := &extensionsv1alpha1.DNSRecord{ObjectMeta: t.meta(name)}
	r.Spec.Type, r.Spec.SecretRef.Name, r.Spec.Name, r.Spec.RecordType, r.Spec.Values = "rfc2136", secret, name+".example.test", "A", []string{"192.0.2.1"}
	return r
}

func (t *team) unserved(name string, finalizers ...string) *Widget {
	w := t.widget(name)
	w.Spec.Type, w.Finalizers = "gone", finalizers
	return w
}

func (t *team) dependent(ctx context.Context, owner client.Object) *corev1.ConfigMap {
	GinkgoHelper()
	owned := &corev1.ConfigMap{ObjectMeta: t.meta("of-" + owner.GetName())}
	Expect(controllerutil.SetOwnerReference(read(ctx, a, owner), owned, a.Client.Scheme())).To(Succeed())
	a.create(ctx, owned)
	return owned
}

func expectGone(ctx context.Context, all ...client.Object) {
	GinkgoHelper()
	for _, obj := range all {
		Expect(a.exists(ctx, obj)).To(BeFalse(), obj.GetName())
	}
}

var _ = Describe("trellis release", func() {
	BeforeEach(needSeeds)

	var t *team
	BeforeEach(func(ctx context.Context) { t = &team{namespace: a.Namespace(ctx)} })

	It("lets a current extension let go, even of a paused object, and keeps what the objects own", func(ctx context.Context) {
		t = newTeam(ctx)
		owned := t.dependent(ctx, t.widget("gear"))
		a.annotate(ctx, t.widget("gear"), operation.AnnotationPaused, "true")
		version := read(ctx, a, t.widget("gear")).ResourceVersion
		Expect(t.trellis(ctx, "release --all --dry-run -n NS")).To(ContainSubstring("widget/gear would be released\nwidget/gear would no longer own the ConfigMap of-gear\n"))
		Expect(t.refused(ctx, "release widget/gear extension/adon -n NS")).To(ContainSubstring("there is no extension/adon"))
		Expect(read(ctx, a, t.widget("gear")).ResourceVersion).To(Equal(version))

		Expect(t.trellis(ctx, "release widget --all"+calm)).To(Equal("widget/gear released\n"))
		Expect(t.trellis(ctx, "release extension/addon extension/addon"+calm)).To(Equal("extension/addon released\n"))
		for _, obj := range t.objects {
			expectGone(ctx, obj)
			Expect(world.Methods(nameOf(obj))).NotTo(ContainElement("Delete"))
		}
		Expect(read(ctx, a, owned).OwnerReferences).To(BeEmpty())
	})

	It("ends a deletion that is stuck, or held by a policy that cannot be read", func(ctx context.Context) {
		t = newTeam(ctx)
		t.fail(a, "Delete", "no way")
		a.annotate(ctx, t.extension("addon"), operation.AnnotationDeletionPolicy, "keep")
		for _, obj := range t.objects {
			Expect(a.Client.Delete(ctx, obj)).To(Succeed())
		}
		Eventually(t.trellis).WithArguments(ctx, "status -n NS").Should(And(ContainSubstring("no way"), ContainSubstring("neither orphan nor delete")))
		Expect(t.refused(ctx, "migrate NS --to-context seed-b")).To(ContainSubstring("the deletion of extension/addon is held, because"))
		Expect(t.trellis(ctx, "release --all"+calm)).To(And(ContainSubstring("widget/gear released; its deletion had begun"), Not(ContainSubstring("no extension"))))
		expectGone(ctx, t.widget("gear"), t.extension("addon"))
	})

	It("does without an extension, frees the Secrets that nothing else holds, and names the markers", func(ctx context.Context) {
		const held = "trellis.dev/dnsrecord.rfc2136"
		own, shared := t.secret("own", "x"), t.secret("shared", "x")
		own.Finalizers, shared.Finalizers = []string{held, hold, "trellis.dev/dnsrecord.aws-route53"}, []string{held}
		a.create(ctx, own, shared)
		www, first, never := t.address("www", "own"), t.address("first", "shared"), t.address("never", "own")
		first.Annotations = map[string]string{"trellis.dev/first-dns-place": `{"format":"dns.trellis.dev/v1","spec":{"name":"*.Old.example.test","recordType":"A"}}`}
		first.Finalizers = []string{dnsFinalizer, hold}
		for _, obj := range []client.Object{www, first, never} {
			obj.SetLabels(map[string]string{"leaves": "yes"})
		}
		a.create(ctx, first, never)
		abandoned(ctx, www, dnsFinalizer, succeeded+`,"state":{"format":"dns.trellis.dev/v1","places":[{"name":"www.example.test","recordType":"A"}]}`)
		stays := abandoned(ctx, t.address("stays", "shared"), dnsFinalizer, succeeded)
		owned := t.dependent(ctx, www)
		Expect(a.Client.Delete(ctx, www)).To(Succeed())

		Expect(t.trellis(ctx, "release -l leaves=yes"+hurry)).To(And(
			ContainSubstring("dnsrecord/www: no extension has answered, so its ownership marker remains: TXT _trellis-a.www.example.test\n"),
			ContainSubstring("TXT _trellis-a-wildcard.old.example.test"), ContainSubstring(`remove their finalizers ["other.test/hold"]`),
			ContainSubstring("dnsrecord/never released\n"), Not(ContainSubstring("never:")), ContainSubstring("update delete")))
		expectGone(ctx, www, never)
		Expect(read(ctx, a, first)).To(And(HaveField("Finalizers", ConsistOf(hold)), HaveField("DeletionTimestamp", Not(BeNil()))))
		Expect(read(ctx, a, stays).ResourceVersion).To(Equal(stays.ResourceVersion))
		Expect(read(ctx, a, own).Finalizers).To(Equal([]string{hold, "trellis.dev/dnsrecord.aws-route53"}))
		Expect(read(ctx, a, shared).Finalizers).To(ConsistOf(held))
		Expect(read(ctx, a, owned).OwnerReferences).To(BeEmpty())
	})

	It("never shows a deletion to an extension that puts its finalizer back", func(ctx context.Context) {
		abandoned(ctx, t.address("www", "dns"), dnsFinalizer, succeeded)
		events, err := a.Client.Watch(ctx, &extensionsv1alpha1.DNSRecordList{}, client.InNamespace(t.namespace))
		Expect(err).NotTo(HaveOccurred())
		defer events.Stop()
		session := t.start(ctx, "release dnsrecord/www"+hurry)
		for putBack := 0; ; {
			var event watch.Event
			Eventually(events.ResultChan()).WithPolling(0).Should(Receive(&event))
			if event.Type == watch.Deleted {
				break
			}
			obj := event.Object.(*extensionsv1alpha1.DNSRecord)
			Expect(obj.DeletionTimestamp).To(BeNil())
			if putBack < 2 && controllerutil.AddFinalizer(obj, dnsFinalizer) && a.Client.Update(ctx, obj) == nil {
				putBack++
			}
		}
		Eventually(session).Should(gexec.Exit(0))
	})

	It("asks which finalizer is the extension's where it cannot tell", func(ctx context.Context) {
		renamed := t.extension("renamed")
		renamed.Spec.Type, renamed.Finalizers = "gone", []string{"extensions.gardener.cloud/another-controller"}
		abandoned(ctx, renamed, "extensions.gardener.cloud/suffix", succeeded)
		custom := abandoned(ctx, t.unserved("custom", hold), "acme.test/widgets", succeeded)

		for _, flag := range []string{"", " --finalizer acme.test/mistyped"} {
			Expect(t.refused(ctx, "release --all"+hurry+flag)).To(MatchRegexp(`widget/custom is not released: .*\["acme.test/widgets"\].*--finalizer=NAME`))
			Expect(read(ctx, a, custom)).To(And(HaveField("Finalizers", HaveLen(2)), HaveField("DeletionTimestamp", BeNil())))
			Expect(read(ctx, a, renamed)).To(And(HaveField("Finalizers", ConsistOf(HaveSuffix("another-controller"))), HaveField("DeletionTimestamp", Not(BeNil()))))
		}
		Expect(t.trellis(ctx, "release widget/custom --finalizer acme.test/widgets"+hurry)).To(ContainSubstring("its marks remain"))
		Expect(read(ctx, a, custom)).To(And(HaveField("Finalizers", ConsistOf(hold)), HaveField("DeletionTimestamp", Not(BeNil()))))
	})

	It("leaves an object safe when it is interrupted, which the other commands respect, and finishes when run again", func(ctx context.Context) {
		t = newSmallTeam(ctx)
		obj := abandoned(ctx, t.unserved("left"), "example.test/widget", succeeded)
		session := t.start(ctx, "release widget/left"+calm)
		Eventually(func() bool { return contract.Releasing(read(ctx, a, obj)) }).Should(BeTrue())
		Eventually(session.Signal(os.Interrupt)).Should(gexec.Exit(1))
		Expect(string(session.Err.Contents())).To(ContainSubstring("the same command releases them"))
		Expect(read(ctx, a, obj)).To(And(HaveField("Annotations", HaveKeyWithValue(operation.AnnotationPaused, "true")), HaveField("DeletionTimestamp", BeNil())))

		Expect(t.trellis(ctx, "status widget/left -n NS")).To(ContainSubstring("being released"))
		for _, line := range []string{"resume widget/left -n NS", "reconcile widget/left -n NS", "migrate NS --to-context seed-b"} {
			Expect(t.refused(ctx, line)).To(MatchRegexp("widget/left is being released; finish that.*trellis release"), line)
		}
		path := filepath.Join(GinkgoT().TempDir(), "team.yaml")
		t.trellis(ctx, "backup NS -o "+path)
		Expect(os.ReadFile(path)).To(And(ContainSubstring("name: gear"), Not(ContainSubstring("name: left"))))

		t.trellis(ctx, "release widget/left"+hurry)
		expectGone(ctx, obj)
	})

	It("says what marks the extension could not take off", func(ctx context.Context) {
		t.add(ctx, t.extension(marksStick))
		Expect(t.trellis(ctx, "release extension/"+marksStick+calm)).To(MatchRegexp(`released\nextension/\S+: .*the tag is stuck`))
	})

	It("refuses an object in the middle of a move, and changes nothing", func(ctx context.Context) {
		waiting := t.unserved("waiting")
		waiting.Annotations = map[string]string{"gardener.cloud/operation": string(operation.WaitForState)}
		other := t.address("other", "dns")
		a.create(ctx, waiting, other)
		Expect(t.refused(ctx, "release --all -n NS")).To(ContainSubstring("widget/waiting is in the middle of a move"))
		Expect(read(ctx, a, other).ObjectMeta).To(HaveField("Annotations", BeEmpty()))
	})

	DescribeTable("refuses a line that does not say what to release", func(ctx context.Context, args, message string) {
		Expect(t.refused(ctx, strings.TrimSpace("release -n NS "+args))).To(ContainSubstring(message))
	},
		Entry("nothing", "", "needs KIND/NAME"),
		Entry("only a kind", "widget", "needs KIND/NAME"),
		Entry("an empty selector", "--selector=", "needs KIND/NAME"),
		Entry("a bad selector", "-l a=b=c", "is not a selector"),
		Entry("a name and --all", "widget/gear --all", "only one of"),
		Entry("a selector and --all", "-l a=b --all", "only one of"),
	)
})

// marksStick names the objects whose marks cannot be taken off.
const marksStick = "sticky"

func takeMarksOff(obj metav1.Object) error {
	if obj.GetName() == marksStick {
		return actuator.Terminal(errors.New("the tag is stuck"))
	}
	return nil
}

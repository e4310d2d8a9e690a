package fastjson_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing/iotest"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/transport"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/fastjson"
	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

var (
	seed     *testenv.Seed
	needSeed = specs.Once(func(ctx context.Context) { seed = testenv.StartSeed(ctx) })
)

// cutting breaks each body off after its first bytes, as a lost connection does.
type cutting struct{ next http.RoundTripper }

func (c cutting) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := c.next.RoundTrip(req)
	if err == nil && strings.Contains(req.URL.Path, "/extensions") && strings.Contains(req.URL.Path, "/namespaces/") {
		resp.Body = struct {
			io.Reader
			io.Closer
		}{io.MultiReader(io.LimitReader(resp.Body, 100), iotest.ErrReader(io.ErrUnexpectedEOF)), resp.Body}
	}
	return resp, err
}

func cut(next http.RoundTripper) http.RoundTripper { return cutting{next} }

func connect(wrappers ...transport.WrapperFunc) client.WithWatch {
	GinkgoHelper()
	config := rest.CopyConfig(seed.Config())
	config.Wrap(transport.Wrappers(wrappers...))
	c, err := client.NewWithWatch(config, client.Options{Scheme: testenv.Scheme()})
	Expect(err).NotTo(HaveOccurred())
	return c
}

func sourceOf(c client.WithWatch, list client.ObjectList, namespace string) *toolscache.ListWatch {
	return &toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			list := list.DeepCopyObject().(client.ObjectList)
			return list, c.List(ctx, list, client.InNamespace(namespace))
		},
		WatchFuncWithContext: func(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
			return c.Watch(ctx, list, &client.ListOptions{Namespace: namespace, Raw: &opts})
		},
	}
}

var _ = Describe("On a real server", func() {
	var obj *extensionsv1alpha1.Extension
	label := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"a":"b"}}}`))
	stored := func(ctx context.Context) *extensionsv1alpha1.Extension {
		stored := &extensionsv1alpha1.Extension{}
		Expect(seed.Client.Get(ctx, client.ObjectKeyFromObject(obj), stored)).To(Succeed())
		return stored
	}
	plain := func(c client.WithWatch) *toolscache.ListWatch {
		return sourceOf(c, &extensionsv1alpha1.ExtensionList{}, obj.Namespace)
	}
	fast := func(c client.WithWatch) toolscache.ListerWatcherWithContext {
		return fastjson.Source(plain(c), obj, fastjson.Slimming{})
	}
	watching := func(ctx context.Context, source toolscache.WatcherWithContext, from string) <-chan watch.Event {
		watcher, err := source.WatchWithContext(ctx, metav1.ListOptions{ResourceVersion: from})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(watcher.Stop)
		return watcher.ResultChan()
	}
	BeforeEach(needSeed)
	BeforeEach(func(ctx context.Context) {
		obj = &extensionsv1alpha1.Extension{ObjectMeta: metav1.ObjectMeta{Namespace: seed.Namespace(ctx), Name: "a"}}
		obj.Spec.Type, obj.Spec.ProviderConfig = "a", &runtime.RawExtension{Raw: []byte(`{"n":1}`)}
		Expect(seed.Client.Create(ctx, obj)).To(Succeed())
	})

	DescribeTable("a patch leaves the object as it is stored", func(ctx context.Context, wrapper transport.WrapperFunc) {
		c, before := fastjson.Client(connect(wrapper)), obj.DeepCopy()
		obj.Labels, obj.Status.ObservedGeneration = map[string]string{"a": "b"}, 7
		Expect(c.Patch(ctx, obj, client.MergeFrom(before))).To(Succeed())
		Expect(obj).To(And(Equal(stored(ctx)), HaveField("Labels", HaveLen(1)), HaveField("Status.ObservedGeneration", BeZero())))
		obj.Status.ObservedGeneration = 7
		Expect(c.Status().Patch(ctx, obj, client.MergeFrom(before))).To(Succeed())
		Expect(obj).To(And(Equal(stored(ctx)), HaveField("Status.ObservedGeneration", int64(7))))
	}, Entry("with the transport", fastjson.Transport), Entry("without it", nil))

	It("a refused patch and a broken reply are errors, and leave the object alone", func(ctx context.Context) {
		before := obj.DeepCopy()
		Expect(fastjson.Client(connect(cut, fastjson.Transport)).Patch(ctx, obj, label)).To(MatchError(ContainSubstring("reading the reply to a patch")))
		stale := client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})
		Expect(fastjson.Client(connect(fastjson.Transport)).Status().Patch(ctx, obj, stale)).To(MatchError(apierrors.IsConflict, "a conflict"))
		Expect(obj).To(Equal(before))
	})

	It("lists and events are those of client-go, errors included", func(ctx context.Context) {
		ours, theirs := fast(connect(fastjson.Transport)), plain(seed.Client)
		expected, err := theirs.ListWithContext(ctx, metav1.ListOptions{})
		Expect(expected, err).To(HaveField("Items", HaveLen(1)))
		Expect(ours.ListWithContext(ctx, metav1.ListOptions{})).To(HaveField("Items", expected.(*extensionsv1alpha1.ExtensionList).Items))

		ourEvents, theirEvents := watching(ctx, ours, ""), watching(ctx, theirs, "")
		expectEvent := func(eventType watch.EventType) {
			var event watch.Event
			Eventually(theirEvents).Should(Receive(&event, HaveField("Type", eventType)))
			Eventually(ourEvents).Should(Receive(Equal(event)))
		}
		expectEvent(watch.Added)
		Expect(seed.Client.Patch(ctx, obj, label)).To(Succeed())
		expectEvent(watch.Modified)
		Expect(seed.Client.Delete(ctx, obj)).To(Succeed())
		expectEvent(watch.Deleted)

		var event watch.Event
		Eventually(watching(ctx, ours, "1")).Should(Receive(&event))
		Expect(apierrors.FromObject(event.Object)).To(MatchError(apierrors.IsResourceExpired, "too old"))
	})

	It("managed fields, and nothing else, are skipped for those who ask", func(ctx context.Context) {
		c := connect(fastjson.Transport)
		Expect(fastjson.Client(c).Patch(ctx, obj, fastjson.Lean{Patch: label})).To(Succeed())
		expected := stored(ctx)
		Expect(expected.ManagedFields).NotTo(BeEmpty())
		expected.ManagedFields = nil
		Expect(obj).To(Equal(expected))

		source := fastjson.Source(plain(c), obj, fastjson.Slimming{SkipManagedFields: true})
		Expect(source.ListWithContext(ctx, metav1.ListOptions{})).To(HaveField("Items", ConsistOf(HaveField("ObjectMeta", expected.ObjectMeta))))
		Eventually(watching(ctx, source, "")).Should(Receive(Equal(watch.Event{Type: watch.Added, Object: expected})))
	})

	It("a broken list is an error, and a broken watch just ends", func(ctx context.Context) {
		source := fast(connect(cut, fastjson.Transport))
		Expect(source.ListWithContext(ctx, metav1.ListOptions{})).Error().To(MatchError(io.ErrUnexpectedEOF))
		Expect(<-watching(ctx, source, "")).To(BeZero(), "no error event comes before the channel is closed")
	})

	It("each Cluster of a list is slimmed", func(ctx context.Context) {
		cluster := &extensionsv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: obj.Namespace}}
		cluster.Spec.Shoot.Raw, cluster.Spec.CloudProfile.Raw = []byte(`{}`), []byte(`{"large":true}`)
		Expect(seed.Client.Create(ctx, cluster)).To(Succeed())
		source := fastjson.Source(sourceOf(connect(fastjson.Transport), &extensionsv1alpha1.ClusterList{}, ""), cluster, fastjson.Slimming{
			Cluster: func(read *extensionsv1alpha1.Cluster) { read.Spec.CloudProfile.Raw = read.Spec.CloudProfile.Raw[2:7] },
		})
		Expect(source.ListWithContext(ctx, metav1.ListOptions{})).To(HaveField("Items", ConsistOf(HaveField("Spec.CloudProfile.Raw", []byte("large")))))
	})
})

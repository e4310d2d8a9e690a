package controller_test

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	gomegatypes "github.com/onsi/gomega/types"
	"go.uber.org/mock/gomock"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/actuator/mock"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/controller"
	"github.com/trellis-kit/trellis/pkg/operation"
)

type record = *extensionsv1alpha1.DNSRecord

const (
	requestKey      = "gardener.cloud/operation"
	timestampKey    = "gardener.cloud/timestamp"
	recordFinalizer = "extensions.gardener.cloud/dnsrecord"
	otherFinalizer  = "example.test/other"
)

var anything = gomock.Any()

// rig is a real manager around a mock actuator, with one object in a namespace of its own. The namespace's name
// is also the spec.type, so that no spec meets another's objects. An unexpected call fails the spec.
type rig[T actuator.Object] struct {
	ctx       context.Context
	namespace string
	scheme    *runtime.Scheme
	obj       T
	mocks     *gomock.Controller
	mock      *mock.MockActuator[T]
	funcs     actuator.Funcs[T]
	opts      controller.Options
	traffic   testenv.Traffic
	// config is the extension's.
	config *rest.Config
	// cached, if set, selects the objects that the extension watches, as a shard's does.
	cached labels.Selector
	// lastRead is the version of the object that the latest pass began with.
	lastRead atomic.Pointer[string]
	log      *gbytes.Buffer
	stop     func()
}

func newRig[T actuator.Object](build func(metav1.ObjectMeta, extensionsv1alpha1.DefaultSpec) T) *rig[T] {
	needSeed()
	ctx, cancel := context.WithCancel(context.Background())
	DeferCleanup(cancel)
	r := &rig[T]{ctx: ctx, scheme: seed.Client.Scheme(), namespace: seed.Namespace(ctx), mocks: gomock.NewController(GinkgoT()), log: gbytes.NewBuffer(), config: seed.Config()}
	r.mock = mock.NewMockActuator[T](r.mocks)
	r.funcs = actuator.FuncsOf(r.mock)
	r.opts = controller.Options{Types: []string{r.namespace}, MinBackoff: 20 * time.Millisecond}
	r.obj = build(metav1.ObjectMeta{Namespace: r.namespace, Name: "subject"}, extensionsv1alpha1.DefaultSpec{Type: r.namespace})
	return r
}

func newRecord(meta metav1.ObjectMeta, spec extensionsv1alpha1.DefaultSpec) record {
	return &extensionsv1alpha1.DNSRecord{ObjectMeta: meta, Spec: extensionsv1alpha1.DNSRecordSpec{
		DefaultSpec: spec, SecretRef: corev1.SecretReference{Name: "credentials"},
		Name: "a.example.test", RecordType: "A", Values: []string{"192.0.2.1"},
	}}
}

func (r *rig[T]) newManager() manager.Manager {
	GinkgoHelper()
	restConfig := rest.CopyConfig(r.config)
	restConfig.Wrap(r.traffic.Wrap)
	logger := funcr.New(func(_, line string) { _, _ = fmt.Fprintln(r.log, line); GinkgoWriter.Println(line) }, funcr.Options{})
	mgr, err := manager.New(restConfig, manager.Options{
		Scheme: r.scheme, Logger: logger, Metrics: metricsserver.Options{BindAddress: "0"},
		Client: client.Options{Cache: &client.CacheOptions{DisableFor: []client.Object{&corev1.Secret{}}}},
		NewCache: func(config *rest.Config, opts cache.Options) (cache.Cache, error) {
			if r.cached != nil {
				opts.ByObject = map[client.Object]cache.ByObject{objects.New[T](): {Label: r.cached}}
			}
			inner, err := cache.New(config, opts)
			return readNotingCache[T]{inner, r}, err
		},
		Controller: config.Controller{SkipNameValidation: new(true), Logger: logger},
	})
	Expect(err).NotTo(HaveOccurred())
	return mgr
}

type readNotingCache[T actuator.Object] struct {
	cache.Cache
	r *rig[T]
}

func (c readNotingCache[T]) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	err := c.Cache.Get(ctx, key, obj, opts...)
	if _, ours := obj.(T); ours && key.Name == c.r.obj.GetName() {
		c.r.lastRead.Store(new(obj.GetResourceVersion()))
	}
	return err
}

// settle returns once a pass over the object as it is now has ended: it wakes the object twice, and the second pass
// can begin only after the first. So whatever that pass would do has been done.
func (r *rig[T]) settle() {
	GinkgoHelper()
	for range 2 {
		woken := objects.Blank(r.obj)
		mergePatch(r.ctx, woken, `{"metadata":{"annotations":{"example.test/woken":%q}}}`, r.get().GetResourceVersion())
		Eventually(func() bool {
			read := r.lastRead.Load()
			return read != nil && *read != "" && !objects.Older(*read, woken.GetResourceVersion())
		}).Should(BeTrue())
	}
}

// writes returns every request for the object itself, so any read of it too.
func (r *rig[T]) writes() []testenv.Request {
	return r.traffic.Requests(testenv.About("dnsrecords/" + r.obj.GetName()))
}

func (r *rig[T]) createSibling(name string, edits ...func(T)) {
	GinkgoHelper()
	sibling := objects.Copy(r.obj)
	sibling.SetName(name)
	for _, edit := range edits {
		edit(sibling)
	}
	Expect(seed.Client.Create(r.ctx, sibling)).To(Succeed())
}

func (r *rig[T]) start() {
	GinkgoHelper()
	mgr := r.newManager()
	Expect(controller.Add(mgr, r.funcs, r.opts)).To(Succeed())
	r.run(mgr)
}

func (r *rig[T]) run(mgr manager.Manager) {
	ctx, cancel := context.WithCancel(r.ctx)
	stopped := make(chan error, 1)
	go func() { stopped <- mgr.Start(ctx) }()
	r.stop = sync.OnceFunc(func() {
		cancel()
		Eventually(stopped).Should(Receive(Succeed()))
	})
	DeferCleanup(r.stop)
}

// running starts the controller and returns once the object has been created successfully.
func (r *rig[T]) running() {
	GinkgoHelper()
	r.onReconcile()
	r.start()
	r.create()
	r.await("Create/Succeeded")
}

func (r *rig[T]) create() {
	GinkgoHelper()
	Expect(seed.Client.Create(r.ctx, objects.Copy(r.obj))).To(Succeed())
}

func (r *rig[T]) delete() {
	GinkgoHelper()
	Expect(seed.Client.Delete(r.ctx, objects.Blank(r.obj))).To(Succeed())
}

func (r *rig[T]) get() T {
	GinkgoHelper()
	obj := objects.Blank(r.obj)
	Expect(seed.Client.Get(r.ctx, client.ObjectKeyFromObject(obj), obj)).To(Succeed())
	return obj
}

func (r *rig[T]) isGone() bool {
	return apierrors.IsNotFound(seed.Client.Get(r.ctx, client.ObjectKeyFromObject(r.obj), objects.Blank(r.obj)))
}

func (r *rig[T]) await(lastOperation string) T {
	GinkgoHelper()
	var obj T
	Eventually(func() string { obj = r.get(); return stateOf(obj) }).Should(Equal(lastOperation))
	return obj
}

func (r *rig[T]) request(name operation.Name) T {
	GinkgoHelper()
	obj := objects.Blank(r.obj)
	Expect(operation.Request(r.ctx, seed.Client, obj, name)).To(Succeed())
	return obj
}

// carryOut makes a request and waits until it is done.
func (r *rig[T]) carryOut(name operation.Name) T {
	GinkgoHelper()
	obj := r.request(name)
	ctx, cancel := context.WithTimeout(r.ctx, 30*time.Second)
	defer cancel()
	Expect(operation.Wait(ctx, seed.Client, obj)).To(Succeed())
	return obj
}

func (r *rig[T]) patch(format string, args ...any) {
	GinkgoHelper()
	mergePatch(r.ctx, objects.Blank(r.obj), format, args...)
}

func (r *rig[T]) annotate(key, value string) {
	GinkgoHelper()
	r.patch(`{"metadata":{"annotations":{%q:%q}}}`, key, value)
}

func (r *rig[T]) unannotate(key string) {
	GinkgoHelper()
	r.patch(`{"metadata":{"annotations":{%q:null}}}`, key)
}

func (r *rig[T]) editStatus(edit func(T)) {
	GinkgoHelper()
	before := r.get()
	after := objects.Copy(before)
	edit(after)
	Expect(seed.Client.Status().Patch(r.ctx, after, client.MergeFrom(before))).To(Succeed())
}

func mergePatch(ctx context.Context, obj client.Object, format string, args ...any) {
	GinkgoHelper()
	Expect(seed.Client.Patch(ctx, obj, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...)))).To(Succeed())
}

func (r *rig[T]) patchNamespace(body string) {
	GinkgoHelper()
	mergePatch(r.ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: r.namespace}}, "%s", body)
}

func (r *rig[T]) becomeShootNamespace() {
	GinkgoHelper()
	r.patchNamespace(`{"metadata":{"labels":{"gardener.cloud/role":"shoot"}}}`)
}

// putShoot creates or replaces the namespace's Cluster.
func (r *rig[T]) putShoot(shoot gardencorev1beta1.Shoot) {
	GinkgoHelper()
	putShoot(r.ctx, seed.Client, r.namespace, jsonOf(shoot))
}

func putShoot(ctx context.Context, c client.Client, namespace string, shoot []byte) {
	GinkgoHelper()
	resource := &extensionsv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: namespace}}
	Expect(controllerutil.CreateOrUpdate(ctx, c, resource, func() error {
		resource.Spec = extensionsv1alpha1.ClusterSpec{Shoot: runtime.RawExtension{Raw: shoot}, CloudProfile: runtime.RawExtension{Raw: []byte("{}")}}
		return nil
	})).Error().NotTo(HaveOccurred())
}

func jsonOf(shoot gardencorev1beta1.Shoot) []byte {
	GinkgoHelper()
	raw, err := json.Marshal(shoot)
	Expect(err).NotTo(HaveOccurred())
	return raw
}

func (r *rig[T]) events() []string {
	GinkgoHelper()
	list := &eventsv1.EventList{}
	Expect(seed.Client.List(r.ctx, list, client.InNamespace(r.namespace))).To(Succeed())
	var lines []string
	for _, event := range list.Items {
		lines = append(lines, event.Type+" "+event.Reason+": "+event.Note)
	}
	return lines
}

func (r *rig[T]) onReconcile() *mock.MockActuatorReconcileCall[T] {
	return r.mock.EXPECT().Reconcile(anything, anything, anything, anything)
}

func (r *rig[T]) onRestore() *mock.MockActuatorRestoreCall[T] {
	return r.mock.EXPECT().Restore(anything, anything, anything, anything)
}

func (r *rig[T]) onMigrate() *mock.MockActuatorMigrateCall[T] {
	return r.mock.EXPECT().Migrate(anything, anything, anything, anything)
}

func (r *rig[T]) onDelete() *mock.MockActuatorDeleteCall[T] {
	return r.mock.EXPECT().Delete(anything, anything, anything, anything)
}

// do adapts a function that needs only the context and the object.
func do[T actuator.Object](f func(context.Context, T) error) actuator.Func[T] {
	return func(ctx context.Context, _ logr.Logger, obj T, _ *cluster.Cluster) error {
		defer GinkgoRecover()
		return f(ctx, obj)
	}
}

// gate is a call that blocks until the spec hands it its result.
type gate struct {
	entered chan struct{}
	result  chan error
}

func newGate() *gate { return &gate{entered: make(chan struct{}, 100), result: make(chan error)} }

func (g *gate) call(ctx context.Context, _ logr.Logger, _ record, _ *cluster.Cluster) error {
	g.entered <- struct{}{}
	select {
	case err := <-g.result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (g *gate) awaitEntry() {
	GinkgoHelper()
	Eventually(g.entered).Should(Receive())
}

func stateOf(obj actuator.Object) string {
	if last := obj.GetExtensionStatus().GetLastOperation(); last != nil {
		return fmt.Sprintf("%s/%s", last.Type, last.State)
	}
	return ""
}

func haveCondition(conditionType gardencorev1beta1.ConditionType, status gardencorev1beta1.ConditionStatus) gomegatypes.GomegaMatcher {
	return WithTransform(func(obj actuator.Object) []gardencorev1beta1.Condition {
		return obj.GetExtensionStatus().GetConditions()
	},
		ContainElement(And(HaveField("Type", conditionType), HaveField("Status", status))))
}

func failWith(text string, codes ...gardencorev1beta1.ErrorCode) gomegatypes.GomegaMatcher {
	return WithTransform(func(obj actuator.Object) *gardencorev1beta1.LastError { return obj.GetExtensionStatus().GetLastError() },
		And(Not(BeNil()), HaveField("Description", ContainSubstring(text)), HaveField("Codes", ConsistOf(codes))))
}

func haveRequest(name operation.Name) gomegatypes.GomegaMatcher {
	return WithTransform(func(obj actuator.Object) operation.Name { return operation.Name(obj.GetAnnotations()[requestKey]) }, Equal(name))
}

// watch returns every later version of the object.
func (r *rig[T]) watch() <-chan T {
	GinkgoHelper()
	from := &client.ListOptions{Namespace: r.namespace, Raw: &metav1.ListOptions{ResourceVersion: r.get().GetResourceVersion()}}
	watcher, err := seed.Client.Watch(r.ctx, &extensionsv1alpha1.DNSRecordList{}, from)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(watcher.Stop)
	versions := make(chan T, 100)
	go func() {
		for event := range watcher.ResultChan() {
			if obj, ok := event.Object.(T); ok {
				versions <- obj
			}
		}
	}()
	return versions
}

// Package webhooktest calls a webhook as an API server would, with no server, and checks that a mutator behaves.
package webhooktest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"

	jsonpatch "github.com/evanphx/json-patch/v5"
	druidv1alpha1 "github.com/gardener/etcd-druid/api/core/v1alpha1"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/uuid"
	vpav1 "k8s.io/autoscaler/vertical-pod-autoscaler/pkg/apis/autoscaling.k8s.io/v1"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/internal/standin"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook"
)

// defaultNamespace is the shoot's, unless the object says otherwise.
const defaultNamespace = "shoot--test--test"

// TB is what this package needs of a test. A *testing.T has it, and so has GinkgoT().
type TB interface {
	Helper()
	// Fatalf must not return.
	Fatalf(format string, args ...any)
}

// Request is a create or an update, and what the webhook finds around it. None of its objects is changed.
type Request[T client.Object] struct {
	// New is required. With Old, the request is an update.
	New, Old T
	// Shoot, if set, is in the Cluster of the shoot's namespace. That is New's, and shoot--test--test if New has none or
	// the webhook is one in shoots. For a Seed or CloudProfile too, put the Resource of a cluster.Contents among Objects instead.
	Shoot *gardencorev1beta1.Shoot
	// Objects are what the webhook can read.
	Objects []client.Object
	// AddToScheme adds kinds of your own to those of Kubernetes, Gardener and the control-plane hooks.
	AddToScheme func(*runtime.Scheme) error
	// Client takes the place of Shoot, Objects and AddToScheme, for a test that has a client of its own, makes a read fail,
	// or looks at what the webhook wrote.
	Client client.Client

	Subresource string
	User        authenticationv1.UserInfo
}

// Call returns the object as the webhook leaves it, or its denial as an *errors.StatusError. The webhook's selectors are
// not asked, and the object gets no defaults from a server. A request that the webhook cannot take fails the test.
func Call[T client.Object](t TB, hook webhook.Webhook, req Request[T]) (T, error) {
	t.Helper()
	c := newCaller(t, hook, req)
	result, err := c.send(c.sample, c.old)
	if err != nil {
		var none T
		return none, err
	}
	obj := objects.New[T]()
	c.must(utiljson.Unmarshal(result, obj))
	// The kind was only added for the wire.
	obj.GetObjectKind().SetGroupVersionKind(req.New.GetObjectKind().GroupVersionKind())
	return obj, nil
}

// caller sends JSON to one webhook, with the surroundings of one Request.
type caller struct {
	t           TB
	handler     admission.Handler
	namespace   string
	request     admissionv1.AdmissionRequest
	sample, old []byte
}

func newCaller[T client.Object](t TB, hook webhook.Webhook, req Request[T]) *caller {
	t.Helper()
	c := &caller{t: t, namespace: defaultNamespace}
	if isNil(req.New) {
		c.must(errors.New("the Request has no object; set New"))
	}
	if hook.Target == webhook.Seed {
		c.namespace = cmp.Or(req.New.GetNamespace(), defaultNamespace)
	}
	seed := req.Client
	if seed == nil {
		seed = c.seed(req.AddToScheme, req.Shoot, req.Objects)
	} else if req.Shoot != nil || req.Objects != nil || req.AddToScheme != nil {
		c.must(errors.New("the Request has a Client, which would hide its Shoot, Objects and AddToScheme; put them into the client"))
	}
	kind, err := apiutil.GVKForObject(req.New, seed.Scheme())
	if err != nil {
		c.must(fmt.Errorf("%w; set Request.AddToScheme, or add it to the Client's scheme", err))
	}
	c.sample, c.old = c.encode(req.New, kind), c.encode(req.Old, kind)
	c.request = admissionv1.AdmissionRequest{
		Kind: metav1.GroupVersionKind(kind), SubResource: req.Subresource, UserInfo: req.User,
		Namespace: req.New.GetNamespace(), Name: req.New.GetName(),
	}
	if hook.Target == webhook.Seed && req.Shoot != nil {
		c.request.Namespace = c.namespace
	}
	c.handler, err = hook.Handler(seed)
	c.must(err)
	return c
}

func (c *caller) seed(addToScheme func(*runtime.Scheme) error, shoot *gardencorev1beta1.Shoot, others []client.Object) client.Client {
	c.t.Helper()
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, extensionsv1alpha1.AddToScheme, gardencorev1beta1.AddToScheme,
		druidv1alpha1.AddToScheme, vpav1.AddToScheme)
	if addToScheme != nil {
		kinds.Register(addToScheme)
	}
	c.must(kinds.AddToScheme(scheme))
	builder := fake.NewClientBuilder().WithScheme(scheme)
	if shoot != nil {
		cluster := &extensionsv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: c.namespace}}
		cluster.Spec.Shoot.Raw = c.encode(shoot, gardencorev1beta1.SchemeGroupVersion.WithKind("Shoot"))
		builder.WithObjects(cluster)
	}
	for _, obj := range others {
		builder.WithObjects(objects.Copy(obj))
	}
	return builder.Build()
}

func (c *caller) encode(obj client.Object, kind schema.GroupVersionKind) []byte {
	c.t.Helper()
	if isNil(obj) {
		return nil
	}
	obj = objects.Copy(obj)
	obj.GetObjectKind().SetGroupVersionKind(kind)
	raw, err := json.Marshal(obj)
	c.must(err)
	return raw
}

// send returns the patched object, or the denial.
func (c *caller) send(obj, old []byte) ([]byte, error) {
	c.t.Helper()
	response := c.ask(obj, old)
	if !response.Allowed && response.Result.Code == http.StatusBadRequest {
		c.must(errors.New(response.Result.Message))
	}
	return c.result(obj, response)
}

func (c *caller) ask(obj, old []byte) admission.Response {
	req := c.request
	req.UID, req.Operation, req.Object.Raw, req.OldObject.Raw = uuid.NewUUID(), admissionv1.Update, obj, old
	if old == nil {
		req.Operation = admissionv1.Create
	}
	ctx := log.IntoContext(context.Background(), logr.Discard())
	return c.handler.Handle(standin.WithCaller(ctx, c.namespace), admission.Request{AdmissionRequest: req})
}

func (c *caller) result(obj []byte, response admission.Response) ([]byte, error) {
	c.t.Helper()
	if !response.Allowed {
		return nil, &apierrors.StatusError{ErrStatus: *response.Result}
	}
	if len(response.Patch) == 0 {
		return obj, nil
	}
	patch, err := jsonpatch.DecodePatch(response.Patch)
	c.must(err)
	obj, err = patch.Apply(obj)
	c.must(err)
	return obj, nil
}

func (c *caller) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatalf("The webhook cannot be called: %v", err)
	}
}

func isNil(obj client.Object) bool { return obj == nil || reflect.ValueOf(obj).IsNil() }

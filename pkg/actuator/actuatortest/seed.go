package actuatortest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

// connect returns a function that gives each harness its cluster.
func connect[T actuator.Object](opts Options) (func() client.WithWatch, error) {
	scheme, builder := runtime.NewScheme(), runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, extensionsv1alpha1.AddToScheme)
	if opts.ResourceManager {
		builder.Register(resourcesv1alpha1.AddToScheme)
	}
	if opts.MachineController {
		builder.Register(machinev1alpha1.AddToScheme)
	}
	if opts.AddToScheme != nil {
		builder.Register(opts.AddToScheme)
	}
	if err := builder.AddToScheme(scheme); err != nil {
		return nil, fmt.Errorf("Options.AddToScheme: %w", err)
	}
	if _, _, err := scheme.ObjectKinds(objects.New[T]()); err != nil {
		return nil, fmt.Errorf("%T is not one of Gardener's kinds; set Options.AddToScheme to its package's AddToScheme", objects.New[T]())
	}
	if opts.APIServer == nil {
		return inMemory(scheme), nil
	}
	c, err := client.NewWithWatch(opts.APIServer, client.Options{Scheme: scheme})
	return func() client.WithWatch { return c }, err
}

// seed is the cluster as the test sees it. It remembers what was put there, so that it can be emptied again.
type seed struct {
	client.WithWatch
	// shared says that another harness populates the cluster too.
	shared bool

	mu      sync.Mutex
	created []objectRef
}

// objectRef names an object that the test or the actuator has created.
type objectRef struct {
	kind schema.GroupVersionKind
	key  client.ObjectKey
}

func (r objectRef) blank() *unstructured.Unstructured { return objects.Named(r.kind, r.key) }

// populate creates the namespace and what the actuator reads. A cluster-scoped object has no namespace.
func (s *seed) populate(ctx context.Context, namespace string, opts Options) error {
	given := slices.Clone(opts.Objects)
	if opts.Shoot != nil {
		given = append(given, clusterOf(opts.Shoot))
	}
	shoot := slices.ContainsFunc(given, func(obj client.Object) bool {
		_, isCluster := obj.(*extensionsv1alpha1.Cluster)
		return isCluster && cmp.Or(obj.GetName(), namespace) == namespace
	})
	if err := errors.Join(s.ensureNamespace(ctx, namespace), s.markNamespace(ctx, namespace, shoot)); err != nil {
		return err
	}
	for _, obj := range given {
		if err := s.add(ctx, obj, namespace); err != nil {
			return fmt.Errorf("creating the %T %q of Options.Objects: %w", obj, obj.GetName(), err)
		}
	}
	return nil
}

func (s *seed) add(ctx context.Context, given client.Object, home string) error {
	obj := objects.Blank(given) // A copy by way of JSON has its embedded objects encoded, as on a server.
	raw, err := json.Marshal(given)
	if err := cmp.Or(err, json.Unmarshal(raw, obj)); err != nil {
		return err
	}
	obj.SetResourceVersion("")
	switch obj.(type) {
	case *corev1.Namespace:
		return client.IgnoreAlreadyExists(s.Create(ctx, obj))
	case *corev1.Secret, *corev1.ConfigMap:
		obj.SetNamespace(cmp.Or(obj.GetNamespace(), home, metav1.NamespaceDefault))
	case *extensionsv1alpha1.Cluster:
		obj.SetName(cmp.Or(obj.GetName(), home))
	}
	if obj.GetNamespace() != home {
		if err := s.ensureNamespace(ctx, obj.GetNamespace()); err != nil {
			return err
		}
	}
	if err := s.Create(ctx, obj); s.shared && apierrors.IsAlreadyExists(err) {
		return nil
	} else if err != nil {
		return err
	}
	s.register(obj)
	return nil
}

func clusterOf(shoot *gardencorev1beta1.Shoot) *extensionsv1alpha1.Cluster {
	shoot = shoot.DeepCopy()
	shoot.SetGroupVersionKind(gardencorev1beta1.SchemeGroupVersion.WithKind("Shoot"))
	return &extensionsv1alpha1.Cluster{Spec: extensionsv1alpha1.ClusterSpec{
		Shoot:        runtime.RawExtension{Object: shoot},
		CloudProfile: runtime.RawExtension{Raw: []byte("{}")},
	}}
}

func (s *seed) ensureNamespace(ctx context.Context, name string) error {
	if name == "" {
		return nil
	}
	return client.IgnoreAlreadyExists(s.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
}

// markNamespace also takes the mark away, since a namespace on a real server outlasts the test that marked it.
func (s *seed) markNamespace(ctx context.Context, name string, shoot bool) error {
	if name == "" {
		return nil
	}
	namespace := &corev1.Namespace{}
	if err := s.Get(ctx, client.ObjectKey{Name: name}, namespace); err != nil {
		return err
	}
	if contract.IsShootNamespace(namespace) == shoot {
		return nil
	}
	if delete(namespace.Labels, constants.GardenRole); shoot {
		metav1.SetMetaDataLabel(&namespace.ObjectMeta, constants.GardenRole, constants.GardenRoleShoot)
	}
	return s.Update(ctx, namespace)
}

// register notes an object that has been created, so that it can be removed again. It leaves out namespaces, which an
// API server without controllers can never finish deleting.
func (s *seed) register(obj client.Object) {
	kind, err := s.GroupVersionKindFor(obj)
	r := objectRef{kind: kind, key: client.ObjectKeyFromObject(obj)}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil && kind.GroupKind() != (schema.GroupKind{Kind: "Namespace"}) && !slices.Contains(s.created, r) {
		s.created = append(s.created, r)
	}
}

func (s *seed) registered() []objectRef {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.created)
}

// Kinds returns the kinds of the objects that have been created. It stands in for discovery.
func (s *seed) Kinds() ([]schema.GroupVersionKind, error) {
	kinds := sets.New[schema.GroupVersionKind]()
	for _, r := range s.registered() {
		kinds.Insert(r.kind)
	}
	return kinds.UnsortedList(), nil
}

// purge removes the chosen objects among those that were created, whatever finalizers they have.
func (s *seed) purge(ctx context.Context, chosen func(*unstructured.Unstructured) bool) error {
	for _, r := range s.registered() {
		obj := r.blank()
		err := s.Get(ctx, r.key, obj)
		if err == nil && chosen(obj) {
			err = s.remove(ctx, obj)
		}
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("removing %s %s: %w", r.kind.Kind, r.key, err)
		}
	}
	return nil
}

func (s *seed) remove(ctx context.Context, obj client.Object) error {
	if len(obj.GetFinalizers()) > 0 {
		if err := s.Patch(ctx, obj, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))); err != nil {
			return err
		}
	}
	return s.Delete(ctx, obj)
}

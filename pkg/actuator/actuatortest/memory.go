package actuatortest

import (
	"errors"
	"reflect"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/meta/testrestmapper"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/uuid"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
)

// inMemory returns a function that makes an empty cluster.
func inMemory(scheme *runtime.Scheme) func() client.WithWatch {
	mapper := meta.NewLazyRESTMapperLoader(func() (meta.RESTMapper, error) { return testrestmapper.TestOnlyStaticRESTMapper(scheme), nil })
	decoder, withStatus := serializer.NewCodecFactory(scheme).UniversalDecoder(), customKindsWithStatus(scheme)
	return func() client.WithWatch {
		s := &store{ObjectTracker: clienttesting.NewObjectTracker(scheme, decoder), scheme: scheme}
		return fake.NewClientBuilder().WithScheme(scheme).WithRESTMapper(mapper).WithStatusSubresource(withStatus...).
			WithObjectTracker(s).WithInterceptorFuncs(s.shortcuts()).Build()
	}
}

func customKindsWithStatus(scheme *runtime.Scheme) []client.Object {
	var found []client.Object
	for kind, goType := range scheme.AllKnownTypes() {
		if clientgoscheme.Scheme.Recognizes(kind) {
			continue
		}
		_, hasStatus := goType.FieldByName("Status")
		if obj, ok := reflect.New(goType).Interface().(client.Object); ok && hasStatus {
			found = append(found, obj)
		}
	}
	return found
}

// store adds what the fake client lacks and the reconciler relies on: UIDs, generations, and writes that change
// nothing leaving the resourceVersion alone.
type store struct {
	clienttesting.ObjectTracker
	scheme *runtime.Scheme

	mu sync.Mutex
	// version is the last resourceVersion given out. It counts across objects, as a real server's does.
	version int
}

// assignVersion gives the object the next resourceVersion.
func (s *store) assignVersion(obj client.Object) {
	s.version = max(s.version, versionOf(obj)) + 1
	obj.SetResourceVersion(strconv.Itoa(s.version))
}

func versionOf(obj client.Object) int {
	version, _ := strconv.Atoi(obj.GetResourceVersion())
	return version
}

func conflict(resource schema.GroupVersionResource, obj client.Object) error {
	return apierrors.NewConflict(resource.GroupResource(), obj.GetName(), errors.New("the object has been modified"))
}

func (s *store) Create(resource schema.GroupVersionResource, obj runtime.Object, namespace string, opts ...metav1.CreateOptions) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	created := obj.(client.Object)
	s.assignVersion(created)
	created.SetUID(uuid.NewUUID())
	created.SetCreationTimestamp(metav1.NewTime(time.Now().Truncate(time.Second)))
	if _, hasSpec := reflect.TypeOf(obj).Elem().FieldByName("Spec"); hasSpec {
		created.SetGeneration(1)
	}
	foldStringData(obj)
	return s.ObjectTracker.Create(resource, obj, namespace, opts...)
}

// Update is given, as the fake client does it, the version that was read plus one.
func (s *store) Update(resource schema.GroupVersionResource, obj runtime.Object, namespace string, _ ...metav1.UpdateOptions) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := obj.(client.Object)
	stored, err := s.Get(resource, namespace, next.GetName())
	if err != nil {
		return err
	}
	old := stored.(client.Object)
	if versionOf(next) != versionOf(old)+1 {
		return conflict(resource, next)
	}
	foldStringData(next)
	next.SetUID(old.GetUID())
	next.SetCreationTimestamp(old.GetCreationTimestamp())
	next.SetGeneration(nextGeneration(old, next))

	next.SetResourceVersion(old.GetResourceVersion())
	old.GetObjectKind().SetGroupVersionKind(next.GetObjectKind().GroupVersionKind())
	if reflect.DeepEqual(old, next) {
		return nil
	}
	s.assignVersion(next)
	return s.ObjectTracker.Update(resource, next, namespace)
}

func (s *store) Patch(resource schema.GroupVersionResource, obj runtime.Object, namespace string, _ ...metav1.PatchOptions) error {
	return s.Update(resource, obj, namespace)
}

// Apply creates what is missing, which the plain tracker does not.
func (s *store) Apply(resource schema.GroupVersionResource, config runtime.Object, namespace string, opts ...metav1.PatchOptions) error {
	err := s.ObjectTracker.Apply(resource, config, namespace, opts...)
	if !apierrors.IsNotFound(err) {
		return err
	}
	obj, err := s.scheme.New(config.GetObjectKind().GroupVersionKind())
	if err == nil {
		err = s.scheme.Convert(config, obj, nil)
	}
	if err != nil {
		return err
	}
	return s.Create(resource, obj, namespace)
}

func nextGeneration(old, next client.Object) int64 {
	deleted := old.GetDeletionTimestamp() == nil && next.GetDeletionTimestamp() != nil
	if old.GetGeneration() > 0 && (deleted || !sameSpec(old, next)) {
		return old.GetGeneration() + 1
	}
	return old.GetGeneration()
}

// sameSpec falls back on decoded JSON, because a patch may reorder the bytes of a providerConfig.
func sameSpec(a, b client.Object) bool {
	specOf := func(obj client.Object) any { return reflect.ValueOf(obj).Elem().FieldByName("Spec").Interface() }
	if reflect.DeepEqual(specOf(a), specOf(b)) {
		return true
	}
	first, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(a)
	second, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(b)
	return reflect.DeepEqual(first["spec"], second["spec"])
}

func foldStringData(obj runtime.Object) {
	secret, ok := obj.(*corev1.Secret)
	if !ok {
		return
	}
	for key, value := range secret.StringData {
		if secret.Data == nil {
			secret.Data = map[string][]byte{}
		}
		secret.Data[key] = []byte(value)
	}
	secret.StringData = nil
}

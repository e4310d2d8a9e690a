package inventory

import (
	"context"
	"fmt"
	"maps"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"

	"github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
)

// Object is an object of any kind that can be read as an extension object. It keeps every field.
type Object struct {
	unstructured.Unstructured
}

var _ extensionsv1alpha1.Object = (*Object)(nil)

// List returns a resource's objects.
func List(ctx context.Context, resource dynamic.ResourceInterface) ([]*Object, error) {
	list, err := resource.List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	all := make([]*Object, len(list.Items))
	for i, item := range list.Items {
		all[i] = &Object{Unstructured: item}
	}
	return all, nil
}

// Copy returns a deep copy.
func (o *Object) Copy() *Object { return &Object{Unstructured: *o.DeepCopy()} }

// DeepCopyObject returns a deep copy.
func (o *Object) DeepCopyObject() runtime.Object { return o.Copy() }

// String returns the object's name as kubectl takes it: dnsrecord/www.
func (o *Object) String() string { return strings.ToLower(o.GetKind()) + "/" + o.GetName() }

// GetExtensionSpec returns a copy of the spec's type and class.
func (o *Object) GetExtensionSpec() extensionsv1alpha1.Spec {
	return decode[extensionsv1alpha1.DefaultSpec](o, "spec", "type", "class")
}

// GetExtensionStatus returns a copy of the status, without its large parts: state, providerStatus and resources.
func (o *Object) GetExtensionStatus() extensionsv1alpha1.Status {
	return decode[extensionsv1alpha1.DefaultStatus](o, "status", "lastOperation", "lastError", "conditions", "observedGeneration")
}

// decode leaves out each field that has another shape, as those of a loose kind may.
func decode[T any](o *Object, section string, fields ...string) *T {
	content, _ := o.Object[section].(map[string]any)
	wanted := map[string]any{}
	for _, field := range fields {
		if value, ok := content[field]; ok {
			wanted[field] = value
		}
	}
	into := new(T)
	if runtime.DefaultUnstructuredConverter.FromUnstructured(wanted, into) == nil {
		return into
	}
	maps.DeleteFunc(wanted, func(field string, value any) bool {
		return runtime.DefaultUnstructuredConverter.FromUnstructured(map[string]any{field: value}, new(T)) != nil
	})
	into = new(T)
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(wanted, into) // Each field has just been tried.
	return into
}

// Includes reports whether an object of the kind is an extension object. The copy of a Seed is not: no extension
// answers a request on it.
func (k Kind) Includes(o *Object) bool {
	if k.Group == v1alpha1.SchemeGroupVersion.Group && o.GetAnnotations()[v1alpha1.AnnotationCopiedFrom] != "" {
		return false
	}
	if !k.Loose || o.GetAnnotations()[constants.GardenerOperation] != "" {
		return true
	}
	last := o.GetExtensionStatus().GetLastOperation()
	return last != nil && last.Type != "" && last.State != ""
}

// As converts an object to its Go type.
func As[T any](o *Object) (*T, error) {
	into := new(T)
	return into, runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, into)
}

// Clusters is the resource of the kind Cluster.
var Clusters = extensionsv1alpha1.SchemeGroupVersion.WithResource("clusters")

// Home converts a Namespace and the Cluster of its name. Each is nil if it is absent or cannot be converted.
func Home(namespace, cluster *Object) (*corev1.Namespace, *extensionsv1alpha1.Cluster) {
	return asOrNil[corev1.Namespace](namespace), asOrNil[extensionsv1alpha1.Cluster](cluster)
}

func asOrNil[T any](o *Object) *T {
	if o == nil {
		return nil
	}
	typed, err := As[T](o)
	if err != nil {
		return nil
	}
	return typed
}

// Last is an object's last operation. It is zero if there has been none.
type Last gardencorev1beta1.LastOperation

// Last returns the object's last operation.
func (o *Object) Last() Last {
	if last := decode[extensionsv1alpha1.DefaultStatus](o, "status", "lastOperation").LastOperation; last != nil {
		return Last(*last)
	}
	return Last{}
}

// Is compares type and state.
func (l Last) Is(operationType gardencorev1beta1.LastOperationType, state gardencorev1beta1.LastOperationState) bool {
	return l.Type == operationType && l.State == state
}

func (l Last) String() string { return fmt.Sprintf("%s/%s", l.Type, l.State) }

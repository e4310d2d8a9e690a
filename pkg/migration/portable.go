package migration

import (
	"maps"
	"reflect"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/trellis-kit/trellis/pkg/operation"
)

// portable returns the object without what ties it to its cluster: status, finalizers, owners, UID and the like.
func portable(obj *object) *object {
	clean := &object{}
	clean.Object = contentOf(obj.Copy())
	clean.SetGroupVersionKind(obj.GroupVersionKind())
	clean.SetNamespace(obj.GetNamespace())
	clean.SetName(obj.GetName())
	clean.SetLabels(obj.GetLabels())
	clean.SetAnnotations(obj.GetAnnotations())
	unannotate(clean, annotationMove, operation.AnnotationMovedTo, constants.GardenerOperation, constants.GardenerTimestamp, constants.ConfirmationDeletion)
	switch obj.GroupVersionKind().GroupKind().String() {
	case "Namespace":
		delete(clean.Object, "spec") // It holds only finalizers.
	case "Service":
		if address, _, _ := unstructured.NestedString(obj.Object, "spec", "clusterIP"); address != "None" {
			unstructured.RemoveNestedField(clean.Object, "spec", "clusterIP")
			unstructured.RemoveNestedField(clean.Object, "spec", "clusterIPs")
		}
	}
	return clean
}

// contentOf shares the object's spec, data and the like.
func contentOf(obj *object) map[string]any {
	content := maps.Clone(obj.Object)
	for _, field := range []string{"apiVersion", "kind", "metadata", "status"} {
		delete(content, field)
	}
	return content
}

// stateFields are the parts of a status that Gardener's contract hands to Restore.
var stateFields = []string{"state", "resources"}

func stateOf(obj *object) map[string]any {
	state := map[string]any{}
	for _, field := range stateFields {
		if value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "status", field); value != nil {
			state[field] = value
		}
	}
	return state
}

func hasStateOf(obj, other *object) bool { return reflect.DeepEqual(stateOf(obj), stateOf(other)) }

func copyState(to, from *object) {
	for _, field := range stateFields {
		unstructured.RemoveNestedField(to.Object, "status", field)
	}
	for field, value := range stateOf(from) {
		_ = unstructured.SetNestedField(to.Object, value, "status", field) // A status is an object.
	}
}

// Package manifests says what applying the manifests that a plan is asked about would store.
package manifests

import (
	"encoding/json"
	"reflect"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/uuid"
)

// Applied returns the object that "kubectl apply" would leave, given the stored one or nil. The spec is the
// manifest's alone, since what a field's absence does depends on the tool that applies it. No server is asked, so
// that a plan needs no right to write, and so there are no defaults either.
func Applied(manifest, stored *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	next := manifest.DeepCopy()
	delete(next.Object, "status")
	for field := range strings.FieldsSeq("uid resourceVersion generation creationTimestamp deletionTimestamp managedFields") {
		unstructured.RemoveNestedField(next.Object, "metadata", field)
	}
	if stored == nil {
		next.SetUID(uuid.NewUUID())
		next.SetCreationTimestamp(metav1.Now())
		next.SetGeneration(1)
		next.SetResourceVersion("1")
		return next, nil
	}
	merged, err := merge(next, stored)
	if spec, has := next.Object["spec"]; err == nil && has {
		if merged.Object["spec"] = spec; !reflect.DeepEqual(spec, stored.Object["spec"]) {
			merged.SetGeneration(stored.GetGeneration() + 1)
		}
	}
	return merged, err
}

func merge(manifest, stored *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	wanted, _ := json.Marshal(manifest) // Both were JSON a moment ago.
	current, _ := json.Marshal(stored)
	last := []byte(stored.GetAnnotations()[corev1.LastAppliedConfigAnnotation])
	patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(last, wanted, current)
	if err != nil {
		return nil, err
	}
	if current, err = jsonpatch.MergePatch(current, patch); err != nil {
		return nil, err
	}
	merged := &unstructured.Unstructured{}
	return merged, merged.UnmarshalJSON(current)
}

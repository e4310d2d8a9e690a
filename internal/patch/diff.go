package patch

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/fastjson"
)

// body is a merge patch. In the maps, and for the lists, null removes.
type body struct {
	Metadata struct {
		ResourceVersion string                   `json:"resourceVersion"`
		Labels          map[string]*string       `json:"labels,omitempty"`
		Annotations     map[string]*string       `json:"annotations,omitempty"`
		Finalizers      *[]string                `json:"finalizers,omitempty"`
		OwnerReferences *[]metav1.OwnerReference `json:"ownerReferences,omitempty"`
	} `json:"metadata"`
	Status json.RawMessage `json:"status,omitempty"`
}

func (b *body) lockedTo(obj client.Object) (client.Patch, error) {
	b.Metadata.ResourceVersion = obj.GetResourceVersion()
	data, err := json.Marshal(b)
	return fastjson.Lean{Patch: client.RawPatch(types.MergePatchType, data)}, err
}

// metadataPatch returns nil if nothing differs.
func metadataPatch(before, after client.Object) (client.Patch, error) {
	var b body
	b.Metadata.Labels = mapDiff(before.GetLabels(), after.GetLabels())
	b.Metadata.Annotations = mapDiff(before.GetAnnotations(), after.GetAnnotations())
	if finalizers := after.GetFinalizers(); !slices.Equal(before.GetFinalizers(), finalizers) {
		b.Metadata.Finalizers = &finalizers
	}
	if owners := after.GetOwnerReferences(); len(owners)+len(before.GetOwnerReferences()) > 0 && !equality.Semantic.DeepEqual(before.GetOwnerReferences(), owners) {
		b.Metadata.OwnerReferences = &owners
	}
	if len(b.Metadata.Labels) == 0 && len(b.Metadata.Annotations) == 0 && b.Metadata.Finalizers == nil && b.Metadata.OwnerReferences == nil {
		return nil, nil
	}
	return b.lockedTo(before)
}

func mapDiff(before, after map[string]string) map[string]*string {
	diff := map[string]*string{}
	for key := range before {
		if _, kept := after[key]; !kept {
			diff[key] = nil
		}
	}
	for key, value := range after {
		if old, existed := before[key]; !existed || old != value {
			diff[key] = &value
		}
	}
	return diff
}

// statusPatch returns nil if nothing differs.
func statusPatch(before, after client.Object) (client.Patch, error) {
	from, err := StatusJSON(before)
	if err != nil {
		return nil, err
	}
	to, err := StatusJSON(after)
	if err != nil || bytes.Equal(from, to) {
		return nil, err
	}
	diff := to
	if string(from) != "{}" { // A first status is its own difference, and most writes at a start are first ones.
		diff, err = jsonpatch.CreateMergePatch(from, to)
	}
	if err != nil || changesNothing(from, diff) {
		return nil, err
	}
	return (&body{Status: diff}).lockedTo(before)
}

// changesNothing also sees through nulls in status.state: they are never stored, so they differ for ever.
func changesNothing(status, diff []byte) bool {
	if !bytes.Contains(diff, []byte("null")) {
		return string(diff) == "{}"
	}
	patched, err := jsonpatch.MergePatch(status, diff)
	return err == nil && jsonpatch.Equal(status, patched)
}

// StatusJSON returns the whole status of an object, with the fields that only its kind has.
func StatusJSON(obj client.Object) ([]byte, error) {
	status, err := fastjson.Status(obj)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnencodable, err)
	}
	return status, nil
}

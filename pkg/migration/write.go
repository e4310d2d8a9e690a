package migration

import (
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/trellis-kit/trellis/pkg/operation"
)

// fieldManager must not default to the program's name: Flux undoes what any manager called kubectl* has written.
const fieldManager = "trellis"

func (s *site) create(ctx context.Context, obj *object) (*object, error) {
	api, err := s.in(obj.GetNamespace()).api(obj.GroupVersionKind())
	if err != nil {
		return nil, s.blame(err)
	}
	// Strict, because an older CRD would silently drop the fields that it does not know.
	stored, err := api.Create(ctx, &obj.Unstructured, metav1.CreateOptions{DryRun: s.dryRun, FieldManager: fieldManager, FieldValidation: metav1.FieldValidationStrict})
	if err != nil {
		return nil, s.errorf("creating %s: %w", obj, err)
	}
	return &object{Unstructured: *stored}, nil
}

// change writes what edit changes, but only to this very version of the object. It returns obj if that fails.
func (s *site) change(ctx context.Context, obj *object, edit func(*object), subresource ...string) (*object, error) {
	wanted := obj.Copy()
	edit(wanted)
	edits := slices.Concat(differences("/metadata/", metadataOf(obj), metadataOf(wanted)), differences("/", bodyOf(obj), bodyOf(wanted)))
	if len(edits) == 0 {
		return obj, nil
	}
	// A JSON patch, because a merge patch cannot carry the nulls in a provider's state.
	body, err := json.Marshal(append(edits, jsonEdit{Op: "replace", Path: "/metadata/resourceVersion", Value: obj.GetResourceVersion()}))
	if err != nil {
		return obj, err
	}
	api, err := s.in(obj.GetNamespace()).api(obj.GroupVersionKind())
	if err != nil {
		return obj, s.blame(err)
	}
	opts := metav1.PatchOptions{DryRun: s.dryRun, FieldManager: fieldManager, FieldValidation: metav1.FieldValidationStrict}
	stored, err := api.Patch(ctx, obj.GetName(), types.JSONPatchType, body, opts, subresource...)
	if err != nil {
		return obj, s.errorf("changing %s: %w", obj, err)
	}
	return &object{Unstructured: *stored}, nil
}

// remove deletes this very version of the object.
func (s *site) remove(ctx context.Context, obj *object) error {
	api, err := s.in(obj.GetNamespace()).api(obj.GroupVersionKind())
	if err == nil {
		only := &metav1.Preconditions{UID: new(obj.GetUID()), ResourceVersion: new(obj.GetResourceVersion())}
		err = api.Delete(ctx, obj.GetName(), metav1.DeleteOptions{Preconditions: only})
	}
	if err != nil {
		return s.errorf("deleting %s: %w", obj, err)
	}
	return nil
}

type jsonEdit struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// differences replaces whole members. It nulls where it could remove, so that a stale patch fails as a conflict.
func differences(prefix string, before, after map[string]any) []jsonEdit {
	both := maps.Clone(before)
	maps.Copy(both, after)
	var edits []jsonEdit
	for _, name := range slices.Sorted(maps.Keys(both)) {
		if !reflect.DeepEqual(before[name], after[name]) {
			edits = append(edits, jsonEdit{Op: "add", Path: prefix + strings.NewReplacer("~", "~0", "/", "~1").Replace(name), Value: after[name]})
		}
	}
	return edits
}

func metadataOf(obj *object) map[string]any {
	metadata, _ := obj.Object["metadata"].(map[string]any)
	return metadata
}

func bodyOf(obj *object) map[string]any {
	body := maps.Clone(obj.Object)
	delete(body, "metadata")
	return body
}

func annotate(obj *object, key, value string) {
	obj.SetAnnotations(merged(obj.GetAnnotations(), map[string]string{key: value}))
}

func unannotate(obj *object, keys ...string) {
	annotations := obj.GetAnnotations()
	maps.DeleteFunc(annotations, func(key, _ string) bool { return slices.Contains(keys, key) })
	obj.SetAnnotations(merged(annotations))
}

// merged lets later maps win, and returns nil rather than an empty map.
func merged(layers ...map[string]string) map[string]string {
	all := map[string]string{}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	if len(all) == 0 {
		return nil
	}
	return all
}

func request(obj *object, name operation.Name) {
	annotate(obj, constants.GardenerOperation, string(name))
	annotate(obj, constants.GardenerTimestamp, time.Now().UTC().Format(time.RFC3339Nano))
}

// untrack clears an object's managed fields, unless someone applies it server-side and so relies on them. Tracking
// them is much of what a write costs the API server, which takes it up again at the first apply.
func untrack(obj *object) {
	applied := func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Operation == metav1.ManagedFieldsOperationApply
	}
	if entries := obj.GetManagedFields(); len(entries) > 0 && !slices.ContainsFunc(entries, applied) {
		obj.SetManagedFields([]metav1.ManagedFieldsEntry{{}}) // An empty list would mean no change.
	}
}

// put creates an object, or gives its content to the one that is in its place.
func (s *site) put(ctx context.Context, present, wanted *object) (*object, error) {
	if present == nil {
		return s.create(ctx, wanted)
	}
	return s.change(ctx, present, func(obj *object) {
		for field := range contentOf(obj) {
			delete(obj.Object, field)
		}
		maps.Copy(obj.Object, contentOf(wanted))
		obj.SetLabels(wanted.GetLabels())
		obj.SetAnnotations(wanted.GetAnnotations())
	})
}

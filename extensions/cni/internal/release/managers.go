package release

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/trellis-kit/trellis/extensions/cni/internal/values"
)

// An apply removes only the fields that no other manager owns. So whatever installed an object before us must hand
// its fields over, or nothing that it has switched on could be switched off.

const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

var installers = []string{"helm", "kubectl", "kubectl-create", "kubectl-replace", "before-first-apply", "argocd-controller", "kustomize-controller"}

// handover is the list of an object's field managers after the earlier installer has handed its fields to us.
type handover struct {
	entries []metav1.ManagedFieldsEntry
	// stale are the fields that the next apply removes, and held those that someone still sets.
	stale, held *fieldpath.Set
	needed      bool
}

// handoverOf takes an object after our apply. Helm always hands over. In an adoption so does every installer, and the
// other managers let go of the fields that we set too.
func handoverOf(applied *object, adopting bool) (h handover) {
	entries := applied.GetManagedFields()
	at := slices.IndexFunc(entries, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == Manager && entry.Operation == metav1.ManagedFieldsOperationApply
	})
	if at < 0 {
		return h
	}
	ours, mine := entries[at], fieldsOf(entries[at])
	entries = slices.Delete(entries, at, at+1)
	isPredecessor := predecessorTest(entries, adopting)
	h.stale, h.held = fieldpath.NewSet(), mine
	for _, entry := range entries {
		fields := fieldsOf(entry)
		if entry.Subresource == "" && isPredecessor(entry) {
			h.stale, h.needed = h.stale.Union(fields), true
			continue
		}
		if rest := fields.Difference(mine); adopting && entry.Subresource == "" && !rest.Equals(fields) {
			entry, h.needed = withFields(entry, rest), true
		}
		h.entries, h.held = append(h.entries, entry), h.held.Union(fields)
	}
	h.entries = append(h.entries, withFields(ours, mine.Union(h.stale)))
	h.stale = h.stale.Difference(h.held)
	return h
}

func annotates(entry metav1.ManagedFieldsEntry, key string) bool {
	return fieldsOf(entry).Has(fieldpath.MakePathOrDie("metadata", "annotations", key))
}

// isHelm also knows the tools that use Helm as a library, under a name of their own.
func isHelm(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager == "helm" || annotates(entry, annotationReleaseName)
}

// isInstaller reports whether a field manager is a tool that installs manifests, and so no controller.
func isInstaller(entry metav1.ManagedFieldsEntry) bool {
	return isHelm(entry) || slices.Contains(installers, entry.Manager) || annotates(entry, lastApplied)
}

// predecessorTest returns a test for those of an object's field managers whose fields become ours.
func predecessorTest(entries []metav1.ManagedFieldsEntry, adopting bool) func(metav1.ManagedFieldsEntry) bool {
	switch {
	case !adopting:
		return isHelm
	case slices.ContainsFunc(entries, isInstaller):
		return isInstaller
	}
	// An unknown tool has installed the object. Take it for the manager with the most fields, leaving out Calico's
	// operator, which only fills in defaults.
	largest, size := "", 0
	for _, entry := range entries {
		if count := fieldsOf(entry).Size(); count > size && entry.Subresource == "" && entry.Manager != "operator" {
			largest, size = entry.Manager, count
		}
	}
	return func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == largest }
}

func fieldsOf(entry metav1.ManagedFieldsEntry) *fieldpath.Set {
	fields := fieldpath.NewSet()
	if entry.FieldsV1 != nil {
		_ = fields.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())) // The server has checked it.
	}
	return fields
}

func withFields(entry metav1.ManagedFieldsEntry, fields *fieldpath.Set) metav1.ManagedFieldsEntry {
	encoded, _ := fields.ToJSON()
	entry.FieldsV1 = metav1.NewFieldsV1(string(encoded))
	return entry
}

// predict uses dry runs to return an object as it would be after a handover and an apply. It also reports whether a
// handover is needed.
func (r *Release) predict(ctx context.Context, wanted *object, adopting bool) (*object, bool, error) {
	applied, err := r.apply(ctx, r.withHelmMarks(wanted), client.DryRunAll)
	if err != nil {
		return nil, false, err
	}
	h := handoverOf(applied, adopting)
	if !h.needed || h.stale.Empty() {
		return applied, h.needed, nil
	}
	applied.Object, _ = withoutFields(applied.Object, h.stale, h.held).(values.Values)
	// The server puts its defaults back. Controllers keep writing the status, so the version must be the latest.
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		latest, err := r.get(ctx, wanted)
		if err != nil || latest == nil {
			return err
		}
		applied.SetResourceVersion(latest.GetResourceVersion())
		return r.Remote.Client().Update(ctx, applied, client.DryRunAll, client.FieldOwner(Manager))
	})
	return applied, true, err
}

// inherit rewrites an object's field managers, so that the earlier installer's fields are ours.
func (r *Release) inherit(ctx context.Context, wanted *object, adopting bool) error {
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		applied, err := r.apply(ctx, r.withHelmMarks(wanted), client.DryRunAll)
		if err != nil {
			return err
		}
		h := handoverOf(applied, adopting)
		patch, err := json.Marshal(values.Values{"metadata": values.Values{"resourceVersion": applied.GetResourceVersion(), "managedFields": h.entries}})
		if err != nil || !h.needed {
			return err
		}
		return r.Remote.Client().Patch(ctx, applied, client.RawPatch(types.MergePatchType, patch), client.FieldOwner(Manager))
	})
	if err != nil {
		return fmt.Errorf("taking over the fields of %s: %w", nameOf(wanted), err)
	}
	return nil
}

// withoutFields removes the stale fields, except those that hold another.
func withoutFields(node any, stale, held *fieldpath.Set) any {
	visit := func(element fieldpath.PathElement, child any) (any, bool) {
		if stale.Members.Has(element) && held.WithPrefix(element).Empty() {
			return nil, false
		}
		return withoutFields(child, stale.WithPrefix(element), held.WithPrefix(element)), true
	}
	switch node := node.(type) {
	case values.Values:
		kept := values.Values{}
		for key, child := range node {
			if child, stays := visit(fieldpath.PathElement{FieldName: &key}, child); stays {
				kept[key] = child
			}
		}
		return kept
	case []any:
		kept := []any{}
		for _, item := range node {
			if item, stays := visit(elementOf(item, stale), item); stays {
				kept = append(kept, item)
			}
		}
		return kept
	}
	return node
}

// elementOf finds the name under which a set has an item of a list.
func elementOf(item any, set *fieldpath.Set) fieldpath.PathElement {
	found := fieldpath.PathElement{Value: new(value.NewValueInterface(item))}
	entry, _ := item.(values.Values)
	match := func(element fieldpath.PathElement) {
		if element.Key != nil && !slices.ContainsFunc(*element.Key, func(key value.Field) bool { return !values.Alike(entry[key.Name], key.Value.Unstructured()) }) {
			found = element
		}
	}
	set.Members.Iterate(match)
	set.Children.Iterate(match)
	return found
}

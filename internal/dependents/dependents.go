// Package dependents keeps the garbage collector from deleting what an object owns, when that object is let go.
//
// A deletion with the propagation policy Orphan would do the same. But an extension cannot choose how others delete,
// and where no collector runs, that policy holds the object for ever.
package dependents

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/patch"
)

// Kinds returns the kinds that a dependent can have. Those of an aggregated API that is down are left out, since it
// could otherwise keep every object from going.
func Kinds(api discovery.DiscoveryInterface) (kinds []schema.GroupVersionKind, err error) {
	groups, err := api.ServerPreferredResources()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, fmt.Errorf("looking up the cluster's kinds: %w", err)
	}
	for _, group := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "patch", "delete"}}, groups) {
		for _, resource := range group.APIResources {
			if resource.Kind != "Event" { // They are many, and have no owners.
				kinds = append(kinds, schema.FromAPIVersionAndKind(group.GroupVersion, resource.Kind))
			}
		}
	}
	return kinds, nil
}

// Index has the dependents of each owner.
type Index map[types.UID][]*metav1.PartialObjectMetadata

// Find lists the dependents in a namespace, or for the empty one in the whole cluster. It skips the kinds that the
// client may not list. The client must not read from a cache.
func Find(ctx context.Context, c client.Client, kinds []schema.GroupVersionKind, namespace string) (Index, error) {
	index := Index{}
	for _, kind := range kinds {
		err := index.add(ctx, c, kind, namespace)
		if err != nil && !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) && !meta.IsNoMatchError(err) {
			return nil, fmt.Errorf("listing the kind %s: %w", kind.GroupKind(), err)
		}
	}
	return index, nil
}

func (index Index) add(ctx context.Context, c client.Client, kind schema.GroupVersionKind, namespace string) error {
	sample := &metav1.PartialObjectMetadata{}
	sample.SetGroupVersionKind(kind)
	if namespaced, err := c.IsObjectNamespaced(sample); err != nil || namespace != "" && !namespaced {
		return err
	}
	pages := pager.New(func(ctx context.Context, page metav1.ListOptions) (runtime.Object, error) {
		list := &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		return list, c.List(ctx, list, client.InNamespace(namespace), client.Limit(page.Limit), client.Continue(page.Continue))
	})
	return pages.EachListItemWithAlloc(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		dependent := item.(*metav1.PartialObjectMetadata)
		dependent.SetGroupVersionKind(kind)
		for _, owner := range dependent.OwnerReferences {
			index[owner.UID] = append(index[owner.UID], dependent)
		}
		return nil
	})
}

// Disown takes an owner's reference off its dependents. It may be called for several owners at once.
func (index Index) Disown(ctx context.Context, c client.Client, owner types.UID) error {
	for _, dependent := range index[owner] {
		_, err := patch.Metadata(ctx, c, dependent, func(obj *metav1.PartialObjectMetadata) error {
			obj.OwnerReferences = slices.DeleteFunc(obj.OwnerReferences, func(ref metav1.OwnerReference) bool { return ref.UID == owner })
			return nil
		})
		if err != nil && !errors.Is(err, patch.ErrGone) {
			return fmt.Errorf("taking the owner reference off %s %s, which would else be deleted too: %w", dependent.Kind, dependent.Name, err)
		}
	}
	return nil
}

package release

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var removeOurLabels = client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"labels":{%q:null,%q:null}}}`, LabelManagedBy, labelType))

// Orphan takes our labels off the release, and off the ConfigMap and whatever else we made beside it. What is left is a
// release as the helm command would have made it. No pod restarts, since the chart's own objects do not have them.
func (r *Release) Orphan(ctx context.Context, configMap client.ObjectKey) error {
	history, err := r.History(ctx)
	if err != nil || history.Last == nil || !history.Last.Ours {
		return err
	}
	core, ours := corev1.SchemeGroupVersion, client.MatchingLabels{LabelManagedBy: Manager}
	err = errors.Join(
		r.unmarkAll(ctx, core.WithKind("ConfigMap"), ours, client.InNamespace(configMap.Namespace), client.MatchingFields{"metadata.name": configMap.Name}),
		r.unmarkAll(ctx, core.WithKind("Namespace"), ours, client.MatchingFields{"metadata.name": r.Namespace}))
	if r.Plugin.HasCRDs { // Otherwise those with our label belong to another CNI, as during a migration.
		err = errors.Join(err, r.unmarkAll(ctx, schema.FromAPIVersionAndKind("apiextensions.k8s.io/v1", crdKind), ours))
	}
	if err != nil {
		return err
	}
	// Helm's records come last, and the last of them last of all, since it tells the next try that there is work left.
	records := client.MatchingLabels{LabelManagedBy: Manager, "owner": "helm", "name": r.Name}
	last := fmt.Sprintf("sh.helm.release.v1.%s.v%d", r.Name, history.Last.Number)
	earlier := client.MatchingFieldsSelector{Selector: fields.OneTermNotEqualSelector("metadata.name", last)}
	if err := r.unmarkAll(ctx, core.WithKind("Secret"), records, client.InNamespace(r.Namespace), earlier); err != nil {
		return err
	}
	return r.unmarkAll(ctx, core.WithKind("Secret"), records, client.InNamespace(r.Namespace))
}

func (r *Release) unmarkAll(ctx context.Context, kind schema.GroupVersionKind, filters ...client.ListOption) error {
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	if err := r.Remote.Client().List(ctx, &list, filters...); err != nil {
		return err
	}
	for _, obj := range list.Items {
		obj.SetGroupVersionKind(kind)
		if err := r.Remote.Client().Patch(ctx, &obj, removeOurLabels); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

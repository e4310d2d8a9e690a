package release

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	chartcommon "helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/extensions/cni/internal/values"
)

const (
	crdKind                = "CustomResourceDefinition"
	annotationChartVersion = "trellis.dev/chart-version"
	labelPodSecurity       = "pod-security.kubernetes.io/enforce"
	privileged             = "privileged"
	crdTimeout             = 30 * time.Second
)

// ownNamespace returns the release's namespace, unless that is Kubernetes' own.
func (r *Release) ownNamespace() []*object {
	if r.Namespace == metav1.NamespaceSystem {
		return nil
	}
	namespace := newObject("v1", "Namespace", "", r.Namespace)
	namespace.SetLabels(r.Labels())
	addTo(namespace, "metadata.labels", map[string]string{labelPodSecurity: privileged})
	return []*object{namespace}
}

// dueCRDs returns those that are missing, or of another version. Helm would apply them only on a first install. They
// stay out of the release, so that no uninstall deletes their objects.
func (r *Release) dueCRDs(ctx context.Context, charts Charts) ([]pair, error) {
	crds, err := r.crdsOf(ctx, charts)
	if err != nil {
		return nil, err
	}
	version := charts.Main.Metadata.Version
	for _, crd := range crds {
		addTo(crd, "metadata.labels", r.Labels())
		addTo(crd, "metadata.annotations", map[string]string{annotationChartVersion: version})
	}
	pairs, err := r.fetch(ctx, crds)
	if err != nil {
		return nil, err
	}
	if err := refuseHeld(pairs); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(pairs, func(p pair) bool {
		return p.live != nil && p.live.GetAnnotations()[annotationChartVersion] == version && p.live.GetLabels()[LabelManagedBy] == Manager
	}), nil
}

func (r *Release) crdsOf(ctx context.Context, charts Charts) ([]*object, error) {
	var documents []string
	for _, source := range []*chart.Chart{charts.Main, charts.CRDs} {
		if source == nil {
			continue
		}
		for _, crd := range source.CRDObjects() {
			documents = append(documents, string(crd.File.Data))
		}
	}
	manifests, err := manifestsOf(strings.Join(documents, "\n---\n"))
	if err == nil && charts.CRDs != nil {
		var rendered []manifest
		rendered, err = r.execute(ctx, charts.CRDs, values.Values{}, chartcommon.ReleaseOptions{Name: r.Name, Namespace: r.Namespace}, nil)
		manifests = append(manifests, rendered...)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the chart's CRDs: %w", err)
	}
	return decode(manifests, crdKind), nil
}

func (o *Rollout) previewBeside(ctx context.Context) (steps []step, err error) {
	namespace, err := o.fetch(ctx, o.ownNamespace())
	if err != nil {
		return nil, err
	}
	crds, err := o.dueCRDs(ctx, o.Charts)
	if err != nil {
		return nil, err
	}
	for _, p := range slices.Concat(namespace, crds) {
		s := step{pair: p, after: &object{Object: values.Merge(contentOf(p.live), p.wanted.Object)}}
		s.foreign = p.live != nil && o.needsAdoption(p.live)
		// Only in these cases is it worth a dry run to know whether a CRD is equal.
		if p.live != nil && p.wanted.GetKind() == crdKind && (o.Adopting || s.foreign) {
			if s.after, err = o.apply(ctx, p.wanted, client.DryRunAll); err != nil {
				return nil, err
			}
		}
		steps = append(steps, s)
	}
	return steps, nil
}

// needsAdoption reports whether a namespace or CRD that exists may be changed only with the adopt annotation.
func (o *Rollout) needsAdoption(live *object) bool {
	switch {
	case live.GetLabels()[LabelManagedBy] == Manager:
		return false
	case live.GetKind() != crdKind: // An administrator may have made the namespace, and chosen a stricter level for it.
		level := live.GetLabels()[labelPodSecurity]
		return level != "" && level != privileged
	case o.history.Running == nil:
		return true
	}
	// A new version of the chart brings a CRD that the cluster has already. If the CNI's own operator has made it, as
	// Calico's does, it is the CNI's. If somebody has installed it, other software may depend on that version.
	return live.GetAnnotations()[annotationChartVersion] == "" && slices.ContainsFunc(live.GetManagedFields(), isInstaller)
}

// awaitsCRD reports whether the server would judge an object by a CRD that is about to change.
func (o *Rollout) awaitsCRD(obj *object) bool {
	return slices.ContainsFunc(o.beside, func(s step) bool { return kindOf(s.wanted) == obj.GroupVersionKind().GroupKind() })
}

// applyBeside applies a namespace and CRDs, and waits until discovery lists their kinds, which is where Helm looks.
func (r *Release) applyBeside(ctx context.Context, objects []*object) error {
	for _, obj := range objects {
		if _, err := r.apply(ctx, obj); err != nil {
			return err
		}
	}
	for _, crd := range objects {
		err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, crdTimeout, true, func(context.Context) (bool, error) {
			return crd.GetKind() != crdKind || r.serves(kindOf(crd)), nil
		})
		if err != nil {
			return fmt.Errorf("waiting for %s to be served: %w", nameOf(crd), err)
		}
	}
	return nil
}

func (r *Release) serves(kind schema.GroupKind) bool {
	_, err := r.Remote.Client().RESTMapper().RESTMapping(kind)
	return err == nil
}

// kindOf returns the one that a CRD defines.
func kindOf(crd *object) (kind schema.GroupKind) {
	kind.Group, _ = values.Get[string](crd.Object, "spec.group")
	kind.Kind, _ = values.Get[string](crd.Object, "spec.names.kind")
	return kind
}

package release

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	chartcommon "helm.sh/helm/v4/pkg/chart/common"
	chartutil "helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/engine"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/trellis-kit/trellis/extensions/cni/internal/values"
)

const (
	annotationChartVersion = "trellis.dev/chart-version"
	crdTimeout             = 30 * time.Second
)

// applyCRDs does what Helm does only on a first install. CRDs stay out of the release, so that no uninstall
// deletes their objects.
func (r *Release) applyCRDs(ctx context.Context, charts Charts, first bool) error {
	crds, err := r.crdsOf(ctx, charts)
	if err != nil {
		return err
	}
	pairs, err := r.fetch(ctx, crds)
	if err != nil {
		return err
	}
	if err := refuseHeld(pairs); err != nil {
		return err
	}
	for _, p := range pairs {
		if first && !r.Adopt && p.live != nil && p.live.GetLabels()[LabelManagedBy] != Manager {
			return misconfigured(fmt.Errorf("%s was not made by Trellis; to take it over, %s", nameOf(p.live), r.HowToAdopt()))
		}
	}
	version := charts.Main.Metadata.Version
	for _, p := range pairs {
		if p.live != nil && p.live.GetAnnotations()[annotationChartVersion] == version && p.live.GetLabels()[LabelManagedBy] == Manager {
			continue
		}
		addTo(p.wanted, "metadata.labels", r.Labels())
		addTo(p.wanted, "metadata.annotations", map[string]string{annotationChartVersion: version})
		if _, err := r.apply(ctx, p.wanted); err != nil {
			return err
		}
	}
	return r.awaitKinds(ctx, crds)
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
	if charts.CRDs != nil {
		rendered, err := r.render(ctx, charts.CRDs)
		if err != nil {
			return nil, fmt.Errorf("rendering chart %s: %w", charts.CRDs.Name(), err)
		}
		documents = append(documents, rendered...)
	}
	manifests, err := manifestsOf(strings.Join(documents, "\n---\n"))
	if err != nil {
		return nil, fmt.Errorf("reading the chart's CRDs: %w", err)
	}
	return decode(manifests, "CustomResourceDefinition"), nil
}

func (r *Release) render(ctx context.Context, source *chart.Chart) (documents []string, err error) {
	input, err := chartutil.ToRenderValues(source, nil, chartcommon.ReleaseOptions{Name: r.Name, Namespace: r.Namespace}, nil)
	if err != nil {
		return nil, err
	}
	files, err := engine.Engine{}.RenderWithContext(ctx, source, input)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if !strings.HasSuffix(name, "NOTES.txt") {
			documents = append(documents, files[name])
		}
	}
	return documents, err
}

// awaitKinds waits until discovery lists the CRDs' kinds, which is where Helm looks for them.
func (r *Release) awaitKinds(ctx context.Context, crds []*object) error {
	for _, crd := range crds {
		var kind schema.GroupKind
		kind.Group, _ = values.Get[string](crd.Object, "spec.group")
		kind.Kind, _ = values.Get[string](crd.Object, "spec.names.kind")
		err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, crdTimeout, true, func(context.Context) (bool, error) {
			_, err := r.Remote.Client().RESTMapper().RESTMapping(kind)
			return err == nil, nil
		})
		if err != nil {
			return fmt.Errorf("waiting for %s to be served: %w", nameOf(crd), err)
		}
	}
	return nil
}

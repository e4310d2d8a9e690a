package release

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/action"
	chartcommon "helm.sh/helm/v4/pkg/chart/common"
	renderutil "helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	"k8s.io/client-go/discovery"

	"github.com/trellis-kit/trellis/extensions/cni/internal/values"
	"github.com/trellis-kit/trellis/internal/yamlfile"
)

// render returns a chart's objects as Helm would for the next revision, hooks included. Unlike Helm's dry run, it
// needs none of their kinds to exist yet.
func (r *Release) render(ctx context.Context, history History, source *chart.Chart, given values.Values) ([]*object, error) {
	capabilities, err := r.capabilities(ctx)
	if err != nil {
		return nil, err
	}
	if wanted, have := source.Metadata.KubeVersion, capabilities.KubeVersion.String(); wanted != "" && !chartutil.IsCompatibleRange(wanted, have) {
		return nil, misconfigured(fmt.Errorf("chart %s %s needs Kubernetes %s, not %s; choose another version", source.Name(), source.Metadata.Version, wanted, have))
	}
	options := chartcommon.ReleaseOptions{
		Name: r.Name, Namespace: r.Namespace, Revision: history.next(), IsInstall: history.Running == nil, IsUpgrade: history.Running != nil,
	}
	manifests, err := r.execute(ctx, source, values.Merge(given), options, capabilities)
	if _, unanswered := errors.AsType[*url.Error](err); err != nil && !unanswered && ctx.Err() == nil {
		err = misconfigured(fmt.Errorf("%w; check the values", err))
	}
	if err != nil {
		return nil, fmt.Errorf("rendering chart %s %s: %w", source.Name(), source.Metadata.Version, err)
	}
	return decode(manifests), nil
}

func (r *Release) execute(ctx context.Context, source *chart.Chart, given values.Values, options chartcommon.ReleaseOptions, capabilities *chartcommon.Capabilities) ([]manifest, error) {
	if err := chartutil.ProcessDependencies(source, given); err != nil {
		return nil, err
	}
	input, err := renderutil.ToRenderValues(source, given, options, capabilities)
	if err != nil {
		return nil, err
	}
	renderer := engine.New(r.config(ctx))
	renderer.CustomTemplateFuncs = yamlfile.HelmFunctions()
	files, err := renderer.RenderWithContext(ctx, source, input)
	if err != nil {
		return nil, err
	}
	var documents []string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if !strings.HasSuffix(name, "NOTES.txt") {
			documents = append(documents, strings.TrimSpace(files[name]))
		}
	}
	rendered := strings.Join(documents, "\n---\n")
	if err := yamlfile.CheckManifests(manifestLimits, rendered); err != nil {
		return nil, fmt.Errorf("what it renders cannot be read: %w", err)
	}
	return manifestsOf(rendered)
}

func (r *Release) capabilities(ctx context.Context) (*chartcommon.Capabilities, error) {
	discoverer, err := newDiscovery(r.config(ctx))
	if err != nil {
		return nil, err
	}
	server, err := discoverer.ServerVersion()
	if err != nil {
		return nil, fmt.Errorf("reading the cluster's version: %w", err)
	}
	capabilities := chartcommon.DefaultCapabilities.Copy()
	capabilities.KubeVersion = chartcommon.KubeVersion{Version: server.GitVersion, Major: server.Major, Minor: server.Minor}
	if capabilities.APIVersions, err = action.GetVersionSet(discoverer); err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, fmt.Errorf("reading the cluster's kinds: %w", err)
	}
	return capabilities, nil
}

func (h History) next() int {
	if h.Last == nil {
		return 1
	}
	return h.Last.Number + 1
}

package chart

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/Masterminds/semver/v3"
	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trellis-kit/trellis/internal/yamlfile"
)

// Release is what a chart is rendered with.
type Release struct {
	// Name is .Release.Name. Default: the chart's name.
	Name string
	// Namespace is .Release.Namespace. Default: "default".
	Namespace string
	// KubeVersion is that of the cluster that gets the objects, such as 1.33.4. A chart that reads
	// .Capabilities.KubeVersion needs it.
	KubeVersion string
	// Images arrive as .Values.images.<name>, in the chart and in each subchart that uses .Values.images.
	Images map[string]string
	// Values is a struct or a map, which passes through JSON and is laid over values.yaml and the images.
	//
	// Values are data. Write each text with quote, which keeps it whole whatever it holds. Rendering fails if a
	// template would run a value with tpl, or if a value's line breaks or quotes would add or remove fields.
	Values any
}

// Render returns the objects as YAML documents in Helm's install order, without notes, hooks and crds/. The same
// release always gives the same bytes: a template that calls a function such as now or randAlpha fails.
func (c *Chart) Render(release Release) ([]byte, error) {
	manifests, err := c.manifests(release)
	if err != nil {
		return nil, fmt.Errorf("chart %s: %w", c.Name(), err)
	}
	var out bytes.Buffer
	for _, manifest := range manifests {
		fmt.Fprintf(&out, "\n---\n# Source: %s\n%s", manifest.Name, manifest.Content)
	}
	return out.Bytes(), nil
}

func (r Release) namespace() string { return cmp.Or(r.Namespace, metav1.NamespaceDefault) }

func (c *Chart) manifests(release Release) ([]releaseutil.Manifest, error) {
	data, err := json.Marshal(release)
	if err != nil {
		return nil, fmt.Errorf("the values cannot be written as JSON: %w", err)
	}
	key := sha256.Sum256(data)
	if manifests, found := c.recent.get(key); found {
		return manifests, nil
	}
	// YAML indents each level, so what toYaml writes grows with the square of the depth.
	if err := yamlfile.Check(data, yamlfile.Limits{Text: 32 << 20}); err != nil {
		return nil, fmt.Errorf("the release is refused: %w; pass smaller or flatter values", err)
	}
	var decoded struct{ Values map[string]any }
	if json.Unmarshal(data, &decoded) != nil {
		return nil, fmt.Errorf("the values are a %T; pass a struct or a map", release.Values)
	}
	manifests, err := c.renderAnew(release, decoded.Values)
	if err == nil {
		c.recent.add(key, manifests)
	}
	return manifests, err
}

func (c *Chart) renderAnew(release Release, values map[string]any) ([]releaseutil.Manifest, error) {
	if err := c.checkNotRun(release, values); err != nil {
		return nil, err
	}
	files, err := c.execute(release, values, validate)
	if err != nil {
		return nil, err
	}
	if err := checkAliases(files); err != nil {
		return nil, err
	}
	_, manifests, err := releaseutil.SortManifests(files, nil, releaseutil.InstallOrder)
	if err != nil {
		return nil, fmt.Errorf("%w; check the template's indentation, and write text with quote", err)
	}
	if err := c.checkNotYAML(release, values, files); err != nil {
		return nil, err
	}
	for _, manifest := range manifests {
		if head := *manifest.Head; head != (releaseutil.SimpleHead{}) && (head.Version == "" || head.Kind == "") {
			return nil, fmt.Errorf("%s has an object without apiVersion or kind; add both, and see that no {{- joins their line to a comment", manifest.Name)
		}
	}
	return manifests, nil
}

// schemaUse says whether values must meet values.schema.json.
type schemaUse bool

const validate, skipSchema schemaUse = true, false

// execute returns the output of each template. It leaves the values as they are.
func (c *Chart) execute(release Release, values map[string]any, schema schemaUse) (map[string]string, error) {
	capabilities, err := c.capabilities(release.KubeVersion)
	if err != nil {
		return nil, err
	}
	enabled := clone(c.chart)
	if err := chartutil.ProcessDependencies(enabled, values); err != nil {
		return nil, err
	}
	options := common.ReleaseOptions{Name: cmp.Or(release.Name, c.Name()), Namespace: release.namespace(), Revision: 1, IsInstall: true}
	values = loader.MergeMaps(imageValues(enabled, release.Images), values)
	top, err := commonutil.ToRenderValuesWithSchemaValidation(enabled, values, options, capabilities, schema == skipSchema)
	if err != nil {
		return nil, err
	}
	files, err := renderer.RenderWithContext(context.Background(), enabled, top)
	if err != nil && strings.Contains(err.Error(), "no template") {
		err = fmt.Errorf(`%w; define it, and embed the chart with //go:embed all:DIR, which keeps files that begin with "_"`, err)
	}
	maps.DeleteFunc(files, func(name, _ string) bool { return strings.HasSuffix(name, "NOTES.txt") })
	return files, err
}

func (c *Chart) capabilities(kubeVersion string) (*common.Capabilities, error) {
	if kubeVersion == "" && c.usesKubeVersion {
		return nil, errors.New("it reads .Capabilities.KubeVersion; set the release's KubeVersion")
	} else if kubeVersion == "" {
		return &common.Capabilities{}, nil
	}
	version, err := semver.NewVersion(kubeVersion)
	if err != nil {
		return nil, fmt.Errorf("the release's KubeVersion %q is no version such as 1.33.4", kubeVersion)
	}
	return &common.Capabilities{KubeVersion: common.KubeVersion{
		Version: "v" + version.String(),
		Major:   strconv.FormatUint(version.Major(), 10),
		Minor:   strconv.FormatUint(version.Minor(), 10),
	}}, nil
}

// imageValues passes over subcharts that have no use for images, since their schemas may forbid the key.
func imageValues(c *helmchart.Chart, images map[string]string) map[string]any {
	values := map[string]any{}
	if len(images) == 0 {
		return values
	}
	if c.IsRoot() || c.Values["images"] != nil || mentions("Values.images", c) {
		byName := map[string]any{}
		for name, image := range images {
			byName[name] = image
		}
		values["images"] = byName
	}
	for _, sub := range c.Dependencies() {
		values[sub.Name()] = imageValues(sub, images)
	}
	return values
}

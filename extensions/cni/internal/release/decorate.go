package release

import (
	"slices"
	"strings"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"

	"github.com/trellis-kit/trellis/extensions/cni/internal/shootlabels"
	"github.com/trellis-kit/trellis/extensions/cni/internal/values"
)

var podTemplatePaths = map[string]string{
	"Pod": "", "DaemonSet": "spec.template.", "Deployment": "spec.template.", "StatefulSet": "spec.template.",
	"ReplicaSet": "spec.template.", "Job": "spec.template.", "CronJob": "spec.jobTemplate.spec.template.",
}

// Labels returns the labels of the release, and of what we make beside it.
func (r *Release) Labels() map[string]string {
	labels := map[string]string{}
	if r.InShoot {
		labels = shootlabels.ForObject("")
	}
	labels[LabelManagedBy], labels[labelType] = Manager, "cni"
	return labels
}

// decorate changes an object that the chart has rendered.
func (r *Release) decorate(obj *object) {
	if isStartedHook(obj.GetAnnotations()) { // We do not wait for it, so Helm would delete it before it has run.
		addTo(obj, "metadata.annotations", map[string]string{releasev1.HookDeleteAnnotation: string(releasev1.HookBeforeHookCreation)})
	}
	if !r.InShoot {
		return
	}
	kind := obj.GetKind()
	addTo(obj, "metadata.labels", shootlabels.ForObject(kind))
	if kind == "CronJob" {
		addTo(obj, "spec.jobTemplate.metadata.labels", shootlabels.ForObject("Job"))
	}
	if template, makesPods := podTemplatePaths[kind]; makesPods {
		addTo(obj, template+"metadata.labels", shootlabels.ForPod(kind))
		tolerateNewNodes(obj, template+"spec.")
	}
}

// tolerateNewNodes lets an operator run on a node that Gardener keeps tainted until the operator's agents are ready.
func tolerateNewNodes(obj *object, podSpec string) {
	if hostNetwork, _ := values.Get[bool](obj.Object, podSpec+"hostNetwork"); hostNetwork {
		tolerations, _ := values.Get[[]any](obj.Object, podSpec+"tolerations")
		values.Set(obj.Object, podSpec+"tolerations", append(tolerations, values.Values{
			"key": constants.TaintNodeCriticalComponentsNotReady, "operator": "Exists", "effect": "NoSchedule",
		}))
	}
}

const (
	labelHelm                  = "app.kubernetes.io/managed-by"
	annotationReleaseName      = "meta.helm.sh/release-name"
	annotationReleaseNamespace = "meta.helm.sh/release-namespace"
)

// addHelmMarks adds the label and annotations that Helm adds to an object on its way to the cluster. An apply of ours
// without them would remove them.
func (r *Release) addHelmMarks(obj *object) {
	addTo(obj, "metadata.labels", map[string]string{labelHelm: "Helm"})
	addTo(obj, "metadata.annotations", map[string]string{annotationReleaseName: r.Name, annotationReleaseNamespace: r.Namespace})
}

func (r *Release) withHelmMarks(obj *object) *object {
	obj = obj.DeepCopy()
	r.addHelmMarks(obj)
	return obj
}

// owns reports whether an object has Helm's label and annotations for this release.
func (r *Release) owns(live *object) bool {
	annotations := live.GetAnnotations()
	return live.GetLabels()[labelHelm] == "Helm" && annotations[annotationReleaseName] == r.Name && annotations[annotationReleaseNamespace] == r.Namespace
}

func addTo(obj *object, path string, entries map[string]string) {
	existing, _ := values.Get[values.Values](obj.Object, path)
	values.Set(obj.Object, path, values.Merge(existing, values.FromStrings(entries)))
}

func isStartedHook(annotations map[string]string) bool {
	return slices.ContainsFunc(strings.Split(annotations[releasev1.HookAnnotation], ","), func(event string) bool {
		return followsApply(releasev1.HookEvent(strings.TrimSpace(event)))
	})
}

func followsApply(event releasev1.HookEvent) bool {
	return event == releasev1.HookPostInstall || event == releasev1.HookPostUpgrade
}

package release

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"helm.sh/helm/v4/pkg/action"
	chartcommon "helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/kube"
	"helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/extensions/cni/internal/values"
)

// hookTimeout is for the hooks that come before an install or upgrade. The upstream charts have none.
const hookTimeout = 30 * time.Second

// Charts are used up by one operation.
type Charts struct {
	Main *chart.Chart
	// CRDs, if set, is a chart of nothing but CRDs.
	CRDs *chart.Chart
}

// Deploy installs or upgrades. It waits for no pod, and undoes nothing when it fails.
func (r *Release) Deploy(ctx context.Context, history History, charts Charts, wanted values.Values, ownerValues string) error {
	if err := r.prepareCluster(ctx, charts, history.Running == nil); err != nil {
		return err
	}
	helm, err := r.helm(ctx)
	if err != nil {
		return err
	}
	charts.Main.Files = append(charts.Main.Files, &chartcommon.File{Name: ownerFile, Data: []byte(ownerValues)})
	d := &deployment{Release: r, ctx: ctx, helm: helm, chart: charts.Main, values: values.Merge(wanted), running: history.Running != nil}
	if d.running {
		err = d.upgrade(history.Last)
	} else {
		err = d.install()
	}
	if err != nil {
		return fmt.Errorf("deploying chart %s %s as %s: %w", charts.Main.Name(), charts.Main.Metadata.Version, r, d.explain(err))
	}
	// An install reports success even if it could not record it.
	if history, err = r.History(ctx); err == nil && !history.Last.Deployed() {
		return fmt.Errorf("the release %s was applied, but that could not be recorded", r)
	}
	return err
}

func (r *Release) prepareCluster(ctx context.Context, charts Charts, first bool) error {
	// Gardener's own extensions name their agents so. Two CNIs must not run at once, even if no name clashes.
	agents, err := r.fetch(ctx, []*object{
		newObject("apps/v1", "DaemonSet", metav1.NamespaceSystem, "cilium"),
		newObject("apps/v1", "DaemonSet", metav1.NamespaceSystem, "calico-node"),
	})
	if err != nil {
		return err
	}
	if err := refuseHeld(agents); err != nil {
		return err
	}
	for _, namespace := range r.ownNamespace() {
		if _, err := r.apply(ctx, namespace); err != nil {
			return err
		}
	}
	return r.applyCRDs(ctx, charts, first)
}

// ownNamespace returns the release's namespace, unless that is Kubernetes' own.
func (r *Release) ownNamespace() []*object {
	if r.Namespace == metav1.NamespaceSystem {
		return nil
	}
	namespace := newObject("v1", "Namespace", "", r.Namespace)
	namespace.SetLabels(r.Labels())
	addTo(namespace, "metadata.labels", map[string]string{"pod-security.kubernetes.io/enforce": "privileged"})
	return []*object{namespace}
}

// deployment is one install or upgrade, and its post-renderer.
type deployment struct {
	*Release
	ctx               context.Context
	helm              *action.Configuration
	chart             *chart.Chart
	values            values.Values
	running, rendered bool
}

func (d *deployment) install() error {
	d.Log.Info("Installing the release", "release", d.String(), "version", d.chart.Metadata.Version)
	install := action.NewInstall(d.helm)
	install.ReleaseName, install.Namespace, install.Replace, install.SkipCRDs = d.Name, d.Namespace, true, true
	install.Labels, install.Description, install.PostRenderer = d.Labels(), d.description(), d
	install.TakeOwnership, install.ForceConflicts = d.Adopt, true
	install.WaitStrategy, install.WaitOptions, install.Timeout = kube.HookOnlyStrategy, []kube.WaitOption{kube.WithWaitContext(d.ctx)}, hookTimeout
	_, err := install.Run(d.chart, d.values)
	return err
}

func (d *deployment) upgrade(last *Revision) error {
	if err := d.unlock(last); err != nil {
		return err
	}
	d.Log.Info("Upgrading the release", "release", d.String(), "version", d.chart.Metadata.Version, "revision", last.Number+1)
	upgrade := action.NewUpgrade(d.helm)
	upgrade.Namespace, upgrade.ResetValues, upgrade.MaxHistory, upgrade.ServerSideApply = d.Namespace, true, maxHistory, "true"
	upgrade.Labels, upgrade.Description, upgrade.PostRenderer = d.Labels(), d.description(), d
	upgrade.TakeOwnership, upgrade.ForceConflicts = d.Adopt, true
	upgrade.WaitStrategy, upgrade.WaitOptions, upgrade.Timeout = kube.HookOnlyStrategy, []kube.WaitOption{kube.WithWaitContext(d.ctx)}, hookTimeout
	_, err := upgrade.Run(d.Name, d.chart, d.values)
	return err
}

// unlock ends an operation that a crash left unfinished, which Helm would wait for without end. None of ours can
// still be running: a Network has one call at a time, and no request outlives its call.
func (d *deployment) unlock(last *Revision) error {
	if !last.Status.IsPending() && last.Status != common.StatusUninstalling {
		return nil
	}
	d.Log.Info("Marking an interrupted revision as failed", "release", d.String(), "revision", last.Number, "status", last.Status)
	stored, err := d.stored(d.ctx, last.Number)
	if err != nil {
		return err
	}
	stored.SetStatus(common.StatusFailed, "Interrupted while "+last.Status.String())
	return d.helm.Releases.Update(stored)
}

// Run gets what the chart has rendered, before Helm stores or applies any of it.
func (d *deployment) Run(rendered *bytes.Buffer) (*bytes.Buffer, error) {
	d.rendered = true
	manifests, err := manifestsOf(rendered.String())
	if err != nil {
		return nil, misconfigured(err)
	}
	var decorated bytes.Buffer
	var lasting []*object
	for _, obj := range decode(manifests) {
		d.decorate(obj)
		text, err := yaml.Marshal(obj.Object)
		if err != nil {
			return nil, err
		}
		decorated.WriteString("---\n" + string(text))
		if obj.GetAnnotations()[releasev1.HookAnnotation] == "" {
			lasting = append(lasting, obj)
		}
	}
	return &decorated, d.check(lasting)
}

// check also tries an upgrade's objects out, so that one that is invalid does not leave the others half changed.
func (d *deployment) check(objects []*object) error {
	pairs, err := d.fetch(d.ctx, objects)
	if err != nil {
		return err
	}
	if err := refuseHeld(pairs); err != nil || !d.running {
		return err
	}
	for _, obj := range objects {
		if _, err := d.apply(d.ctx, obj, client.DryRunAll); isInvalid(err) {
			return misconfigured(err)
		}
	}
	return nil
}

// isInvalid also knows the internal error with which the server refuses a field of the wrong type or name.
func isInvalid(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || err != nil && strings.Contains(err.Error(), "failed to create typed patch")
}

// explain adds the cure to the failures that a user can cause.
func (d *deployment) explain(err error) error {
	_, unanswered := errors.AsType[*url.Error](err)
	switch {
	case strings.Contains(err.Error(), "cannot be imported into the current release"):
		cause, _, _ := strings.Cut(err.Error(), ": invalid ownership metadata")
		return misconfigured(fmt.Errorf("%s; delete it, or %s", cause, d.HowToAdopt()))
	case isInvalid(err), !d.rendered && !unanswered && apierrors.ReasonForError(err) == metav1.StatusReasonUnknown:
		return misconfigured(fmt.Errorf("%w; check the values", err))
	}
	return err
}

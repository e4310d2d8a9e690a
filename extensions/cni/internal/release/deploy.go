package release

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"helm.sh/helm/v4/pkg/action"
	chartcommon "helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/kube"
	"helm.sh/helm/v4/pkg/release/common"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/extensions/cni/internal/values"
)

// hookTimeout is for the hooks that come before an install or upgrade. The upstream charts have none.
const hookTimeout = 30 * time.Second

// Deploy installs or upgrades, and returns the history after it. It waits for no pod, and undoes nothing when it fails.
func (o *Rollout) Deploy(ctx context.Context) (History, error) {
	err := o.prepareCluster(ctx)
	if err == nil {
		err = o.runHelm(ctx)
	}
	if isInvalid(err) && o.Refusal == nil {
		err = misconfigured(fmt.Errorf("%w; check the values", err))
	}
	if err != nil {
		return History{}, fmt.Errorf("deploying chart %s %s as %s: %w", o.Charts.Main.Name(), o.Charts.Main.Metadata.Version, o, err)
	}
	// An install reports success even if it could not record it.
	history, err := o.History(ctx)
	if err == nil && !history.Last.Deployed() {
		return History{}, fmt.Errorf("the release %s was applied, but that could not be recorded", o)
	}
	return history, err
}

func (o *Rollout) prepareCluster(ctx context.Context) error {
	var beside []*object
	for _, s := range o.beside {
		beside = append(beside, s.wanted)
	}
	if err := o.applyBeside(ctx, beside); err != nil {
		return err
	}
	if slices.ContainsFunc(o.objects, o.awaitsCRD) { // So that one that is invalid does not leave the others half changed.
		o.beside = nil
		if err := o.previewObjects(ctx); err != nil {
			return err
		}
	}
	if o.Refusal != nil {
		return o.Refusal
	}
	for _, s := range o.steps {
		if s.inherits {
			if err := o.inherit(ctx, s.wanted, o.Adopting || s.foreign); err != nil {
				return err
			}
		}
	}
	return o.prune(ctx)
}

func (o *Rollout) runHelm(ctx context.Context) error {
	helm, err := o.helm(ctx)
	if err != nil {
		return err
	}
	notes, err := json.Marshal(o.Notes)
	if err != nil {
		return err
	}
	main := o.Charts.Main
	main.Files = append(main.Files, &chartcommon.File{Name: ownerFile, Data: []byte(o.OwnerValues)}, &chartcommon.File{Name: notesFile, Data: notes})
	if o.history.Running == nil {
		return o.install(ctx, helm)
	}
	return o.upgrade(ctx, helm)
}

func (o *Rollout) install(ctx context.Context, helm *action.Configuration) error {
	o.Log.Info("Installing the release", "release", o.String(), "version", o.Charts.Main.Metadata.Version)
	install := action.NewInstall(helm)
	install.ReleaseName, install.Namespace, install.Replace, install.SkipCRDs = o.Name, o.Namespace, true, true
	install.Labels, install.Description, install.PostRenderer = o.Labels(), o.description(), previewed(slices.Concat(o.objects, o.hooks))
	install.TakeOwnership, install.ForceConflicts = o.Adopt || o.AdoptIfEqual, true
	install.WaitStrategy, install.WaitOptions, install.Timeout = kube.HookOnlyStrategy, []kube.WaitOption{kube.WithWaitContext(ctx)}, hookTimeout
	_, err := install.Run(o.Charts.Main, values.Merge(o.Values))
	return err
}

func (o *Rollout) upgrade(ctx context.Context, helm *action.Configuration) error {
	if err := o.unlock(ctx, helm); err != nil {
		return err
	}
	o.Log.Info("Upgrading the release", "release", o.String(), "version", o.Charts.Main.Metadata.Version, "revision", o.history.next())
	upgrade := action.NewUpgrade(helm)
	upgrade.Namespace, upgrade.ResetValues, upgrade.ServerSideApply = o.Namespace, true, "true"
	upgrade.Labels, upgrade.Description, upgrade.PostRenderer = o.Labels(), o.description(), previewed(slices.Concat(o.objects, o.hooks))
	upgrade.TakeOwnership, upgrade.ForceConflicts = o.Adopt || o.AdoptIfEqual, true
	upgrade.WaitStrategy, upgrade.WaitOptions, upgrade.Timeout = kube.HookOnlyStrategy, []kube.WaitOption{kube.WithWaitContext(ctx)}, hookTimeout
	_, err := upgrade.Run(o.Name, o.Charts.Main, values.Merge(o.Values))
	return err
}

// unlock ends an operation that a crash left unfinished, which Helm would wait for without end. None of ours can
// still be running: a Network has one call at a time, and no request outlives its call.
func (o *Rollout) unlock(ctx context.Context, helm *action.Configuration) error {
	last := o.history.Last
	if !last.Status.IsPending() && last.Status != common.StatusUninstalling {
		return nil
	}
	o.Log.Info("Marking an interrupted revision as failed", "release", o.String(), "revision", last.Number, "status", last.Status)
	stored, err := o.stored(ctx, last.Number)
	if err != nil {
		return err
	}
	stored.SetStatus(common.StatusFailed, "Interrupted while "+last.Status.String())
	return helm.Releases.Update(stored)
}

// previewed is a post-renderer that puts the objects which were checked in the place of what Helm has rendered.
type previewed []*object

func (p previewed) Run(*bytes.Buffer) (*bytes.Buffer, error) {
	var documents bytes.Buffer
	for _, obj := range p {
		text, err := yaml.Marshal(obj.Object)
		if err != nil {
			return nil, err
		}
		documents.WriteString("---\n" + string(text))
	}
	return &documents, nil
}

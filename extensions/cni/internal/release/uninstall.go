package release

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/kube"
	"helm.sh/helm/v4/pkg/release/common"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/actuator"
)

const hookPollPeriod = 5 * time.Second

// Uninstall removes the release if it is ours. It reports progress while a clean-up Job runs.
func (r *Release) Uninstall(ctx context.Context) error {
	history, err := r.History(ctx)
	last := history.Last
	if err != nil || last == nil || !last.Ours {
		return err
	}
	// Helm would pass over an object that it cannot read, and forget the release all the same.
	if _, err := r.fetch(ctx, decode(last.objects)); err != nil {
		return err
	}
	if last.Status != common.StatusUninstalling && last.Status != common.StatusUninstalled {
		if err := r.runDeleteHooks(ctx, last); err != nil {
			return err
		}
	}
	if err := r.removeHooks(ctx, last); err != nil {
		return err
	}
	helm, err := r.helm(ctx)
	if err != nil {
		return err
	}
	r.Log.Info("Uninstalling the release", "release", r.String())
	uninstall := action.NewUninstall(helm)
	uninstall.DisableHooks, uninstall.WaitStrategy, uninstall.DeletionPropagation = true, kube.HookOnlyStrategy, "background"
	if _, err := uninstall.Run(r.Name); err != nil {
		return fmt.Errorf("uninstalling the release %s: %w", r, err)
	}
	return nil
}

// runDeleteHooks takes Helm's place, which would hold the worker while they run, and cannot do without nodes.
func (r *Release) runDeleteHooks(ctx context.Context, last *Revision) error {
	if len(last.deleteHooks) == 0 {
		return nil
	}
	var nodes metav1.PartialObjectMetadataList
	nodes.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("NodeList"))
	if err := r.Remote.Client().List(ctx, &nodes, client.Limit(1)); err != nil || len(nodes.Items) == 0 {
		return err
	}
	pairs, err := r.fetch(ctx, decode(last.deleteHooks))
	if err != nil {
		return err
	}
	for _, p := range pairs {
		if hasCondition(p.live, "Failed") {
			return errors.Join(fmt.Errorf("the chart's clean-up %s has failed, and is started again", nameOf(p.live)), r.start(ctx, p))
		}
		if p.live == nil {
			if err := r.start(ctx, p); err != nil {
				return err
			}
		}
	}
	if at := slices.IndexFunc(pairs, isUnfinishedJob); at >= 0 {
		return actuator.InProgress(50, "Waiting for the chart's clean-up "+nameOf(pairs[at].wanted), hookPollPeriod)
	}
	return nil
}

func isUnfinishedJob(p pair) bool {
	return p.wanted.GetKind() == "Job" && !hasCondition(p.live, "Complete")
}

func (r *Release) removeHooks(ctx context.Context, last *Revision) error {
	pairs, err := r.fetch(ctx, decode(slices.Concat(last.startedHooks, last.deleteHooks)))
	for _, p := range pairs {
		if err == nil && p.live != nil {
			err = r.remove(ctx, p.live)
		}
	}
	return err
}

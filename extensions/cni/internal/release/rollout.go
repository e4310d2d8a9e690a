package release

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/trellis-kit/trellis/extensions/cni/internal/plugin"
	"github.com/trellis-kit/trellis/extensions/cni/internal/values"
	"github.com/trellis-kit/trellis/internal/phrase"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

// Charts are the charts of one version. Helm changes them, so they serve one operation only.
type Charts struct {
	Main *chart.Chart
	// CRDs, if set, is a chart of nothing but CRDs.
	CRDs *chart.Chart
}

// Target is what the next revision is made of.
type Target struct {
	Charts      Charts
	Values      values.Values
	OwnerValues string
	Notes       Notes
	// Adopting says that the CNI runs already, and not from a revision of ours.
	Adopting bool
}

// Rollout is an install or upgrade. Nothing is written before Deploy, and what that applies is what Preview has shown.
type Rollout struct {
	*Release
	Target
	history History
	// objects are the chart's, and hooks its hooks. beside are the namespace and the CRDs, which stay out of the release.
	objects, hooks []*object
	steps, beside  []step
	// Refusal, after Preview, is why the API server would not take an object.
	Refusal error
}

// step is an object as we want it, as it is, and as it will be.
type step struct {
	pair
	after *object
	// foreign says that it exists, and is not the release's.
	foreign bool
	// inherits says that other field managers must hand their fields over.
	inherits bool
}

// Render begins a rollout of a chart.
func (r *Release) Render(ctx context.Context, history History, target Target) (*Rollout, error) {
	objects, err := r.render(ctx, history, target.Charts.Main, target.Values)
	if err != nil {
		return nil, err
	}
	if target.Adopting {
		if err := r.keepGenerated(ctx, history, target, objects); err != nil {
			return nil, err
		}
	}
	if r.InShoot && !target.Notes.Frozen {
		for _, content := range r.Plugin.ShootObjects(target.Values) {
			objects = append(objects, &object{Object: content})
		}
	}
	for _, obj := range objects {
		r.decorate(obj)
	}
	return r.newRollout(history, target, objects), nil
}

// Restore begins a rollout of a stored revision's objects. The cluster's owner can write Helm's records, so the chart
// in them is never run.
func (r *Release) Restore(history History, stored *Revision, notes Notes) *Rollout {
	bare := &chart.Chart{Metadata: &chart.Metadata{APIVersion: chart.APIVersionV2, Name: r.Plugin.Chart, Version: stored.chart.Version, AppVersion: stored.chart.AppVersion}}
	target := Target{Charts: Charts{Main: bare}, Values: stored.Values, OwnerValues: stored.OwnerValues, Notes: notes}
	return r.newRollout(history, target, decode(slices.Concat(stored.objects, stored.hooks)))
}

func (r *Release) newRollout(history History, target Target, objects []*object) *Rollout {
	o := &Rollout{Release: r, Target: target, history: history}
	for _, obj := range objects {
		_ = r.place(obj) // Its kind may come with the chart.
		if obj.GetAnnotations()[releasev1.HookAnnotation] != "" {
			o.hooks = append(o.hooks, obj)
		} else {
			o.objects = append(o.objects, obj)
		}
	}
	return o
}

// keepGenerated leaves what differs with each render, such as certificates, as the cluster has it.
func (r *Release) keepGenerated(ctx context.Context, history History, target Target, objects []*object) error {
	again, err := r.render(ctx, history, target.Charts.Main, target.Values)
	if err != nil || len(again) != len(objects) {
		return err
	}
	for i, obj := range objects {
		data, _ := obj.Object["data"].(values.Values)
		other, _ := again[i].Object["data"].(values.Values)
		if values.Equal(data, other) {
			continue
		}
		live, err := r.get(ctx, obj)
		if err != nil {
			return err
		}
		kept, _ := contentOf(live)["data"].(values.Values)
		for key := range values.Without(data, other) {
			if kept[key] != nil {
				data[key] = kept[key]
			}
		}
	}
	return nil
}

// Rendered returns the objects that the release will have.
func (o *Rollout) Rendered() plugin.Objects { return renderedObjects(o.objects) }

// Preview has the API server say what becomes of each object. It fails for one that we may not take over.
func (o *Rollout) Preview(ctx context.Context) (err error) {
	if o.beside, err = o.previewBeside(ctx); err != nil {
		return err
	}
	if err := o.previewObjects(ctx); err != nil {
		return err
	}
	return o.checkOwnership()
}

func (o *Rollout) previewObjects(ctx context.Context) error {
	pairs, err := o.fetch(ctx, o.objects)
	if err != nil {
		return err
	}
	if err := refuseHeld(pairs); err != nil {
		return err
	}
	o.steps, o.Refusal = nil, nil
	for _, workloads := range []bool{false, true} { // Whether they roll depends on the ConfigMaps.
		for _, p := range pairs {
			if isWorkload(p.wanted) != workloads {
				continue
			}
			o.Plugin.Adjust(p.wanted.Object, contentOf(p.live), o.Values)
			o.followConfig(p)
			if err := o.try(ctx, p); err != nil {
				return err
			}
		}
	}
	return nil
}

func (o *Rollout) try(ctx context.Context, p pair) (err error) {
	s := step{pair: p, after: p.wanted, foreign: p.live != nil && !o.owns(p.live)}
	if p.live != nil || o.history.Running != nil {
		s.after, s.inherits, err = o.predict(ctx, p.wanted, o.Adopting || s.foreign)
	}
	switch {
	case err == nil:
	case isInvalid(err) && !o.awaitsCRD(p.wanted):
		o.Refusal = errors.Join(o.Refusal, refusal(p.wanted, err))
	case !isInvalid(err) && p.live != nil && (o.Adopting || s.foreign):
		return err // What is another's is not changed on a guess.
	}
	if err != nil {
		s.after = &object{Object: values.Merge(contentOf(p.live), p.wanted.Object)}
	}
	o.steps = append(o.steps, s)
	return nil
}

// ErrSelector is the cause of a Refusal whose cure is to delete a workload.
var ErrSelector = errors.New("has another selector than the chart's, and that is immutable")

// refusal adds the cure. The server's own message would quote a whole selector, and say nothing of one.
func refusal(wanted *object, err error) error {
	text := err.Error()
	switch {
	case !strings.Contains(text, "immutable") && !strings.Contains(text, "may not change") && !strings.Contains(text, "cannot change"):
		return misconfigured(fmt.Errorf("%w; check the values", err))
	case !isWorkload(wanted) || !strings.Contains(text, "spec.selector"):
		return misconfigured(fmt.Errorf("%w; undo the change, or delete the object, which loses what it holds, so that it is made anew", err))
	}
	return misconfigured(fmt.Errorf("%s %w; remove it with "+
		"'kubectl delete %s %s --namespace=%s --cascade=orphan', which leaves its pods running until the new one replaces them",
		nameOf(wanted), ErrSelector, strings.ToLower(wanted.GetKind()), wanted.GetName(), wanted.GetNamespace()))
}

// isInvalid also knows the internal error with which the server refuses a field of the wrong type or name.
func isInvalid(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || err != nil && strings.Contains(err.Error(), "failed to create typed patch")
}

func (o *Rollout) checkOwnership() error {
	all := slices.Concat(o.beside, o.steps)
	at := slices.IndexFunc(all, func(s step) bool { return s.foreign })
	switch takesOver := o.Adopting && (o.history.Last == nil || !o.history.Last.Ours); {
	case o.Adopt, at < 0 && (!takesOver || !o.AdoptIfEqual):
		return nil
	case !o.AdoptIfEqual:
		return misconfigured(inTheWay(all[at].live))
	case takesOver && len(o.history.records) > maxKeptHistory:
		return misconfigured(fmt.Errorf("trellis.dev/adopt is if-equal, which deletes nothing, but the release has %d revisions, more than the limit of %d; "+
			"delete the Secrets of the oldest, or set the annotation to true, which deletes all but the newest and overwrites what differs", len(o.history.records), maxKeptHistory))
	case takesOver:
		return refuseUnequal(o.objectChanges())
	}
	return refuseUnequal(o.changesOf(slices.DeleteFunc(all, func(s step) bool { return !s.foreign })))
}

func inTheWay(live *object) error {
	if level := live.GetLabels()[labelPodSecurity]; live.GetKind() == "Namespace" && level != "" {
		return fmt.Errorf("%s enforces the Pod Security level %s, and the CNI's pods need %s; %w", nameOf(live), level, privileged, ErrNotAdopted)
	}
	if live.GetNamespace() == "" {
		return fmt.Errorf("%s was not made by Trellis; %w", nameOf(live), ErrNotAdopted)
	}
	return fmt.Errorf("%s %q in namespace %q exists and is not the release's; %w", live.GetKind(), live.GetName(), live.GetNamespace(), ErrNotAdopted)
}

func refuseUnequal(changes []actuator.Change) error {
	if len(changes) == 0 {
		return nil
	}
	var named []string
	for _, change := range changes {
		line, _, _ := strings.Cut(change.Before+change.After, ":")
		named = append(named, strings.TrimSuffix(fmt.Sprintf("%s %s (%s)", change.Action, change.Target, line), " ()"))
	}
	return misconfigured(fmt.Errorf("trellis.dev/adopt is if-equal, but taking over would %s; --plan shows more. "+
		"Make the Network match, or set the annotation to true, which overwrites what differs", Abridge(named)))
}

// Abridge lists the first few items, for a message.
func Abridge(items []string) string {
	return phrase.FirstFew(items, 10)
}

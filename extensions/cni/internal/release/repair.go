package release

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/extensions/cni/internal/values"
)

// Repair makes the cluster match a deployed revision again, without a new one. If nothing differs, it only reads.
// It calls load only if a CRD may be missing.
func (r *Release) Repair(ctx context.Context, deployed *Revision, load func() (Charts, error)) error {
	err := r.repair(ctx, deployed)
	if !isAbsent(err) {
		return err
	}
	charts, err := load()
	if err == nil {
		err = r.applyCRDs(ctx, charts, false)
	}
	if err != nil {
		return err
	}
	return r.repair(ctx, deployed)
}

func (r *Release) repair(ctx context.Context, deployed *Revision) error {
	objects := decode(deployed.objects)
	for _, obj := range objects {
		r.stamp(obj)
	}
	pairs, err := r.fetch(ctx, slices.Concat(r.ownNamespace(), objects, decode(deployed.startedHooks, "Job")))
	if err != nil {
		return err
	}
	if err := refuseHeld(pairs); err != nil {
		return err
	}
	var failures []error
	for _, p := range pairs {
		failures = append(failures, r.repairOne(ctx, p))
	}
	return errors.Join(failures...)
}

func (r *Release) repairOne(ctx context.Context, p pair) error {
	if p.wanted.GetKind() == "Job" {
		return r.repairJob(ctx, p)
	}
	if drifted, err := r.hasDrifted(ctx, p); err != nil || !drifted {
		return err
	}
	r.Log.Info("Repairing an object", "object", nameOf(p.wanted), "missing", p.live == nil)
	_, err := r.apply(ctx, p.wanted)
	return err
}

// repairJob runs a failed Job again. One that has gone stays away if it is meant to go when it is done.
func (r *Release) repairJob(ctx context.Context, p pair) error {
	_, expires := values.Get[int64](p.wanted.Object, "spec.ttlSecondsAfterFinished")
	if p.live == nil && !expires && !isStartedHook(p.wanted.GetAnnotations()) || hasCondition(p.live, "Failed") {
		return r.start(ctx, p)
	}
	return nil
}

// start makes an object anew, since a Job cannot be changed.
func (r *Release) start(ctx context.Context, p pair) error {
	r.Log.Info("Creating an object anew", "object", nameOf(p.wanted))
	if p.live != nil {
		if err := r.remove(ctx, p.live); err != nil {
			return err
		}
	}
	_, err := r.apply(ctx, p.wanted)
	return err
}

// hasDrifted lets the server judge an object that looks different, since it may only have been added to.
func (r *Release) hasDrifted(ctx context.Context, p pair) (bool, error) {
	if p.live == nil || holds(p.live.Object, p.wanted.Object, p.wanted.Object) || holds(p.live.Object, p.wanted.Object, canonical(p.wanted)) {
		return p.live == nil, nil
	}
	tried, err := r.apply(ctx, p.wanted, client.DryRunAll)
	if err != nil {
		return false, err
	}
	return !equality.Semantic.DeepEqual(withoutBookkeeping(tried), withoutBookkeeping(p.live)), nil
}

// canonical spells an object of a built-in kind as the server does: 1000m as 1, and most empty fields not at all.
func canonical(obj *object) values.Values {
	typed, err := scheme.Scheme.New(obj.GroupVersionKind())
	if err != nil || runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(obj.Object, typed, true) != nil {
		return obj.Object
	}
	if spelled, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed); err == nil {
		return spelled
	}
	return obj.Object
}

// holds reports whether live has every field of wanted, with the value that the field has in spelled.
func holds(live, wanted, spelled any) bool {
	if wanted == nil || spelled == nil {
		return wanted == nil || live == nil
	}
	switch wanted := wanted.(type) {
	case values.Values:
		liveMap, _ := live.(values.Values)
		spelledMap, _ := spelled.(values.Values)
		for key, value := range wanted {
			if !holds(liveMap[key], value, spelledMap[key]) {
				return false
			}
		}
		return liveMap != nil
	case []any:
		liveList, _ := live.([]any)
		spelledList, _ := spelled.([]any)
		same := len(liveList) == len(wanted) && len(spelledList) == len(wanted)
		for i := 0; same && i < len(wanted); i++ {
			same = holds(liveList[i], wanted[i], spelledList[i])
		}
		return same
	}
	return live == spelled
}

func withoutBookkeeping(obj *object) values.Values {
	content := values.Merge(obj.Object)
	for _, path := range []string{"status", "metadata.managedFields", "metadata.resourceVersion", "metadata.generation"} {
		values.Take(content, path)
	}
	return content
}

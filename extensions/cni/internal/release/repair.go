package release

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/extensions/cni/internal/plugin"
	"github.com/trellis-kit/trellis/extensions/cni/internal/values"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

// Drift is how the cluster differs from a deployed revision.
type Drift struct {
	*Release
	deployed *Revision
	objects  []*object
	steps    []step
	// Healthy says that nothing differs, and the workloads are ready.
	Healthy bool
	// Refusal is why some objects could not be compared. The others can be repaired all the same.
	Refusal error
}

// Drift compares the cluster's objects with a deployed revision. It changes nothing.
func (r *Release) Drift(ctx context.Context, deployed *Revision) (*Drift, error) {
	objects := decode(deployed.objects)
	for _, obj := range objects {
		r.addHelmMarks(obj)
	}
	pairs, err := r.fetch(ctx, slices.Concat(r.ownNamespace(), objects, decode(deployed.startedHooks, "Job")))
	if err != nil {
		return nil, err
	}
	if err := refuseHeld(pairs); err != nil {
		return nil, err
	}
	d := &Drift{Release: r, deployed: deployed, objects: objects}
	for _, p := range pairs {
		r.Plugin.Adjust(p.wanted.Object, contentOf(p.live), nil)
		after, err := r.repaired(ctx, p)
		if d.Refusal = errors.Join(d.Refusal, err); after != nil {
			d.steps = append(d.steps, step{pair: p, after: after})
		}
	}
	findings, err := r.judge(ctx, pairs, nil)
	d.Healthy = !d.Found() && d.Refusal == nil && findings.Healthy()
	return d, err
}

// Found reports whether there is anything to repair.
func (d *Drift) Found() bool { return len(d.steps) > 0 }

// Rendered returns the objects of the revision.
func (d *Drift) Rendered() plugin.Objects { return renderedObjects(d.objects) }

// Changes describes the repair.
func (d *Drift) Changes() (changes []actuator.Change) {
	for _, s := range d.steps {
		changes = append(changes, d.describe(s))
	}
	return changes
}

func (d *Drift) describe(s step) actuator.Change {
	change, _ := maskerOf(d.deployed.Values).describe(s)
	if s.wanted.GetKind() == "Job" && s.live != nil {
		change.Before, change.After = "failed\n", "started again\n"
	}
	return change
}

// Repair makes the cluster match the revision again, without a new one. It calls load only if a CRD may be missing.
func (d *Drift) Repair(ctx context.Context, load func() (Charts, error)) error {
	failures := d.Refusal
	for _, s := range d.steps {
		err := d.repair(ctx, s.pair)
		if isAbsent(err) {
			if err = d.restoreCRDs(ctx, load); err == nil {
				err = d.repair(ctx, s.pair)
			}
		}
		if failures = errors.Join(failures, err); err == nil {
			actuator.Report(ctx, d.describe(s))
		}
	}
	return failures
}

func (r *Release) repair(ctx context.Context, p pair) error {
	if p.wanted.GetKind() == "Job" {
		return r.start(ctx, p)
	}
	r.Log.Info("Repairing an object", "object", nameOf(p.wanted), "missing", p.live == nil)
	_, err := r.apply(ctx, p.wanted)
	return err
}

func (r *Release) restoreCRDs(ctx context.Context, load func() (Charts, error)) error {
	charts, err := load()
	if err != nil {
		return err
	}
	due, err := r.dueCRDs(ctx, charts)
	if err != nil {
		return err
	}
	var crds []*object
	for _, p := range due {
		crds = append(crds, p.wanted)
	}
	return r.applyBeside(ctx, crds)
}

// mustRun holds for a Job that has failed. One that has gone stays away if it is meant to go when it is done.
func mustRun(job pair) bool {
	_, expires := values.Get[int64](job.wanted.Object, "spec.ttlSecondsAfterFinished")
	return job.live == nil && !expires && !isStartedHook(job.wanted.GetAnnotations()) || hasCondition(job.live, "Failed")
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

// repaired returns an object as a repair would leave it, or nil if it needs none. The server judges one that looks
// different, since it may only have been added to.
func (r *Release) repaired(ctx context.Context, p pair) (*object, error) {
	switch isJob := p.wanted.GetKind() == "Job"; {
	case isJob && mustRun(p), !isJob && p.live == nil:
		return cmp.Or(p.live, p.wanted), nil
	case isJob, holds(p.live.Object, p.wanted.Object, p.wanted.Object), holds(p.live.Object, p.wanted.Object, canonical(p.wanted)):
		return nil, nil
	}
	tried, err := r.apply(ctx, p.wanted, client.DryRunAll)
	if err != nil || equality.Semantic.DeepEqual(withoutBookkeeping(tried), withoutBookkeeping(p.live)) {
		return nil, err
	}
	return tried, nil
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

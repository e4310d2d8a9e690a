package release

import (
	"context"
	"fmt"
	"slices"

	"helm.sh/helm/v4/pkg/release/common"

	"github.com/trellis-kit/trellis/extensions/cni/internal/values"
)

// Findings say what is amiss with a release, in words that stay the same while it does.
type Findings struct {
	// Broken will not pass by itself. Waiting may.
	Broken, Waiting []string
}

// Healthy reports whether nothing is amiss.
func (f Findings) Healthy() bool { return len(f.Broken)+len(f.Waiting) == 0 }

// Inspect judges the release's workloads, and those that its operator makes. It only reads.
func (r *Release) Inspect(ctx context.Context) (Findings, error) {
	history, err := r.History(ctx)
	last := history.Last
	switch {
	case err != nil:
		return Findings{}, err
	case history.Running == nil:
		return Findings{Waiting: []string{fmt.Sprintf("The release %s is not installed.", r)}}, nil
	case last.Status == common.StatusFailed:
		return Findings{Broken: []string{fmt.Sprintf("The last revision of the release %s has failed.", r)}}, nil
	case !last.Deployed():
		return Findings{Waiting: []string{fmt.Sprintf("The release %s is %s.", r, last.Status)}}, nil
	}
	return r.Judge(ctx, last)
}

// Judge is Inspect for a deployed revision.
func (r *Release) Judge(ctx context.Context, deployed *Revision) (Findings, error) {
	return r.judge(ctx, nil, decode(slices.Concat(deployed.objects, deployed.startedHooks), judgedKinds...))
}

var judgedKinds = append([]string{"Job"}, workloadKinds...)

// judge reads only the objects that it is not given in pairs.
func (r *Release) judge(ctx context.Context, known []pair, unread []*object) (Findings, error) {
	for _, agent := range r.Plugin.Agents {
		unread = append(unread, newObject("apps/v1", "DaemonSet", agent.Namespace, agent.Name))
	}
	pairs, err := r.fetch(ctx, unread)
	var findings Findings
	for _, p := range slices.Concat(known, pairs) {
		if slices.Contains(judgedKinds, p.wanted.GetKind()) {
			findings.judge(p)
		}
	}
	return findings, err
}

func (f *Findings) judge(p pair) {
	if p.wanted.GetKind() == "Job" {
		if hasCondition(p.live, "Failed") {
			f.Broken = append(f.Broken, nameOf(p.live)+" has failed.")
		}
	} else if delay := delayOf(p.live); delay != "" {
		f.Waiting = append(f.Waiting, nameOf(p.wanted)+" "+delay+".")
	}
}

// delayOf says why a workload is not ready, or nothing.
func delayOf(live *object) string {
	if live == nil {
		return "does not exist"
	}
	count := func(path string) int64 {
		number, _ := values.Get[int64](live.Object, path)
		return number
	}
	desired, ready, updated := count("spec.replicas"), count("status.readyReplicas"), count("status.updatedReplicas")
	if live.GetKind() == "DaemonSet" {
		desired, ready, updated = count("status.desiredNumberScheduled"), count("status.numberReady"), count("status.updatedNumberScheduled")
	}
	switch {
	case live.GetKind() == "DaemonSet" && desired == 0:
		return "has no node to run on"
	case ready < desired:
		return fmt.Sprintf("has %d of %d pods ready", ready, desired)
	case updated < desired || count("status.observedGeneration") < live.GetGeneration():
		return "is being rolled out"
	}
	return ""
}

func hasCondition(live *object, conditionType string) bool {
	if live == nil {
		return false
	}
	conditions, _ := values.Get[[]any](live.Object, "status.conditions")
	return slices.ContainsFunc(conditions, func(item any) bool {
		condition, _ := item.(values.Values)
		return condition["type"] == conditionType && condition["status"] == "True"
	})
}

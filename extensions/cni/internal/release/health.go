package release

import (
	"context"
	"fmt"
	"slices"

	"helm.sh/helm/v4/pkg/release/common"
	"k8s.io/apimachinery/pkg/types"

	"github.com/trellis-kit/trellis/extensions/cni/internal/values"
)

// Findings say what is amiss with a release, in words that stay the same while it does.
type Findings struct {
	// Broken will not pass by itself. Waiting may.
	Broken, Waiting []string
}

// Inspect judges the release's workloads, and the DaemonSets that are named as its agents. It only reads.
func (r *Release) Inspect(ctx context.Context, agents []types.NamespacedName) (Findings, error) {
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
	workloads := decode(slices.Concat(last.objects, last.startedHooks), "DaemonSet", "Deployment", "StatefulSet", "Job")
	for _, agent := range agents {
		workloads = append(workloads, newObject("apps/v1", "DaemonSet", agent.Namespace, agent.Name))
	}
	pairs, err := r.fetch(ctx, workloads)
	var findings Findings
	for _, p := range pairs {
		findings.judge(p)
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

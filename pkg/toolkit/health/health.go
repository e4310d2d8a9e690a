// Package health has the usual health checks of an extension, and turns their findings into conditions.
package health

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/toolkit/shoot"
)

// Subject is what a [Check] is about, and where it looks.
type Subject struct {
	Object  actuator.Object
	Cluster *cluster.Cluster
	// Reader and Namespace are the object's own, unless the check runs [Check.InShoot].
	Reader    client.Reader
	Namespace string
}

// Check looks at one thing, and need not set the finding's Type. Its error says that it could not look.
type Check func(context.Context, Subject) (actuator.Health, error)

// If returns a check that passes without looking unless the precondition holds.
func (c Check) If(holds func(actuator.Object, *cluster.Cluster) bool) Check {
	return func(ctx context.Context, s Subject) (actuator.Health, error) {
		if !holds(s.Object, s.Cluster) {
			return actuator.Health{Status: gardencorev1beta1.ConditionTrue}, nil
		}
		return c(ctx, s)
	}
}

// InShoot returns a check that looks in the shoot's namespace kube-system.
func (c Check) InShoot(clients *shoot.Clients) Check {
	return func(ctx context.Context, s Subject) (_ actuator.Health, err error) {
		if s.Reader, err = clients.For(ctx, s.Object); err != nil {
			return actuator.Health{}, err
		}
		s.Namespace = metav1.NamespaceSystem
		return c(ctx, s)
	}
}

// Checks are the checks behind each condition. Gardener copies ControlPlaneHealthy, SystemComponentsHealthy,
// ObservabilityComponentsHealthy and EveryNodeReady into the Shoot.
type Checks map[gardencorev1beta1.ConditionType][]Check

// With returns the actuator with these checks in place of its own. A condition has the worst status of its checks:
// Unknown if one could not look, else False, else Progressing.
func With[T actuator.Object](act actuator.Actuator[T], checks Checks) actuator.Funcs[T] {
	funcs := actuator.FuncsOf(act)
	types := slices.Sorted(maps.Keys(checks))
	if funcs.HealthTypes, funcs.CheckHealthFunc = types, nil; len(types) == 0 {
		return funcs
	}
	funcs.CheckHealthFunc = func(ctx context.Context, _ logr.Logger, obj T, c *cluster.Cluster) (findings []actuator.Health, _ error) {
		subject := Subject{Object: obj, Cluster: c, Reader: actuator.Client(ctx), Namespace: obj.GetNamespace()}
		for _, conditionType := range types {
			finding := sumUp(ctx, subject, checks[conditionType])
			finding.Type = conditionType
			findings = append(findings, finding)
		}
		return findings, nil
	}
	return funcs
}

var bestFirst = []gardencorev1beta1.ConditionStatus{
	gardencorev1beta1.ConditionTrue, gardencorev1beta1.ConditionProgressing, gardencorev1beta1.ConditionFalse, gardencorev1beta1.ConditionUnknown,
}

func sumUp(ctx context.Context, subject Subject, checks []Check) actuator.Health {
	sum := actuator.Health{Status: gardencorev1beta1.ConditionTrue}
	var messages []string
	for _, check := range checks {
		finding := run(ctx, subject, check)
		if finding.Status == gardencorev1beta1.ConditionTrue {
			continue
		}
		if slices.Index(bestFirst, finding.Status) > slices.Index(bestFirst, sum.Status) {
			sum.Status, sum.Reason = finding.Status, finding.Reason
		}
		if limit := finding.ProgressingLimit; limit > 0 {
			sum.ProgressingLimit = min(limit, cmp.Or(sum.ProgressingLimit, limit))
		}
		messages, sum.Codes = append(messages, finding.Message), append(sum.Codes, finding.Codes...)
	}
	slices.Sort(sum.Codes)
	sum.Codes, sum.Message = slices.Compact(sum.Codes), strings.Join(messages, "; ")
	if len(messages) == 0 {
		sum.Message = "All checks pass."
	}
	return sum
}

func run(ctx context.Context, subject Subject, check Check) actuator.Health {
	finding, err := check(ctx, subject)
	switch {
	case err != nil:
		return actuator.Health{Status: gardencorev1beta1.ConditionUnknown, Message: err.Error(), Codes: actuator.Codes(err)}
	case !slices.Contains(bestFirst, finding.Status):
		return actuator.Health{Status: gardencorev1beta1.ConditionUnknown, Message: "a check returned no status"}
	}
	return finding
}

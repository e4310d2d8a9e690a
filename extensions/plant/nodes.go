package plant

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/fleet"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
)

const nodesPerPage = 250

var (
	// regionLabels are in order of preference.
	regionLabels = [...]string{
		corev1.LabelTopologyRegion, corev1.LabelFailureDomainBetaRegion, corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone,
	}
	ailments = []corev1.NodeConditionType{corev1.NodeDiskPressure, corev1.NodeMemoryPressure, corev1.NodePIDPressure, corev1.NodeNetworkUnavailable}
)

// census sums up a cluster's nodes, a page at a time. They come sorted by name and the first value found is kept,
// so the result does not flap.
type census struct {
	all, unhealthy int
	firstFault     string
	cloud          string
	regions        [len(regionLabels)]string
}

func (c *census) take(ctx context.Context, remote client.Reader) error {
	for next := ""; ; {
		var page corev1.NodeList
		if err := remote.List(ctx, &page, client.Limit(nodesPerPage), client.Continue(next)); err != nil {
			return err
		}
		for i := range page.Items {
			c.count(&page.Items[i])
		}
		if next = page.Continue; next == "" {
			return nil
		}
	}
}

func (c *census) count(node *corev1.Node) {
	c.all++
	if fault := faultOf(node); fault != "" {
		c.unhealthy++
		c.firstFault = cmp.Or(c.firstFault, fmt.Sprintf("Node %s has %s", wordOr(node.Name, unknown), fault))
	}
	if cloud, _, found := strings.Cut(node.Spec.ProviderID, "://"); found && c.cloud == "" {
		c.cloud = wordOr(cloud, "")
	}
	for i, label := range regionLabels {
		if c.regions[i] == "" {
			c.regions[i] = wordOr(node.Labels[label], "")
		}
	}
}

func faultOf(node *corev1.Node) string {
	conditions := node.Status.Conditions
	ready := slices.IndexFunc(conditions, func(c corev1.NodeCondition) bool { return c.Type == corev1.NodeReady })
	if ready < 0 {
		return "no condition Ready"
	}
	if conditions[ready].Status != corev1.ConditionTrue {
		return describe(conditions[ready])
	}
	for _, condition := range conditions {
		if slices.Contains(ailments, condition.Type) && condition.Status != corev1.ConditionFalse {
			return describe(condition)
		}
	}
	return ""
}

func describe(condition corev1.NodeCondition) string {
	text := fmt.Sprintf("%s=%s", condition.Type, wordOr(string(condition.Status), unknown))
	if reason := wordOr(condition.Reason, ""); reason != "" {
		text += " (" + reason + ")"
	}
	return text
}

func (c *census) health() actuator.Health {
	health := actuator.Health{Type: v1alpha1.PlantEveryNodeReady, Status: gardencorev1beta1.ConditionFalse}
	switch {
	case c.all == 0:
		health.Reason, health.Message = "NoNodes", "The cluster has no nodes."
	case c.unhealthy > 0:
		health.Reason, health.Message = "NodesUnhealthy", fmt.Sprintf("%s. Unhealthy nodes: %d of %d.", c.firstFault, c.unhealthy, c.all)
	default:
		health.Status, health.Reason, health.Message = gardencorev1beta1.ConditionTrue, "EveryNodeReady", "Every node is ready."
	}
	return health
}

func uncounted(err error) actuator.Health {
	return actuator.Health{
		Type: v1alpha1.PlantEveryNodeReady, Status: gardencorev1beta1.ConditionUnknown,
		Message: fmt.Sprintf("The nodes cannot be listed: %v", err), Codes: actuator.Codes(fleet.WithCodes(err)),
	}
}

package plant

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/trellis-kit/trellis/extensions/internal/fleet"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
)

var badConditions = []corev1.NodeConditionType{corev1.NodeDiskPressure, corev1.NodeMemoryPressure, corev1.NodePIDPressure, corev1.NodeNetworkUnavailable}

// nodeSummary sums up a cluster's nodes, a page at a time. They come sorted by name and the first value found is kept,
// so the result is the same at each check.
type nodeSummary struct {
	all, unhealthy int
	firstFault     string
	cloud          string
	regions        [4]string
}

// read counts all nodes. It does without client-go's pager, which needs slices where a [page] has arrays, and holds
// several pages at once.
func (c *nodeSummary) read(ctx context.Context, api rest.Interface) error {
	for next := ""; ; {
		page, err := readPage(ctx, api, next)
		if err != nil {
			return err
		}
		for _, node := range page.Items {
			if node != nil {
				c.count(node)
			}
		}
		if next = page.Metadata.Continue; next == "" {
			return nil
		}
	}
}

func (c *nodeSummary) count(node *node) {
	c.all++
	if fault := faultOf(node); fault != "" {
		c.unhealthy++
		c.firstFault = cmp.Or(c.firstFault, fmt.Sprintf("Node %s has %s", wordOr(node.Metadata.Name, unknown), fault))
	}
	if cloud, _, found := strings.Cut(node.Spec.ProviderID, "://"); found && c.cloud == "" {
		c.cloud = wordOr(cloud, "")
	}
	for i, region := range node.regions() {
		if c.regions[i] == "" {
			c.regions[i] = wordOr(region, "")
		}
	}
}

func faultOf(node *node) string {
	conditions := slices.DeleteFunc(node.Status.Conditions[:], func(c *condition) bool { return c == nil })
	ready := slices.IndexFunc(conditions, func(c *condition) bool { return c.Type == corev1.NodeReady })
	if ready < 0 {
		return "no condition Ready"
	}
	if conditions[ready].Status != corev1.ConditionTrue {
		return describe(conditions[ready])
	}
	for _, condition := range conditions {
		if slices.Contains(badConditions, condition.Type) && condition.Status != corev1.ConditionFalse {
			return describe(condition)
		}
	}
	return ""
}

func describe(condition *condition) string {
	text := fmt.Sprintf("%s=%s", condition.Type, wordOr(string(condition.Status), unknown))
	if reason := wordOr(condition.Reason, ""); reason != "" {
		text += " (" + reason + ")"
	}
	return text
}

func (c *nodeSummary) health() actuator.Health {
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

func nodesUnknown(err error) actuator.Health {
	return actuator.Health{
		Type: v1alpha1.PlantEveryNodeReady, Status: gardencorev1beta1.ConditionUnknown,
		Message: fmt.Sprintf("The nodes cannot be listed: %v", err), Codes: actuator.Codes(fleet.WithCodes(err)),
	}
}

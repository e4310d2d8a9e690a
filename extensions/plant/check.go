package plant

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"sync"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/rest"

	"github.com/trellis-kit/trellis/extensions/internal/fleet"
	"github.com/trellis-kit/trellis/internal/netguard"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
	"github.com/trellis-kit/trellis/pkg/cluster"
)

const (
	unknown = "<unknown>"
	// maxProbeReply is for /healthz and /version, which answer in a few lines.
	maxProbeReply = 1 << 20
)

// word is all that status takes from a reply, since the kubeconfig may point at anything.
var word = regexp.MustCompile(`^[\w.+-]{1,253}$`)

func wordOr(text, fallback string) string {
	if word.MatchString(text) {
		return text
	}
	return fallback
}

// check returns its errors beside the findings, so that the framework learns which clusters hang.
func (w watcher) check(ctx context.Context, _ logr.Logger, plant *v1alpha1.Plant, _ *cluster.Cluster) ([]actuator.Health, error) {
	remote, err := fleet.Connect(ctx, w.clients, plant, plant.Spec.SecretRef)
	if err != nil {
		return nil, err
	}
	var (
		api                 = remote.Discovery().RESTClient()
		server              actuator.Health
		nodes               nodeSummary
		gitVersion          string
		serverErr, nodesErr error
		probes              sync.WaitGroup
	)
	probes.Go(func() { server, serverErr = probeServer(ctx, api) })
	probes.Go(func() { gitVersion = readVersion(ctx, api) })
	nodesErr = nodes.read(ctx, api)
	probes.Wait()

	if gitVersion != "" {
		infoOf(plant).Kubernetes.Version = gitVersion
	}
	if nodesErr != nil {
		return []actuator.Health{server, nodesUnknown(nodesErr)}, errors.Join(nodesErr, serverErr)
	}
	infoOf(plant).Cloud = v1alpha1.CloudInfo{Type: cmp.Or(nodes.cloud, unknown), Region: cmp.Or(cmp.Or(nodes.regions[:]...), unknown)}
	return []actuator.Health{server, nodes.health()}, serverErr
}

func infoOf(plant *v1alpha1.Plant) *v1alpha1.ClusterInfo {
	if plant.Status.ClusterInfo == nil {
		plant.Status.ClusterInfo = &v1alpha1.ClusterInfo{
			Cloud: v1alpha1.CloudInfo{Type: unknown, Region: unknown}, Kubernetes: v1alpha1.KubernetesInfo{Version: unknown},
		}
	}
	return plant.Status.ClusterInfo
}

func probeServer(ctx context.Context, api rest.Interface) (actuator.Health, error) {
	var code int
	err := api.Get().AbsPath("/healthz").MaxRetries(0).Do(netguard.WithMaxReply(ctx, maxProbeReply)).StatusCode(&code).Error()
	health := actuator.Health{Type: v1alpha1.PlantAPIServerAvailable, Status: gardencorev1beta1.ConditionFalse}
	switch code {
	case http.StatusOK:
		health.Status, health.Reason, health.Message = gardencorev1beta1.ConditionTrue, "HealthzRequestSucceeded", "The API server is healthy."
	case 0:
		health.Reason, health.Message = "HealthzRequestFailed", fmt.Sprintf("The API server cannot be reached: %v", err)
		return health, err
	default:
		health.Reason, health.Message = "HealthzRequestError", fmt.Sprintf("/healthz answered %d %s.", code, http.StatusText(code))
		health.Codes = actuator.Codes(fleet.WithCodes(err))
	}
	return health, nil
}

// readVersion returns "" if the server does not tell.
func readVersion(ctx context.Context, api rest.Interface) string {
	var info version.Info
	body, err := api.Get().AbsPath("/version").MaxRetries(0).DoRaw(netguard.WithMaxReply(ctx, maxProbeReply))
	if err != nil || json.Unmarshal(body, &info) != nil {
		return ""
	}
	return wordOr(info.GitVersion, "")
}

package plant

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/trellis-kit/trellis/internal/netguard"
)

const (
	nodesPerPage = 250
	// maxPage leaves each node 130 KB. One with many images and labels has 30.
	maxPage = 32 << 20
)

// page is what we read of a NodeList. It has arrays and structs where a NodeList has slices and maps. A tenant chooses
// the server, which could answer with millions of "{}," and have each decoded into a whole Node; a limit on the reply's
// size alone would not bound memory.
type page struct {
	Kind     string
	Metadata struct{ Continue string }
	// Items has room for one too many, to tell that there are.
	Items [nodesPerPage + 1]*node
}

type node struct {
	Metadata struct {
		Name   string
		Labels struct {
			Region     string `json:"topology.kubernetes.io/region"`
			BetaRegion string `json:"failure-domain.beta.kubernetes.io/region"`
			Zone       string `json:"topology.kubernetes.io/zone"`
			BetaZone   string `json:"failure-domain.beta.kubernetes.io/zone"`
		}
	}
	Spec   struct{ ProviderID string }
	Status struct{ Conditions [128]*condition }
}

type condition struct {
	Type   corev1.NodeConditionType
	Status corev1.ConditionStatus
	Reason string
}

// regions are in order of preference.
func (n *node) regions() [4]string {
	labels := n.Metadata.Labels
	return [...]string{labels.Region, labels.BetaRegion, labels.Zone, labels.BetaZone}
}

func readPage(ctx context.Context, api rest.Interface, next string) (*page, error) {
	result := api.Get().AbsPath("/api/v1/nodes").SetHeader("Accept", "application/json").
		Param("limit", strconv.Itoa(nodesPerPage)).Param("continue", next).Do(netguard.WithMaxReply(ctx, maxPage))
	if err := result.Error(); err != nil {
		return nil, err
	}
	body, _ := result.Raw()
	var read page
	if json.Unmarshal(body, &read) != nil || read.Kind != "NodeList" || read.Items[nodesPerPage] != nil {
		return nil, errors.New("the answer is not a page of nodes from a Kubernetes API server; check the kubeconfig's server")
	}
	return &read, nil
}

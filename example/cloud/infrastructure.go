package main

import (
	"cmp"
	"context"
	"errors"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/trellis-kit/trellis/example/cloud/internal/cloud"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/toolkit/config"
	"github.com/trellis-kit/trellis/pkg/toolkit/validate"
)

const (
	cloudPoll    = 500 * time.Millisecond
	stateVersion = 1
)

type infrastructure = *extensionsv1alpha1.Infrastructure

// networkConfig is an Infrastructure's providerConfig.
type networkConfig struct {
	CIDR string `json:"cidr"`
}

var networkFormat = config.Format[networkConfig]{
	Default: func(c *networkConfig) { c.CIDR = cmp.Or(c.CIDR, "10.250.0.0/16") },
	Validate: func(c *networkConfig, path *field.Path) field.ErrorList {
		return validate.CIDR{Value: c.CIDR, Path: path.Child("cidr")}.Validate()
	},
}

// networkState is both status.state, which moves to another seed, and providerStatus, which Gardener hands to the
// ControlPlane and the Worker.
type networkState struct {
	Version   int    `json:"version"`
	NetworkID string `json:"networkID"`
}

func (a account) newInfrastructure() (actuator.Actuator[infrastructure], error) {
	using := func(work func(context.Context, cloud.Client, infrastructure) error) actuator.Func[infrastructure] {
		return func(ctx context.Context, _ logr.Logger, infra infrastructure, _ *cluster.Cluster) error {
			return a.with(ctx, infra.Spec.SecretRef, func(api cloud.Client) error { return work(ctx, api, infra) })
		}
	}
	return actuator.Funcs[infrastructure]{
		ReconcileFunc: using(reconcileNetwork),
		DeleteFunc:    using(deleteNetwork),
		PlanFunc: func(ctx context.Context, _ logr.Logger, infra infrastructure, _ *cluster.Cluster) (changes []actuator.Change, err error) {
			err = a.with(ctx, infra.Spec.SecretRef, func(api cloud.Client) (err error) {
				changes, err = planNetwork(ctx, api, infra)
				return err
			})
			return changes, err
		},
	}, nil
}

// tagOf has the namespace in it, since every shoot's Infrastructure may have the same name.
func tagOf(infra infrastructure) string { return infra.Namespace + "/" + infra.Name }

// findNetwork returns the object's network, or nil. It looks by tag, and uses the ID in status.state only to choose
// among several: if the reply to a create was lost, the network exists and its ID was never stored.
func findNetwork(ctx context.Context, api cloud.Client, infra infrastructure) (*cloud.Network, error) {
	state, err := actuator.State[networkState](infra)
	if err != nil {
		return nil, err
	} else if state.Version > stateVersion {
		return nil, actuator.Terminal(errors.New("status.state was written by a later version of this provider; run that one"))
	}
	tagged, err := api.FindNetworks(ctx, tagOf(infra))
	if err != nil || len(tagged) == 0 {
		return nil, err
	}
	for _, network := range tagged {
		if network.ID == state.NetworkID {
			return &network, nil
		}
	}
	return &tagged[0], nil
}

func planNetwork(ctx context.Context, api cloud.Client, infra infrastructure) ([]actuator.Change, error) {
	wanted, err := networkFormat.ProviderConfig(infra)
	if err != nil {
		return nil, err
	}
	network, err := findNetwork(ctx, api, infra)
	if err != nil {
		return nil, err
	}
	return changesTo(network, wanted.CIDR), nil
}

func changesTo(network *cloud.Network, cidr string) []actuator.Change {
	switch {
	case network == nil:
		return []actuator.Change{{Action: actuator.ChangeCreate, Target: "the network", After: cidr}}
	case network.CIDR != cidr:
		return []actuator.Change{{Action: actuator.ChangeUpdate, Target: "the network " + network.ID, Before: network.CIDR, After: cidr}}
	}
	return nil
}

func reconcileNetwork(ctx context.Context, api cloud.Client, infra infrastructure) error {
	wanted, err := networkFormat.ProviderConfig(infra)
	if err != nil {
		return err
	}
	found, err := findNetwork(ctx, api, infra)
	if err != nil {
		return err
	}
	var network cloud.Network
	switch {
	case found == nil:
		network, err = api.CreateNetwork(ctx, tagOf(infra), wanted.CIDR)
	case found.CIDR != wanted.CIDR && found.Phase != cloud.Deleting:
		network, err = api.ResizeNetwork(ctx, found.ID, wanted.CIDR)
	default:
		network, err = api.Network(ctx, found.ID)
	}
	if err != nil {
		return err
	}
	actuator.Report(ctx, changesTo(found, network.CIDR)...)
	state := networkState{Version: stateVersion, NetworkID: network.ID}
	if err := actuator.SetState(infra, state); err != nil {
		return err
	}
	if network.Phase != cloud.Ready {
		return actuator.InProgress(50, "The network "+network.ID+" is "+string(network.Phase), cloudPoll)
	}
	infra.Status.NodesCIDR = &network.CIDR
	return actuator.SetProviderStatus(infra, state)
}

// deleteNetwork succeeds only when the cloud no longer lists the network. A request to delete only starts the deletion.
func deleteNetwork(ctx context.Context, api cloud.Client, infra infrastructure) error {
	network, err := findNetwork(ctx, api, infra)
	switch {
	case err != nil, network == nil:
		return err
	case network.Phase == cloud.Deleting:
		_, err = api.Network(ctx, network.ID)
	default:
		_, err = api.DeleteNetwork(ctx, network.ID)
	}
	if err != nil && !errors.Is(err, cloud.ErrNotFound) {
		return err
	}
	return actuator.InProgress(50, "The network "+network.ID+" is being deleted", cloudPoll)
}

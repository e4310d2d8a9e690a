package machinecontroller

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type savedDeployment struct {
	Replicas    int32                        `json:"replicas"`
	MachineSets []machinev1alpha1.MachineSet `json:"machineSets"`
	Machines    []machinev1alpha1.Machine    `json:"machines"`
}

// State returns what gardenlet saves of the machines before a migration, and gives to the Worker for its restore.
func (c Controller) State(ctx context.Context) (*runtime.RawExtension, error) {
	var deployments machinev1alpha1.MachineDeploymentList
	if err := c.Client.List(ctx, &deployments, client.InNamespace(c.Namespace)); err != nil || len(deployments.Items) == 0 {
		return nil, err
	}
	saved := map[string]savedDeployment{}
	for _, d := range deployments.Items {
		sets, machines, err := c.membersOf(ctx, d.Name)
		if err != nil {
			return nil, err
		}
		saved[d.Name] = savedDeployment{Replicas: d.Spec.Replicas, MachineSets: sets, Machines: machines}
	}
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	if err := errors.Join(json.NewEncoder(writer).Encode(map[string]any{"machineDeployments": saved}), writer.Close()); err != nil {
		return nil, err
	}
	raw, err := json.Marshal(map[string][]byte{"state": packed.Bytes()})
	return &runtime.RawExtension{Raw: raw}, err
}

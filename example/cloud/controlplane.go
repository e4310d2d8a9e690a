package main

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/toolkit/chart"
	"github.com/trellis-kit/trellis/pkg/toolkit/controlplane"
	"github.com/trellis-kit/trellis/pkg/toolkit/imagevector"
	"github.com/trellis-kit/trellis/pkg/toolkit/secrets"
	"github.com/trellis-kit/trellis/pkg/toolkit/shoot"
)

const (
	controllerManager = "cloud-controller-manager"
	serverCertificate = controllerManager + "-server"
	cloudConfig       = "cloud-provider-config"
)

var (
	//go:embed all:parts
	parts embed.FS
	//go:embed images.yaml
	imagesFile []byte
)

func newControlPlane() (actuator.Actuator[*extensionsv1alpha1.ControlPlane], error) {
	images, err := imagevector.Read("images.yaml", imagesFile)
	load := func(name string) *chart.Chart {
		loaded, loadErr := chart.Load(parts, "parts/"+name)
		err = errors.Join(err, loadErr)
		return loaded
	}
	provider := controlplane.Provider{
		Name:           name,
		Certificates:   certificates,
		Access:         []shoot.Access{{Name: controllerManager}},
		Configuration:  controlplane.Chart(load("configuration"), configurationValues, nil),
		Seed:           controlplane.Chart(load("seed"), seedValues, images, controllerManager),
		Shoot:          controlplane.Chart[struct{}](load("shoot"), nil, nil),
		StorageClasses: controlplane.Chart[struct{}](load("storageclasses"), nil, nil),
	}
	if err != nil {
		return nil, err
	}
	return provider.Actuator()
}

func certificates(ctx context.Context, req controlplane.Request, manager *secrets.Manager) ([]*corev1.Secret, error) {
	ca, err := manager.CA(ctx, secrets.CA{Name: "ca-" + name + "-controlplane", Persist: true})
	if err != nil {
		return nil, err
	}
	server, err := manager.Certificate(ctx, secrets.Certificate{
		Name: serverCertificate, CommonName: controllerManager, SignedBy: ca, DNSNames: shoot.ServiceDNSNames(controllerManager, req.Object.Namespace),
	})
	return []*corev1.Secret{server}, err
}

func configurationValues(_ context.Context, req controlplane.Request) (map[string]string, error) {
	var network networkState
	if status := req.Object.Spec.InfrastructureProviderStatus; status != nil {
		if err := json.Unmarshal(status.Raw, &network); err != nil {
			return nil, fmt.Errorf("spec.infrastructureProviderStatus: %w", err)
		}
	}
	return map[string]string{"region": req.Object.Spec.Region, "networkID": network.NetworkID}, nil
}

type managerValues struct {
	Replicas         int32             `json:"replicas"`
	ServerSecret     string            `json:"serverSecret"`
	KubeconfigSecret string            `json:"kubeconfigSecret"`
	PodAnnotations   map[string]string `json:"podAnnotations"`
}

func seedValues(_ context.Context, req controlplane.Request) (managerValues, error) {
	return managerValues{
		Replicas:         req.Cluster.ControlPlaneReplicas(1, req.ScaledDown),
		ServerSecret:     req.Secrets[serverCertificate].Name,
		KubeconfigSecret: shoot.GenericKubeconfigName(req.Cluster),
		PodAnnotations: map[string]string{
			"checksum/secret-cloudprovider":     req.Checksums["cloudprovider"],
			"checksum/configmap-" + cloudConfig: req.Checksums[cloudConfig],
		},
	}, nil
}

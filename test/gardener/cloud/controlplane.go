package main

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	"github.com/gardener/gardener/extensions/pkg/controller/controlplane"
	"github.com/gardener/gardener/extensions/pkg/controller/controlplane/genericactuator"
	"github.com/gardener/gardener/extensions/pkg/util"
	extensionssecrets "github.com/gardener/gardener/extensions/pkg/util/secret/manager"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/chartrenderer"
	"github.com/gardener/gardener/pkg/utils/chart"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	"github.com/gardener/gardener/pkg/utils/imagevector"
	kubernetesutils "github.com/gardener/gardener/pkg/utils/kubernetes"
	secretsutils "github.com/gardener/gardener/pkg/utils/secrets"
	secretsmanager "github.com/gardener/gardener/pkg/utils/secrets/manager"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

const (
	controllerManager = "cloud-controller-manager"
	serverCertificate = controllerManager + "-server"
	authority         = "ca-" + name + "-controlplane"
	cloudConfig       = "cloud-provider-config"
)

func newControlPlane(mgr manager.Manager) (controlplane.Actuator, error) {
	images, _, err := imagevector.ReadFile(filepath.Join(os.Getenv("EXAMPLE"), "images.yaml"))
	if err != nil {
		return nil, err
	}
	access := func(namespace string) []*gardenerutils.AccessSecret {
		return []*gardenerutils.AccessSecret{gardenerutils.NewShootAccessSecret(controllerManager, namespace)}
	}
	return genericactuator.NewActuator(mgr, name, certificates, access,
		part{name: "configuration"}, part{name: "seed", images: []string{controllerManager}}, part{name: "shoot"}, nil, part{name: "storageclasses"},
		values{}, extensionscontroller.ChartRendererFactoryFunc(util.NewChartRendererForShoot), images, cloudConfig, nil, "")
}

func certificates(namespace string) []extensionssecrets.SecretConfigWithOptions {
	return []extensionssecrets.SecretConfigWithOptions{{
		Config:  &secretsutils.CertificateSecretConfig{Name: authority, CommonName: authority, CertType: secretsutils.CACert},
		Options: []secretsmanager.GenerateOption{secretsmanager.Persist()},
	}, {
		Config: &secretsutils.CertificateSecretConfig{
			Name: serverCertificate, CommonName: controllerManager, CertType: secretsutils.ServerCert,
			DNSNames: kubernetesutils.DNSNamesForService(controllerManager, namespace),
		},
		Options: []secretsmanager.GenerateOption{secretsmanager.SignedByCA(authority)},
	}}
}

// part is one of the example's charts, which this module cannot embed. The actuator only renders it.
type part struct {
	chart.Interface
	name   string
	images []string
}

func (p part) Render(renderer chartrenderer.Interface, namespace string, vector imagevector.ImageVector, runtimeVersion, targetVersion string, values map[string]any) (string, []byte, error) {
	archive, err := exec.Command("tar", "-cz", "-f", "-", "-C", filepath.Join(os.Getenv("EXAMPLE"), "parts"), p.name).Output()
	if err != nil {
		return "", nil, err
	}
	if values, err = chart.InjectImages(values, vector, p.images, imagevector.RuntimeVersion(runtimeVersion), imagevector.TargetVersion(targetVersion)); err != nil {
		return "", nil, err
	}
	rendered, err := renderer.RenderArchive(archive, p.name, namespace, values)
	if err != nil {
		return "", nil, err
	}
	return rendered.ChartName, rendered.Manifest(), nil
}

type values struct {
	genericactuator.NoopValuesProvider
}

func networkID(status *runtime.RawExtension) (string, error) {
	var network struct {
		ID string `json:"networkID"`
	}
	err := json.Unmarshal(status.Raw, &network)
	return network.ID, err
}

func (values) GetConfigChartValues(_ context.Context, cp *extensionsv1alpha1.ControlPlane, _ *extensionscontroller.Cluster) (map[string]any, error) {
	network, err := networkID(cp.Spec.InfrastructureProviderStatus)
	return map[string]any{"region": cp.Spec.Region, "networkID": network}, err
}

func (values) GetControlPlaneChartValues(_ context.Context, _ *extensionsv1alpha1.ControlPlane, cluster *extensionscontroller.Cluster,
	secrets secretsmanager.Reader, checksums map[string]string, scaledDown bool,
) (map[string]any, error) {
	server, _ := secrets.Get(serverCertificate) // The actuator has just made it.
	return map[string]any{
		"replicas":         extensionscontroller.GetControlPlaneReplicas(cluster, scaledDown, 1),
		"serverSecret":     server.Name,
		"kubeconfigSecret": extensionscontroller.GenericTokenKubeconfigSecretNameFromCluster(cluster),
		"podAnnotations": map[string]any{
			"checksum/secret-cloudprovider":     checksums["cloudprovider"],
			"checksum/configmap-" + cloudConfig: checksums[cloudConfig],
		},
	}, nil
}

package scaffold

import (
	"fmt"
	"reflect"
	"strings"

	ext "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

// kind is what the templates need to know of one of Gardener's kinds.
type kind struct {
	of actuator.Object
	// Fields is Go code for the parts of the spec that the stand-in service stores.
	Fields string
	// spec is the sample's, but for type, secretRef and providerConfig.
	spec []string
}

var allKinds = []kind{
	{&ext.BackupBucket{}, "obj.Spec.Region", []string{"region: north-1"}},
	{&ext.BackupEntry{}, "obj.Spec.Region, obj.Spec.BucketName", []string{"region: north-1", "bucketName: backups"}},
	{&ext.Bastion{}, "obj.Spec.Ingress", []string{"userData: IyEvYmluL3No", "ingress:", "  - ipBlock: {cidr: 192.0.2.0/24}"}},
	{&ext.ContainerRuntime{}, "obj.Spec.WorkerPool.Name, obj.Spec.BinaryPath", []string{
		"binaryPath: /var/bin/containerruntimes", "workerPool:", "  name: pool-1", "  selector: {}"}},
	{&ext.ControlPlane{}, "obj.Spec.Region", []string{"region: north-1"}},
	{&ext.DNSRecord{}, "obj.Spec.Name, obj.Spec.RecordType, obj.Spec.Values", []string{
		"name: www.example.test", "recordType: A", "values: [192.0.2.1]"}},
	{&ext.Extension{}, "obj.Spec.Type", nil},
	{&ext.Infrastructure{}, "obj.Spec.Region", []string{"region: north-1"}},
	{&ext.Network{}, "obj.Spec.PodCIDR, obj.Spec.ServiceCIDR", []string{"podCIDR: 10.1.0.0/16", "serviceCIDR: 10.2.0.0/16"}},
	{&ext.OperatingSystemConfig{}, "obj.Spec.Purpose, len(obj.Spec.Units), len(obj.Spec.Files)", []string{"purpose: provision"}},
	{&ext.SelfHostedShootExposure{}, "obj.Spec.Port, obj.Spec.Endpoints", []string{
		"port: 443", "endpoints:", "  - nodeName: node-1", "    addresses: [{type: InternalIP, address: 192.0.2.1}]"}},
	{&ext.Worker{}, "obj.Spec.Region, len(obj.Spec.Pools)", []string{
		"region: north-1", "pools:", "  - name: pool-1", "    machineType: small", "    minimum: 1", "    maximum: 3",
		"    maxSurge: 1", "    maxUnavailable: 0", "    userDataSecretRef: {name: user-data, key: cloud_config}"}},
}

// Kinds returns the kinds for which a provider can be written.
func Kinds() []string {
	names := make([]string, len(allKinds))
	for i, k := range allKinds {
		names[i] = k.Kind()
	}
	return names
}

func findKind(name string) (kind, error) {
	for _, k := range allKinds {
		if strings.EqualFold(name, k.Kind()) {
			return k, nil
		}
	}
	if name == "" {
		return kind{}, fmt.Errorf("--kind is required; choose one of %s", strings.Join(Kinds(), ", "))
	}
	return kind{}, fmt.Errorf("%q is not an extension kind; choose one of %s", name, strings.Join(Kinds(), ", "))
}

func (k kind) Kind() string { return reflect.TypeOf(k.of).Elem().Name() }

func (k kind) Resource() string {
	return strings.Replace(strings.ToLower(k.Kind())+"s", "entrys", "entries", 1)
}

func (k kind) Spec() []string { return k.spec }

func (k kind) Traits() contract.Traits { return contract.TraitsOf(k.of) }

func (k kind) HasSecret() bool {
	return reflect.ValueOf(k.of).Elem().FieldByName("Spec").FieldByName("SecretRef").IsValid()
}

func (k kind) ClusterScoped() bool {
	_, isBackup := contract.BackupSecret(k.of)
	return isBackup
}

// KeepsState is false for a kind that never moves, and for one whose status.state is gardenlet's.
func (k kind) KeepsState() bool {
	return !k.Traits().Immovable && !k.Traits().GardenletOwnsState
}

package scaffold

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	ext "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

// kind is what the templates need to know of a kind.
type kind struct {
	Kind groupKind
	// Fields is Go code for the parts of the spec that the stand-in service stores.
	Fields string
	// Spec is the sample's, but for type, secretRef and providerConfig.
	Spec []string
	// of is nil for a kind of the author's own.
	of actuator.Object
}

type groupKind struct{ Group, Name string }

func gardeners(of actuator.Object, fields string, spec ...string) kind {
	return kind{groupKind{ext.SchemeGroupVersion.Group, reflect.TypeOf(of).Elem().Name()}, fields, spec, of}
}

var allKinds = []kind{
	gardeners(&ext.BackupBucket{}, "obj.Spec.Region", "region: north-1"),
	gardeners(&ext.BackupEntry{}, "obj.Spec.Region, obj.Spec.BucketName", "region: north-1", "bucketName: backups"),
	gardeners(&ext.Bastion{}, "obj.Spec.Ingress", "userData: IyEvYmluL3No", "ingress:", "  - ipBlock: {cidr: 192.0.2.0/24}"),
	gardeners(&ext.ContainerRuntime{}, "obj.Spec.WorkerPool.Name, obj.Spec.BinaryPath",
		"binaryPath: /var/bin/containerruntimes", "workerPool:", "  name: pool-1", "  selector: {}"),
	gardeners(&ext.ControlPlane{}, "obj.Spec.Region", "region: north-1"),
	gardeners(&ext.DNSRecord{}, "obj.Spec.Name, obj.Spec.RecordType, obj.Spec.Values",
		"name: www.example.test", "recordType: A", "values: [192.0.2.1]"),
	gardeners(&ext.Extension{}, "obj.Spec.Type"),
	gardeners(&ext.Infrastructure{}, "obj.Spec.Region", "region: north-1"),
	gardeners(&ext.Network{}, "obj.Spec.PodCIDR, obj.Spec.ServiceCIDR", "podCIDR: 10.1.0.0/16", "serviceCIDR: 10.2.0.0/16"),
	gardeners(&ext.OperatingSystemConfig{}, "obj.Spec.Purpose, len(obj.Spec.Units), len(obj.Spec.Files)", "purpose: provision"),
	gardeners(&ext.SelfHostedShootExposure{}, "obj.Spec.Port, obj.Spec.Endpoints",
		"port: 443", "endpoints:", "  - nodeName: node-1", "    addresses: [{type: InternalIP, address: 192.0.2.1}]"),
	gardeners(&ext.Worker{}, "obj.Spec.Region, len(obj.Spec.Pools)",
		"region: north-1", "pools:", "  - name: pool-1", "    machineType: small", "    minimum: 1", "    maximum: 3",
		"    maxSurge: 1", "    maxUnavailable: 0", "    userDataSecretRef: {name: user-data, key: cloud_config}"),
}

// Kinds returns Gardener's kinds.
func Kinds() []string {
	names := make([]string, len(allKinds))
	for i, k := range allKinds {
		names[i] = k.Kind.Name
	}
	return names
}

// findKind takes a name for an author's own only if it has a group, so that a typing error is refused.
func findKind(text string) (kind, error) {
	name, group, hasGroup := strings.Cut(strings.TrimSpace(text), ".")
	for _, k := range allKinds {
		if strings.EqualFold(name, k.Kind.Name) && (!hasGroup || strings.EqualFold(group, k.Kind.Group)) {
			return k, nil
		}
	}
	if hasGroup {
		return ownKind(name, group)
	}
	return kind{}, fmt.Errorf("%q is not an extension kind; %s", name, kindChoice())
}

func kindChoice() string {
	return "choose one of " + strings.Join(Kinds(), ", ") + ", or name your own with its group, as in Widget.example.com"
}

func (k kind) Own() bool { return k.of == nil }

func (k kind) is(names ...string) bool { return !k.Own() && slices.Contains(names, k.Kind.Name) }

func (k kind) GoType() string {
	if k.Own() {
		return "v1alpha1." + k.Kind.Name
	}
	return "extensionsv1alpha1." + k.Kind.Name
}

func (k kind) Resource() string { return plural(k.Kind.Name) }

func (k kind) Traits() contract.Traits {
	if k.Own() {
		return contract.Traits{}
	}
	return contract.TraitsOf(k.of)
}

func (k kind) HasSecret() bool {
	return !k.Own() && reflect.ValueOf(k.of).Elem().FieldByName("Spec").FieldByName("SecretRef").IsValid()
}

func (k kind) HasIngress() bool { return k.is("Bastion", "SelfHostedShootExposure") }

func (k kind) HasUserData() bool { return k.is("OperatingSystemConfig") }

func (k kind) ClusterScoped() bool {
	_, isBackup := contract.BackupSecret(k.of)
	return isBackup
}

// KeepsState is false for a kind that never moves, and for one whose status.state is gardenlet's.
func (k kind) KeepsState() bool {
	return !k.Traits().Immovable && !k.Traits().GardenletOwnsState
}

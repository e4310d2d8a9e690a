package conformance

import (
	"context"
	"maps"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/controllerutils"
	"github.com/gardener/gardener/pkg/extensions"
	. "github.com/onsi/ginkgo/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// admissible has the fields of which Gardener's webhook asks more than the CRD does.
var admissible = map[string]document{
	extensionsv1alpha1.OperatingSystemConfigResource: {"purpose": extensionsv1alpha1.OperatingSystemConfigPurposeReconcile},
	extensionsv1alpha1.SelfHostedShootExposureResource: {"endpoints": []document{{
		"nodeName": "node", "addresses": []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: first}},
	}}},
	extensionsv1alpha1.WorkerResource: {"pools": []document{}},
}

// genericFlow drives any kind with the functions that Gardener's components share, its health check among them.
type genericFlow struct {
	shoot
	kind, specType string
	config         *runtime.RawExtension
	obj            extensionsv1alpha1.Object
}

func (g *genericFlow) Deploy(ctx context.Context) error {
	_, err := g.deploy(ctx, constants.GardenerOperationReconcile)
	return err
}

func (g *genericFlow) deploy(ctx context.Context, operation string) (extensionsv1alpha1.Object, error) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: g.Name, Name: constants.SecretNameCloudProvider}}
	if err := g.seed.Client.Create(ctx, secret); client.IgnoreAlreadyExists(err) != nil {
		return nil, err
	}
	spec := sampleOf(schemaOf(crdOf(g.kind)).Properties["spec"], requiredFields).(document)
	spec["type"], spec["providerConfig"] = g.specType, g.config
	spec["secretRef"] = corev1.SecretReference{Namespace: secret.Namespace, Name: secret.Name}
	maps.Copy(spec, admissible[g.kind])
	wanted, err := json.Marshal(document{"spec": spec, "metadata": metav1.ObjectMeta{Annotations: map[string]string{
		constants.GardenerOperation: operation,
		constants.GardenerTimestamp: time.Now().UTC().Format(time.RFC3339Nano),
	}}})
	if err != nil {
		return nil, err
	}
	_, err = controllerutils.GetAndCreateOrMergePatch(ctx, g.seed.Client, g.obj, func() error { return json.Unmarshal(wanted, g.obj) })
	return g.obj, err
}

func (g *genericFlow) Wait(ctx context.Context) error {
	return extensions.WaitUntilExtensionObjectReady(ctx, g.seed.Client, GinkgoLogr, g.obj, g.kind, interval, g.threshold, timeout, nil)
}

func (g *genericFlow) Migrate(ctx context.Context) error {
	return extensions.MigrateExtensionObject(ctx, g.seed.Client, g.obj)
}

func (g *genericFlow) WaitMigrate(ctx context.Context) error {
	return extensions.WaitUntilExtensionObjectMigrated(ctx, g.seed.Client, g.obj, g.kind, interval, timeout)
}

func (g *genericFlow) Restore(ctx context.Context, state *gardencorev1beta1.ShootState) error {
	return extensions.RestoreExtensionWithDeployFunction(ctx, g.seed.Client, state, g.kind, g.deploy)
}

func (g *genericFlow) Destroy(ctx context.Context) error {
	return extensions.DeleteExtensionObject(ctx, g.seed.Client, g.obj)
}

func (g *genericFlow) WaitCleanup(ctx context.Context) error {
	return extensions.WaitUntilExtensionObjectDeleted(ctx, g.seed.Client, GinkgoLogr, g.obj, g.kind, interval, timeout)
}

package conformance

import (
	"context"
	"fmt"
	"net"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/component"
	"github.com/gardener/gardener/pkg/component/extensions/dnsrecord"
	"github.com/gardener/gardener/pkg/component/extensions/extension"
	"github.com/gardener/gardener/pkg/component/extensions/network"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Two things that a spec can ask for.
const first, second = "192.0.2.1", "192.0.2.2"

// flow is what gardenlet drives one object with. It makes a new one for each of a shoot's operations.
type flow = component.DeployMigrateWaiter

// flowFor returns the flow for a shoot's object of a kind: Gardener's own component where we use one.
func flowFor(kind string, s shoot, specType, address string) flow {
	config := &runtime.RawExtension{Raw: fmt.Appendf(nil, `{"address":%q}`, address)}
	switch kind {
	case extensionsv1alpha1.DNSRecordResource:
		return dnsRecordFlow(s, specType, address, nameserver.SecretData())
	case extensionsv1alpha1.NetworkResource:
		return networkFlow(s, specType, config)
	case extensionsv1alpha1.ExtensionResource:
		return extensionFlow(s, specType, config)
	}
	return &genericFlow{shoot: s, kind: kind, specType: specType, config: config, obj: s.blank(kind)}
}

func dnsRecordFlow(s shoot, specType, address string, credentials map[string][]byte) flow {
	return dnsrecord.New(GinkgoLogr, s.seed.Client, &dnsrecord.Values{
		Namespace: s.Name, Name: s.Name, SecretName: "dns", Type: specType, AnnotateOperation: true,
		DNSName: s.domain(), RecordType: extensionsv1alpha1.DNSRecordTypeA, Values: []string{address},
	}, interval, s.threshold, timeout, dnsrecord.DeploySecretCredentials(credentials))
}

func networkFlow(s shoot, specType string, config *runtime.RawExtension) flow {
	GinkgoHelper()
	return network.New(GinkgoLogr, s.seed.Client, &network.Values{
		Namespace: s.Name, Name: s.Name, Type: specType, ProviderConfig: config,
		IPFamilies: []extensionsv1alpha1.IPFamily{extensionsv1alpha1.IPFamilyIPv4},
		PodCIDRs:   cidrs("10.96.0.0/16"), ServiceCIDRs: cidrs("10.4.0.0/16"),
	}, interval, s.threshold, timeout)
}

func cidrs(text string) []net.IPNet {
	GinkgoHelper()
	_, cidr, err := net.ParseCIDR(text)
	Expect(err).NotTo(HaveOccurred())
	return []net.IPNet{*cidr}
}

func extensionFlow(s shoot, specType string, config *runtime.RawExtension) flow {
	wanted := extension.Extension{Timeout: timeout}
	wanted.Name, wanted.Spec.Type, wanted.Spec.ProviderConfig = s.Name, specType, config
	values := &extension.Values{Namespace: s.Name, Extensions: map[string]extension.Extension{specType: wanted}}
	return defaultLifecycle{extension.New(GinkgoLogr, s.seed.Client, values, interval, s.threshold, timeout)}
}

// defaultLifecycle picks the steps of an Extension that has not chosen its place in a shoot's life cycle.
type defaultLifecycle struct{ extension.Interface }

func (e defaultLifecycle) Migrate(ctx context.Context) error {
	return e.MigrateBeforeKubeAPIServer(ctx)
}

func (e defaultLifecycle) WaitMigrate(ctx context.Context) error {
	return e.WaitMigrateBeforeKubeAPIServer(ctx)
}

func (e defaultLifecycle) Restore(ctx context.Context, state *gardencorev1beta1.ShootState) error {
	return e.RestoreAfterKubeAPIServer(ctx, state)
}

func deploy(ctx context.Context, f flow) {
	GinkgoHelper()
	Expect(f.Deploy(ctx)).To(Succeed())
	Expect(f.Wait(ctx)).To(Succeed())
}

func migrate(ctx context.Context, f flow) {
	GinkgoHelper()
	Expect(f.Migrate(ctx)).To(Succeed())
	Expect(f.WaitMigrate(ctx)).To(Succeed())
}

func restore(ctx context.Context, f flow, state *gardencorev1beta1.ShootState) {
	GinkgoHelper()
	Expect(f.Restore(ctx, state)).To(Succeed())
	Expect(f.Wait(ctx)).To(Succeed())
}

func destroy(ctx context.Context, f flow) {
	GinkgoHelper()
	Expect(f.Destroy(ctx)).To(Succeed())
	Expect(f.WaitCleanup(ctx)).To(Succeed())
}

func (s shoot) domain() string { return "api." + s.Name + "." + zone }

// blank returns the shoot's object of a kind, with nothing but its name.
func (s shoot) blank(kind string) extensionsv1alpha1.Object {
	GinkgoHelper()
	made, err := s.seed.Client.Scheme().New(extensionsv1alpha1.SchemeGroupVersion.WithKind(kind))
	Expect(err).NotTo(HaveOccurred())
	obj := made.(extensionsv1alpha1.Object)
	obj.SetName(s.Name)
	if isNamespaced(crdOf(kind)) {
		obj.SetNamespace(s.Name)
	}
	return obj
}

// read returns the shoot's object of a kind.
func (s shoot) read(ctx context.Context, kind string) extensionsv1alpha1.Object {
	GinkgoHelper()
	obj := s.blank(kind)
	Expect(s.seed.Client.Get(ctx, client.ObjectKeyFromObject(obj), obj)).To(Succeed())
	return obj
}

// lastError returns a function to poll.
func (s shoot) lastError(ctx context.Context, kind string) func() *gardencorev1beta1.LastError {
	return func() *gardencorev1beta1.LastError { return s.read(ctx, kind).GetExtensionStatus().GetLastError() }
}

// calls returns the methods that the cloud has been called with.
func (s shoot) calls() []string { return theCloud.Methods(s.Name) }

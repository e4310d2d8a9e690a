package cni_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/internal/testenv"
)

// installation is a file in testdata/installed-v1: what the first release of trellis-cni was asked for, and all that
// it left in the cluster. These stand for users' clusters, and must never change.
type installation struct {
	Spec       extensionsv1alpha1.NetworkSpec `json:"spec"`
	IPFamilies []extensionsv1alpha1.IPFamily  `json:"ipFamilies"`
	Shoot      string                         `json:"shoot"`
	Flags      []string                       `json:"flags"`
	Objects    []*unstructured.Unstructured   `json:"objects"`
}

func restoreInstallation(ctx context.Context, name string) (i installation) {
	Expect(yaml.UnmarshalStrict(must(os.ReadFile(filepath.Join("testdata/installed-v1", name+".yaml"))), &i)).To(Succeed())
	for _, obj := range i.Objects {
		if t := thingOf(obj); t.kind == "Namespace" && t.exists() { // No controller here would let it go.
			t.patch("metadata: {labels: " + string(must(json.Marshal(obj.GetLabels()))) + "}")
			continue
		}
		Eventually(func() error { return shoot.Client.Create(ctx, obj) }).Should(Succeed()) // Its CRD may be new.
	}
	return i
}

func (i installation) network() *network {
	obj := newNetwork("", "")
	obj.Spec = i.Spec
	return obj
}

func (i installation) serve() *harness {
	GinkgoHelper()
	return setup{shoot: i.Shoot, flags: i.Flags}.install(i.network())
}

var _ = Describe("A network that the first release installed", func() {
	BeforeEach(needShoot)

	DescribeTable("is neither changed nor rolled by this one", func(ctx SpecContext, name string) {
		installed, fetches := restoreInstallation(ctx, name), repository.Requests.Load()
		h := installed.serve().Advance(2 * period)
		Expect(h).To(beReady())
		Expect(h.Object().Status.IPFamilies).To(Equal(installed.IPFamilies))
		Expect(planOf(h, installed.network())).To(BeEmpty())
		Expect(door.Requests(testenv.Writes)).To(BeEmpty())
		Expect(repository.Requests.Load()).To(Equal(fetches))
	},
		Entry("Cilium with owner's values that were overridden", "cilium-plain"),
		Entry("Cilium in a shoot, with a mirror", "cilium-shoot"),
		Entry("Cilium without kube-proxy and overlay, on its way to dual-stack", "cilium-shoot-ebpf"),
		Entry("Calico in a shoot", "calico-shoot"),
		Entry("Flannel", "flannel-plain"),
	)

	It("keeps portmap, seccomp and its IPAM through later changes, until the owner says otherwise", func(ctx SpecContext) {
		h := restoreInstallation(ctx, "cilium-shoot").serve()
		for _, values := range []string{"{}", "{debug: true}"} {
			Expect(h.Apply(cilium("{version: 1.18.0, values: " + values + "}"))).To(beReady())
			Expect(config.field("data")).To(And(HaveKeyWithValue("cni-chaining-mode", "portmap"), HaveKeyWithValue("ipam", "cluster-pool")))
			Expect(applied("podSecurityContext.seccompProfile.type")).To(Equal("RuntimeDefault"))
			Expect(applied("policyCIDRMatchMode")).To(Equal("nodes"))
			Expect(applied("upgradeCompatibility")).To(Equal("1.17"))
		}
		setOwnerValues("{cni: {chainingMode: none}, podSecurityContext: {seccompProfile: {type: Unconfined}}}")
		h.Advance(period)
		Expect(applied("cni.chainingMode")).To(Equal("none"))
		Expect(applied("podSecurityContext.seccompProfile.type")).To(Equal("Unconfined"))
	})

	It("reports what was overridden, and does not let that change the proxy mode by surprise", func(ctx SpecContext) {
		h := restoreInstallation(ctx, "cilium-plain").serve()
		Expect(h).To(haveUnapplied("cni.chainingMode, cni.exclusive, kubeProxyReplacement, podSecurityContext.seccompProfile.type."))
		Expect(h.Apply(cilium("version: 1.18.0"))).To(haveError("the proxy mode changes from kube-proxy to ebpf", misconfigured))
		Expect(h.Apply(cilium("{version: 1.18.0, proxyMode: iptables}"))).To(beReady())
	})

	It("does not roll for a revision that leaves its configuration alone", func(ctx SpecContext) {
		h := restoreInstallation(ctx, "flannel-plain").serve()
		before := podTemplate(flannelAgent)
		Expect(h.Apply(newNetwork("flannel", "{proxyMode: nftables, values: {unused: true}}"))).To(beReady())
		Expect(revisions()).To(HaveLen(2))
		Expect(podTemplate(flannelAgent)).To(Equal(before))
	})
})

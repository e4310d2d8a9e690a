package controlplane_test

import (
	"context"
	"encoding/base64"
	"strings"

	"github.com/coreos/go-systemd/v22/unit"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	kubeletv1beta1 "k8s.io/kubelet/config/v1beta1"

	"github.com/trellis-kit/trellis/pkg/toolkit/osconfig"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook/controlplane"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook/edit"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook/webhooktest"
)

const (
	kubeletPath = "/var/lib/kubelet/config/kubelet"
	kernelPath  = "/etc/sysctl.d/99-k8s-general.conf"
	cloudPath   = "/var/lib/kubelet/cloudprovider.conf"
)

type (
	config        = extensionsv1alpha1.OperatingSystemConfig
	kubeletConfig = kubeletv1beta1.KubeletConfiguration
)

func inline(path, encoding, data string) extensionsv1alpha1.File {
	if encoding == "b64" {
		data = base64.StdEncoding.EncodeToString([]byte(data))
	}
	return extensionsv1alpha1.File{Path: path, Content: extensionsv1alpha1.FileContent{Inline: &extensionsv1alpha1.FileContentInline{Encoding: encoding, Data: data}}}
}

func newConfig(kubelet string) *config {
	c := &config{ObjectMeta: meta("osc")}
	c.Spec.Purpose, c.Spec.CRIConfig = "reconcile", &extensionsv1alpha1.CRIConfig{Name: "containerd"}
	c.Spec.Units = []extensionsv1alpha1.Unit{{Name: "kubelet.service", Content: new("[Service]\nExecStart=/bin/kubelet \\\n  --v=2")}}
	c.Spec.Files = []extensionsv1alpha1.File{inline(kubeletPath, "b64", kubelet), inline(kernelPath, "", "a = 1\n")}
	return c
}

func contentOf(c *config, path string) string {
	GinkgoHelper()
	data, err := osconfig.Decode(edit.Find(c.Spec.Files, path).Content.Inline)
	Expect(err).NotTo(HaveOccurred())
	return string(data)
}

func change[T any](f func(*T)) controlplane.PartHook[T] {
	return func(_ context.Context, part controlplane.Part[T]) error {
		f(part.New)
		return nil
	}
}

// note returns a hook that records its name, with a star if it got an old part.
func note[T any](calls *[]string, name string) controlplane.PartHook[T] {
	return func(_ context.Context, part controlplane.Part[T]) error {
		*calls = append(*calls, name+map[bool]string{true: "*"}[part.Old != nil])
		return nil
	}
}

func update(hooks controlplane.Hooks, c, old *config) (*config, error) {
	return webhooktest.Call(GinkgoT(), hookOf(hooks), webhooktest.Request[*config]{New: c, Old: old})
}

func mutated(hooks controlplane.Hooks, c *config) *config {
	GinkgoHelper()
	c, err := update(hooks, c, nil)
	Expect(err).NotTo(HaveOccurred())
	return c
}

var _ = Describe("Hooks for nodes", func() {
	DescribeTable("are called in order, for what is there", func(prepare func(c, old *config), want string) {
		var calls []string
		files, units := note[[]extensionsv1alpha1.File], note[[]extensionsv1alpha1.Unit]
		c, old := newConfig("maxPods: 1"), newConfig("maxPods: 2")
		prepare(c, old)
		Expect(update(controlplane.Hooks{
			KubeletUnit: note[[]*unit.UnitOption](&calls, "unit"), KubeletConfig: note[kubeletConfig](&calls, "config"),
			KernelSettings: note[string](&calls, "kernel"), CloudProviderConfig: note[string](&calls, "cloud"),
			Files: files(&calls, "files"), Units: units(&calls, "units"), CRI: note[extensionsv1alpha1.CRIConfig](&calls, "cri"),
			ProvisionFiles: files(&calls, "first-files"), ProvisionUnits: units(&calls, "first-units"),
		}, c, old)).Error().NotTo(HaveOccurred())
		Expect(strings.Join(calls, " ")).To(Equal(want))
	},
		Entry("to reconcile", func(_, _ *config) {}, "unit* config* kernel* cloud files* units* cri*"),
		Entry("to provision", func(c, _ *config) { c.Spec.Purpose = "provision" }, "first-files* first-units*"),
		Entry("with no parts", func(c, _ *config) { c.Spec.Files, c.Spec.Units, c.Spec.CRIConfig = nil, nil, nil }, "cloud files* units*"),
		Entry("with content elsewhere", func(c, _ *config) { c.Spec.Files[0].Content.Inline, c.Spec.Units[0].Content = nil, nil }, "kernel* cloud files* units* cri*"),
		Entry("after a broken file", func(_, old *config) { *old = *newConfig("{") }, "unit* config kernel* cloud files* units* cri*"),
	)

	It("change each part in its own encoding, and conform", func() {
		hooks := controlplane.Hooks{
			KubeletUnit:         change(func(o *[]*unit.UnitOption) { edit.Command(*o, func(words *[]string) { edit.Set(words, "--a=b") }) }),
			KubeletConfig:       change(func(c *kubeletConfig) { c.MaxPods = 7 }),
			KernelSettings:      change(func(s *string) { *s = "b = 2\n" }),
			CloudProviderConfig: change(func(s *string) { *s += "[Global]\n" }),
		}
		webhooktest.Conformance(GinkgoT(), hookOf(hooks), webhooktest.Request[*config]{New: newConfig("maxPods: 1")})
		c := mutated(hooks, newConfig("maxPods: 1"))
		Expect(*c.Spec.Units[0].Content).To(Equal("[Service]\nExecStart=/bin/kubelet --v=2 \\\n    --a=b\n"))
		Expect(contentOf(c, kubeletPath)).To(And(HavePrefix("apiVersion: kubelet.config.k8s.io/v1beta1\n"), ContainSubstring("\nmaxPods: 7\n")))
		cloud := inline(cloudPath, "b64", "[Global]\n")
		cloud.Permissions = new(int32(0o644))
		Expect(c.Spec.Files).To(HaveExactElements(HaveField("Content.Inline.Encoding", "b64"), inline(kernelPath, "", "b = 2\n"), cloud))
	})

	It("make no empty file", func() {
		empty := change(func(s *string) { *s = "" })
		c := mutated(controlplane.Hooks{KernelSettings: empty, CloudProviderConfig: empty}, newConfig("maxPods: 1"))
		Expect(c.Spec.Files[1:]).To(ConsistOf(inline(kernelPath, "", "a = 1\n")))
	})

	DescribeTable("deny a kubelet's file that cannot be read, if they need it", func(content, cause string) {
		c := newConfig(content)
		Expect(update(controlplane.Hooks{KubeletConfig: change(func(*kubeletConfig) {})}, c, nil)).Error().
			To(MatchError(And(ContainSubstring(kubeletPath), ContainSubstring(cause))))
		Expect(contentOf(mutated(controlplane.Hooks{KernelSettings: change(func(*string) {})}, c), kubeletPath)).To(Equal(content))
	},
		Entry(nil, "a: [", "line 1"),
		Entry(nil, "maxPods: many", "maxPods"),
		Entry(nil, "apiVersion: kubelet.config.k8s.io/v2", "kubelet.config.k8s.io/v1beta1"),
	)

	It("get the same from a file with other line ends and a byte order mark", func() {
		hooks := controlplane.Hooks{KubeletConfig: change(func(*kubeletConfig) {})}
		c := newConfig("\ufeffmaxPods: 1\r\nlater: 2\r\n")
		c.Spec.Units[0].Content = new(strings.ReplaceAll(*c.Spec.Units[0].Content, "\n", "\r\n"))
		Expect(mutated(hooks, c)).To(BeComparableTo(mutated(hooks, newConfig("maxPods: 1\nlater: 2\n"))))
	})

	It("keep the kubelet's unknown fields, each where it belongs", func() {
		hooks := controlplane.Hooks{KubeletConfig: change(func(c *kubeletConfig) {
			c.RegisterWithTaints = []corev1.Taint{{Key: "new", Effect: "NoSchedule"}, c.RegisterWithTaints[2], {Key: "b", Value: "changed"}}
			c.Authentication.X509.ClientCAFile, c.Tracing = "/ca", nil
		})}
		got := contentOf(mutated(hooks, newConfig(`
laterSwitch: false
laterNull: null
laterNumber: 9007199254740993
MaxPods: 3
readOnlyPort: 0
authentication: {x509: {later: [1]}}
tracing: {later: dropped}
registerWithTaints: [{key: a, later: dropped}, {key: b, later: b}, {key: c, later: c}]
`)), kubeletPath)
		for _, kept := range []string{
			"\nlaterSwitch: false\n", "\nlaterNull: null\n", "\nlaterNumber: 9007199254740993\n", "MaxPods: 3\n",
			"  x509:\n    clientCAFile: /ca\n    later:\n    - 1\n",
			"- effect: NoSchedule\n  key: new\n- effect: \"\"\n  key: c\n  later: c\n- effect: \"\"\n  key: b\n  later: b\n  value: changed\n",
		} {
			Expect(got).To(ContainSubstring(kept))
		}
		Expect(got).NotTo(Or(ContainSubstring("dropped"), ContainSubstring("readOnlyPort")))
	})

	DescribeTable("learn the kubelet's version", func(pool, want string) {
		shoot := &gardencorev1beta1.Shoot{}
		shoot.Spec.Kubernetes.Version = "1.34.2"
		shoot.Spec.Provider.Workers = []gardencorev1beta1.Worker{
			{Name: "same", Kubernetes: &gardencorev1beta1.WorkerKubernetes{}},
			{Name: "older", Kubernetes: &gardencorev1beta1.WorkerKubernetes{Version: new("1.33.0")}},
			{Name: "bad", Kubernetes: &gardencorev1beta1.WorkerKubernetes{Version: new("x")}},
		}
		c, got := newConfig("{}"), ""
		c.Labels = map[string]string{"worker.gardener.cloud/pool": pool}
		hook := hookOf(controlplane.Hooks{KernelSettings: func(ctx context.Context, part controlplane.Part[string]) error {
			version, err := part.KubeletVersion(ctx)
			if err == nil {
				got = version.String()
			}
			return err
		}})
		if _, err := webhooktest.Call(GinkgoT(), hook, webhooktest.Request[*config]{New: c, Shoot: shoot}); err != nil {
			got = err.Error()
		}
		Expect(got).To(ContainSubstring(want))
	},
		Entry(nil, "same", "1.34.2"), Entry(nil, "older", "1.33.0"), Entry(nil, "gone", "1.34.2"),
		Entry(nil, "bad", `workers[2].kubernetes.version is "x"`),
	)
})

package charts_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	gardencorev1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	operatorv1alpha1 "github.com/gardener/gardener/pkg/apis/operator/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/internal/testenv"
)

var _ = Describe("A release", Ordered, func() {
	var dir string

	read := func(name string) []byte {
		GinkgoHelper()
		content, err := os.ReadFile(filepath.Join(dir, name))
		Expect(err).NotTo(HaveOccurred())
		return content
	}

	BeforeAll(func() {
		dir = GinkgoT().TempDir()
		Eventually(testenv.StartWithEnv([]string{
			"DIST=" + dir, "VERSION=v1.2.3", "IMAGE_REGISTRY=registry.example.test/team", "DNS_TYPES=", "CNI_TYPES=flannel",
			"PATH=" + filepath.Dir(helmPath()) + ":" + os.Getenv("PATH"),
		}, testenv.Root("hack/dist"), "charts")).Should(gexec.Exit(0))
	})

	It("has every chart, with the licence and a checksum", func() {
		for _, name := range []string{"crds", "dns", "cni", "plant", "seedsync", "secretsync", "backup"} {
			file := "trellis-" + name + "-1.2.3.tgz"
			Expect(string(read("SHA256SUMS"))).To(ContainSubstring(fmt.Sprintf("%x  %s\n", sha256.Sum256(read(file)), file)))
			Expect(exec.Command("tar", "-xzOf", filepath.Join(dir, file), "trellis-"+name+"/LICENSE").Output()).To(ContainSubstring("Apache-2.0"))
		}
	})

	DescribeTable("registers with Gardener the very types that the binary gets", func(name, kind string, types ...string) {
		var deployment gardencorev1.ControllerDeployment
		var registration gardencorev1beta1.ControllerRegistration
		first, second, _ := strings.Cut(string(read("gardener-trellis-"+name+".yaml")), "\n---\n")
		Expect(yaml.UnmarshalStrict([]byte(first), &deployment)).To(Succeed())
		Expect(yaml.UnmarshalStrict([]byte(second), &registration)).To(Succeed())

		var resources []gardencorev1beta1.ControllerResource
		for _, specType := range types {
			resources = append(resources, gardencorev1beta1.ControllerResource{Kind: kind, Type: specType})
		}
		Expect(registration.Spec.Resources).To(Equal(resources))
		Expect(registration.Spec.Deployment.DeploymentRefs).To(ConsistOf(HaveField("Name", deployment.Name)))

		var extension operatorv1alpha1.Extension
		Expect(yaml.UnmarshalStrict(read("gardener-operator-trellis-"+name+".yaml"), &extension)).To(Succeed())
		Expect(extension.Spec.Resources).To(Equal(resources))
		Expect(extension.Spec.Deployment.ExtensionDeployment).To(And(
			HaveField("Helm.OCIRepository.Ref", HaveValue(Equal("registry.example.test/team/charts/trellis-"+name+":1.2.3"))),
			HaveField("Values.Raw", MatchJSON(deployment.Helm.Values.Raw)), HaveField("RuntimeClusterValues.Raw", MatchJSON(deployment.Helm.Values.Raw))))

		chart, values := filepath.Join(dir, "raw.tgz"), filepath.Join(dir, "values.json")
		Expect(os.WriteFile(chart, deployment.Helm.RawChart, 0o600)).To(Succeed())
		Expect(os.WriteFile(values, deployment.Helm.Values.Raw, 0o600)).To(Succeed())
		Expect(helm("template", chart, "--values="+values, "--set=gardener.version=v1.155.2")).To(And(
			ContainSubstring("--types="+strings.Join(types, ",")+"\n"),
			ContainSubstring(`"registry.example.test/team/trellis-`+name+`:v1.2.3"`)))
	},
		Entry("by default", "dns", "DNSRecord", "rfc2136", "cloudflare-dns"),
		Entry("as chosen", "cni", "Network", "flannel"),
	)
})

package bastion_test

import (
	"strings"
	"testing"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/pkg/toolkit/bastion"
)

func TestBastion(t *testing.T) { specs.Run(t, "Bastion") }

func choose(named string) (string, error) {
	profile := &gardencorev1beta1.CloudProfile{}
	Expect(yaml.UnmarshalStrict([]byte(`
machineTypes:
- {name: no-image, cpu: 1, architecture: riscv}
- {name: retired, cpu: 1, architecture: amd64, usable: false}
- {name: large, cpu: 8, architecture: arm64}
- {name: small, cpu: 2, architecture: amd64}
machineImages:
- name: arm
  versions: [{version: "3.1", architectures: [arm64]}]
- name: linux
  versions:
  - {version: 1.9.0, architectures: [amd64]}
  - {version: 1.10.0, architectures: [amd64], classification: supported}
  - {version: 1.11.0, architectures: [amd64], expirationDate: "2001-01-01T00:00:00Z"}
  - {version: 2.0.0, architectures: [amd64], classification: preview}
  - {version: 3.0.0, architectures: [amd64], lifecycle: [{classification: preview}, {classification: supported, startTime: "2999-01-01T00:00:00Z"}]}
bastion: `+named), &profile.Spec)).To(Succeed())
	m, err := bastion.Choose(profile)
	return strings.TrimSpace(m.Type + " " + m.Architecture + " " + m.Image + " " + m.ImageVersion), err
}

var _ = Describe("A Bastion's machine", func() {
	DescribeTable("is chosen", func(named, want string) { Expect(choose(named)).To(Equal(want)) },
		Entry("from all that fits", `null`, "small amd64 linux 1.10.0"),
		Entry("for a named type", `{machineType: {name: large}}`, "large arm64 arm 3.1"),
		Entry("for a named image", `{machineImage: {name: arm}}`, "large arm64 arm 3.1"),
		Entry("for a named version", `{machineImage: {name: linux, version: 1.9.0}}`, "small amd64 linux 1.9.0"),
	)
	DescribeTable("is refused", func(named, want string) { Expect(choose(named)).Error().To(MatchError(ContainSubstring(want))) },
		Entry("for an unknown type", `{machineType: {name: huge}}`, `spec.bastion.machineType is "huge"`),
		Entry("for an unknown image", `{machineImage: {name: bsd}}`, `spec.bastion.machineImage is "bsd"`),
		Entry("for a preview", `{machineImage: {name: linux, version: 2.0.0}}`, "not a supported version of linux"),
		Entry("for an image that does not run on the type", `{machineType: {name: large}, machineImage: {name: linux}}`, "no usable machine type"),
	)
	It("needs a profile", func() {
		Expect(bastion.Choose(nil)).Error().To(MatchError(ContainSubstring("no CloudProfile")))
	})
})

package cloudprofile_test

import (
	"context"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/toolkit/cloudprofile"
)

type capabilities = gardencorev1beta1.Capabilities

type flavor capabilities

func (f flavor) GetCapabilities() capabilities { return capabilities(f) }

func parse[T any](text string) *T {
	GinkgoHelper()
	parsed := new(T)
	Expect(yaml.UnmarshalStrict([]byte(text), parsed)).To(Succeed())
	return parsed
}

var _ = Describe("A cloud profile", func() {
	var spec *gardencorev1beta1.CloudProfileSpec
	var definitions cloudprofile.Definitions
	BeforeEach(func() {
		spec = parse[gardencorev1beta1.CloudProfileSpec](`
machineCapabilities: [{name: architecture, values: [amd64, arm64]}, {name: boot, values: [uefi, bios]}]
machineTypes: [{name: small}, {name: large}]
machineImages:
- {name: other, versions: []}
- name: os
  versions:
  - {version: "1", architectures: [amd64, arm64], capabilityFlavors: [{architecture: [amd64]}, {architecture: [arm64], boot: [uefi]}]}`)
		definitions = spec.MachineCapabilities
	})

	It("is found for a Shoot", func(ctx context.Context) {
		scheme := runtime.NewScheme()
		Expect(gardencorev1beta1.AddToScheme(scheme)).To(Succeed())
		ctx = actuator.WithScope(ctx, actuator.Scope{Client: fake.NewClientBuilder().WithScheme(scheme).WithObjects(
			parse[gardencorev1beta1.CloudProfile](`{metadata: {name: p}, spec: {type: shared}}`),
			parse[gardencorev1beta1.NamespacedCloudProfile](`{metadata: {name: p, namespace: dev}, status: {cloudProfileSpec: {type: merged}}}`),
		).Build()})
		get := func(spec string) (*gardencorev1beta1.CloudProfile, error) {
			return cloudprofile.Get(ctx, parse[gardencorev1beta1.Shoot](`{metadata: {namespace: dev}, spec: {`+spec+`}}`))
		}
		Expect(get(`cloudProfileName: p`)).To(HaveField("Spec.Type", "shared"))
		Expect(get(`cloudProfile: {name: p}`)).To(HaveField("Spec.Type", "shared"))
		Expect(get(`cloudProfileName: p, cloudProfile: {name: p, kind: NamespacedCloudProfile}`)).To(HaveField("Spec.Type", "merged"))
		Expect(get(`cloudProfile: {name: q}`)).Error().To(MatchError(ContainSubstring("not found")))
		Expect(get(`cloudProfile: {name: p, kind: Other}`)).Error().To(MatchError(ContainSubstring("spec.cloudProfile.kind")))
		Expect(get(``)).Error().To(MatchError(ContainSubstring("set spec.cloudProfile.name")))
	})

	It("has machine types and images by name", func() {
		Expect(cloudprofile.MachineType(spec, "large")).To(HaveField("Name", "large"))
		Expect(cloudprofile.MachineType(spec, "huge")).To(BeNil())
		Expect(cloudprofile.ImageVersion(spec, "os", "1")).To(HaveField("Architectures", HaveLen(2)))
		Expect(cloudprofile.ImageVersion(spec, "other", "1")).To(BeNil())
	})

	It("refuses a flavor with undefined capabilities, or with no single architecture", func() {
		Expect(definitions.Validate(capabilities{"architecture": {"arm64"}}, field.NewPath("c"))).To(BeEmpty())
		Expect(definitions.Validate(capabilities{"gpu": {"yes"}, "boot": {"uefi", "pxe"}}, field.NewPath("c"))).To(HaveExactElements(
			HaveField("Field", "c.boot[1]"), HaveField("BadValue", "gpu"), HaveField("Field", "c.architecture")))
	})

	It("picks the preferred flavor that runs on a machine", func() {
		bios, uefi := flavor{"architecture": {"amd64"}, "boot": {"bios"}}, flavor{"architecture": {"amd64"}, "boot": {"uefi"}}
		both := []flavor{bios, uefi}
		Expect(cloudprofile.BestFlavor(definitions, both, nil)).To(Equal(uefi))
		Expect(cloudprofile.BestFlavor(definitions, both, capabilities{"boot": {"bios"}})).To(Equal(bios))
		Expect(cloudprofile.BestFlavor(definitions, both, capabilities{"architecture": {"arm64"}})).Error().To(MatchError(ContainSubstring("choose another")))
		Expect(cloudprofile.BestFlavor(definitions, []flavor{uefi, uefi}, nil)).Error().To(MatchError(ContainSubstring("tell them apart")))
	})

	It("needs an image of the provider for each flavor", func() {
		mapped := []cloudprofile.Image{
			{Name: "os", Version: "1", Capabilities: capabilities{"architecture": {"amd64"}, "boot": {"bios", "uefi"}}},
			{Name: "os", Version: "1", Capabilities: capabilities{"architecture": {"arm64"}}},
		}
		Expect(cloudprofile.ValidateImages(spec, mapped, field.NewPath("spec")).ToAggregate()).To(MatchError(
			`spec.machineImages[1].versions[0]: Required value: providerConfig has no image "os" of version "1" with the capabilities map["architecture":["arm64"] "boot":["uefi"]]; add it there`))
		mapped[1].Capabilities["boot"] = []string{"uefi"}
		Expect(cloudprofile.ValidateImages(spec, mapped, nil)).To(BeEmpty())
	})

	It("needs one for each architecture if it has no capabilities", func() {
		spec.MachineCapabilities = nil
		mapped := []cloudprofile.Image{{Name: "os", Version: "1"}, {Name: "os", Version: "1", Capabilities: capabilities{"architecture": {"arm64"}}}}
		Expect(cloudprofile.ValidateImages(spec, mapped, nil)).To(BeEmpty())
		Expect(cloudprofile.ValidateImages(spec, mapped[:1], nil)).To(ConsistOf(MatchError(ContainSubstring("arm64"))))
	})
})

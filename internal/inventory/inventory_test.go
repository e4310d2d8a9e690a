package inventory

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/pkg/operation"
)

func TestInventory(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Inventory")
}

var _ = Describe("Kinds", func() {
	It("include Gardener's twelve, Plant and Seed, but not Cluster", func() {
		Expect(Shipped()).To(And(HaveLen(14), HaveEach(HaveField("Loose", false)),
			ContainElements(HaveField("Kind", "Plant"), HaveField("Kind", "Seed")), Not(ContainElement(HaveField("Kind", "Cluster")))))
	})

	DescribeTable("are told by their status",
		func(schema, want string) {
			var crd apiextensionsv1.CustomResourceDefinition
			Expect(yaml.Unmarshal([]byte(`{spec: {versions: [{name: v1, served: true, subresources: {status: {}}, schema: {openAPIV3Schema: `+schema+`}}]}}`), &crd)).To(Succeed())
			kind, found := kindOf(&crd)
			Expect(map[string]bool{"yes": found && !kind.Loose, "maybe": found && kind.Loose, "no": !found}).To(HaveKeyWithValue(want, true))
		},
		Entry("an author's kind", `{properties: {status: {properties: {lastOperation: {}, state: {}}}}}`, "yes"),
		Entry("a Shoot", `{properties: {status: {properties: {lastOperation: {}}}}}`, "no"),
		Entry("an ACME order", `{properties: {status: {properties: {state: {}}}}}`, "no"),
		Entry("no schema", `{x-kubernetes-preserve-unknown-fields: true}`, "maybe"),
		Entry("an open status", `{properties: {status: {x-kubernetes-preserve-unknown-fields: true}}}`, "maybe"),
	)
})

var _ = DescribeTable("Why an object waits",
	func(place Place, metadata, status string, want operation.Reason) {
		obj := &Object{}
		Expect(yaml.Unmarshal([]byte(`{apiVersion: example.test/v1, kind: Widget, metadata: {`+metadata+`}, status: {`+status+`}}`), obj)).To(Succeed())
		Expect(place.Waiting(obj)).To(Equal(want))
	},
	Entry("up to date", Place{}, ``, `lastOperation: {type: Create, state: Succeeded}`, operation.Reason("")),
	Entry("failing", Place{}, ``, `lastOperation: {type: Create, state: Error}`, operation.Reason("")),
	Entry("new", Place{}, ``, ``, NotPickedUp),
	Entry("a request that nobody has seen", Place{}, `annotations: {gardener.cloud/operation: migrate}`, `lastOperation: {type: Create, state: Succeeded}`, NotPickedUp),
	Entry("migrated, with another's finalizer", Place{}, `finalizers: [other]`, `lastOperation: {type: Migrate, state: Succeeded}`, operation.Migrated),
	Entry("no Cluster", Place{Shoot: true}, ``, ``, operation.ClusterMissing),
	Entry("an unknown owner", Place{}, ``, `lastOperation: {type: Create, state: Error}, conditions: [{type: Ready, reason: OwnerUnknown}]`, OwnerUnknown),
	Entry("a field of another shape", Place{}, `generation: 2`, `lastOperation: {type: Create, state: Succeeded}, conditions: none`, operation.SpecNotRequested),
)

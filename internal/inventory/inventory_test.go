package inventory

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

func TestInventory(t *testing.T) { specs.Run(t, "Inventory") }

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

package operation_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/internal/inventory"
	"github.com/trellis-kit/trellis/pkg/operation"
)

var _ = DescribeTable("Why an object waits",
	func(namespace operation.Namespace, metadata, status string, want operation.Reason) {
		obj := &inventory.Object{}
		Expect(yaml.Unmarshal([]byte(`{apiVersion: example.test/v1, kind: Widget, metadata: {`+metadata+`}, status: {`+status+`}}`), obj)).To(Succeed())
		Expect(namespace.Waiting(obj)).To(Equal(want))
	},
	Entry("up to date", operation.Namespace{}, ``, `lastOperation: {type: Create, state: Succeeded}`, operation.Reason("")),
	Entry("failing", operation.Namespace{}, ``, `lastOperation: {type: Create, state: Error}`, operation.Reason("")),
	Entry("new", operation.Namespace{}, ``, ``, operation.NotPickedUp),
	Entry("a request that nobody has seen", operation.Namespace{}, `annotations: {gardener.cloud/operation: migrate}`, `lastOperation: {type: Create, state: Succeeded}`, operation.NotPickedUp),
	Entry("migrated, with another's finalizer", operation.Namespace{}, `finalizers: [other]`, `lastOperation: {type: Migrate, state: Succeeded}`, operation.Migrated),
	Entry("no Cluster", operation.Namespace{Shoot: true}, ``, ``, operation.ClusterMissing),
	Entry("an unknown owner", operation.Namespace{}, ``, `lastOperation: {type: Create, state: Error}, conditions: [{type: Ready, reason: OwnerUnknown}]`, operation.OwnerUnknown),
	Entry("a field of another shape", operation.Namespace{}, `generation: 2`, `lastOperation: {type: Create, state: Succeeded}, conditions: none`, operation.SpecNotRequested),
)

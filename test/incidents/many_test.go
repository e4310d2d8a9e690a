package incidents_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var _ = Describe("pause, resume and reconcile", func() {
	BeforeEach(needSeed)

	It("take labels, a whole namespace, or all of them", func(ctx context.Context) {
		one, two := tenant(seed.Namespace(ctx)), tenant(seed.Namespace(ctx))
		labelled := func(obj client.Object) client.Object {
			obj.SetLabels(map[string]string{"batch": one.String()})
			return obj
		}
		leaving := labelled(two.extension("leaving", "unserved"))
		leaving.SetAnnotations(map[string]string{"gardener.cloud/operation": "migrate"})
		create(ctx, labelled(one.extension("a", "unserved")), one.record("b", "unserved", "dns"), labelled(two.extension("c", "unserved")), leaving)
		selector, in := " -l batch="+one.String(), " -n "+one.String()

		Expect(trellis("pause" + selector + in)).To(prints(0, "^extension/a paused\n$"))
		Expect(trellis("pause dnsrecords --all" + in)).To(prints(0, "^dnsrecord/b paused\n$"))
		Expect(trellis("reconcile -A" + selector)).To(And(
			prints(0, "extension/a in "+one.String()+" reconcile requested", "extension/c in "+two.String()+" reconcile requested"),
			HaveField("Err", And(ContainSubstring("trellis resume extension/a"+in), ContainSubstring("Passed over: extension/leaving")))))
		Expect(trellis("resume --all" + in)).To(prints(0, "^dnsrecord/b resumed\nextension/a resumed\n$"))
		Expect(trellis("status -A -o yaml" + selector).Out).To(And(Not(ContainSubstring("Paused")), ContainSubstring("request: reconcile"), ContainSubstring("request: migrate")))
	})

	DescribeTable("refuse what could mean more than was meant", func(line, complaint string) {
		Expect(trellis(line)).To(And(prints(1, "^$"), HaveField("Err", ContainSubstring(complaint))))
	},
		Entry(nil, "pause -A --selector=", "selector of -l is empty"),
		Entry(nil, "resume -A -n team", "neither names nor -n"),
		Entry(nil, "reconcile extension/a -A", "neither names nor -n"),
		Entry(nil, "pause extension/a --all", "only one of"),
		Entry(nil, "status --context a,b --token x", "are for one cluster"),
	)
})

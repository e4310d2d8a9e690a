package app_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"k8s.io/apimachinery/pkg/runtime"
)

var _ = Describe("A tenant's input", func() {
	BeforeEach(needNamespace)

	It("is named in the log if it nests so deep that no list can be read", Serial, func(ctx SpecContext) {
		sound := create(ctx, "a")
		deep := create(ctx, "deep", func(obj extension) {
			obj.Spec.ProviderConfig = &runtime.RawExtension{Raw: []byte(`{"a":` + strings.Repeat("[", 9997) + strings.Repeat("]", 9997) + "}")}
		})
		DeferCleanup(func(ctx SpecContext) { _ = seed.Client.Delete(ctx, deep) })
		Eventually(start().Err).Should(gbytes.Say("the Extension " + namespace + "/deep nests deeper than the limit"))
		Expect(seed.Client.Delete(ctx, deep)).To(Succeed())
		Eventually(stateOf(ctx, sound)).Should(Equal("Create/Succeeded"))
	})

	It("sends no control code to a log of text", func() {
		log := start("--log-format=text", "--seed-name=a\u009b2J\u202eb").Err
		Eventually(log).Should(gbytes.Say(`a\\u009b2J\\u202eb`))
		Expect(strings.ContainsAny(string(log.Contents()), "\u009b\u202e")).To(BeFalse())
	})
})

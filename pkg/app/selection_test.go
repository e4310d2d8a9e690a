package app_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/app"
	"github.com/trellis-kit/trellis/pkg/controller"
)

var _ = Describe("Choosing controllers", func() {
	var a *app.App
	BeforeEach(func() {
		a = app.New("two")
		for _, name := range []string{"cache", "mirror"} {
			app.Serve(a, actuator.Funcs[extension]{}, controller.Options{Name: name, Types: []string{name}, Aliases: []string{"lifecycle", name + "_controller"}})
		}
	})

	DescribeTable("goes by any of their names", func(ctx SpecContext, flag string, leavesOne bool) {
		err := a.Run(ctx, []string{flag, "--version"})
		if leavesOne {
			Expect(err).NotTo(HaveOccurred())
		} else {
			Expect(err).To(MatchError(ContainSubstring("leave nothing to run")))
		}
	},
		Entry(nil, "--controllers=cache_controller", true),
		Entry(nil, "--controllers=healthcheck,heartbeat", false),
		Entry(nil, "--disable-controllers=cache_controller", true),
		Entry(nil, "--disable-controllers=cache_controller,mirror", false),
		Entry(nil, "--disable-controllers=lifecycle", false),
	)

	It("takes the former name of the flag for a self-hosted shoot", func(ctx SpecContext) {
		Expect(a.Run(ctx, []string{"--autonomous-shoot-cluster", "--version"})).To(Succeed())
		Expect(a.Flags().GetBool("self-hosted-shoot-cluster")).To(BeTrue())
	})
})

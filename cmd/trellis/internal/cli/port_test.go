package cli_test

import (
	"os"
	"path/filepath"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/port"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/app"
	"github.com/trellis-kit/trellis/pkg/controller"
)

var _ = Describe("trellis port", func() {
	It("takes as built in only the flags that an extension has", func(ctx SpecContext) {
		a := app.New("acme")
		app.Serve(a, actuator.Funcs[*extensionsv1alpha1.Extension]{}, controller.Options{Types: []string{"acme"}})
		Expect(a.Run(ctx, []string{"--mystery"})).To(MatchError(ContainSubstring("unknown flag")))
		for _, flag := range port.BuiltInFlags {
			Expect(a.Flags().Lookup(flag)).NotTo(BeNil(), flag)
		}
	})

	Context("as a command", func() {
		BeforeEach(needBinary)

		DescribeTable("ends with 1 only if something has no replacement", func(symbol string, flags []string, status int, output string) {
			dir := GinkgoT().TempDir()
			source := "package main\n\nimport \"github.com/gardener/gardener/pkg/utils\"\n\nvar _ = utils." + symbol + "\n"
			Expect(os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module example.test/acme\n"), 0o600)).To(Succeed())
			Expect(os.WriteFile(filepath.Join(dir, "main.go"), []byte(source), 0o600)).To(Succeed())
			r := start(nil, trellis, append(append([]string{"port"}, flags...), dir)...)
			Eventually(r).Should(gexec.Exit(status))
			Expect(r.stdout() + r.stderr()).To(MatchRegexp(output))
		},
			Entry(nil, "EncodeBase64", []string{"--check"}, 0, `EncodeBase64 +use: base64`),
			Entry(nil, "EncodeBase64", []string{"--fix", "--check"}, 0, `(?s)main.go +rewritten.*names 0 symbols`),
			Entry(nil, "Novelty", []string{"--check"}, 1, `(?s)utils.Novelty +main.go:5.*trellis: symbols without a replacement: 1`),
			Entry(nil, "EncodeBase64", nil, 1, `^trellis: give --check or --fix`),
		)
	})
})

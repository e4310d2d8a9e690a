package cli_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

var _ = Describe("trellis", func() {
	BeforeEach(needBinary)

	DescribeTable("prints its version", func(arg string) {
		r := start(nil, trellis, arg)
		Eventually(r).Should(gexec.Exit(0))
		Expect(r.stdout()).To(MatchRegexp(`^trellis \S+.*\n$`))
	}, Entry(nil, "--version"), Entry(nil, "version"))

	It("prints the CRDs as one YAML stream", func() {
		r := start(nil, trellis, "crds")
		Eventually(r).Should(gexec.Exit(0))
		var kinds []string
		for document := range strings.SplitSeq(r.stdout(), "\n---\n") {
			var crd apiextensionsv1.CustomResourceDefinition
			Expect(yaml.UnmarshalStrict([]byte(document), &crd)).To(Succeed())
			kinds = append(kinds, crd.Spec.Names.Kind)
		}
		Expect(kinds).To(ContainElements("BackupBucket", "BackupEntry", "Bastion", "Cluster", "ContainerRuntime", "ControlPlane",
			"DNSRecord", "Extension", "Infrastructure", "Network", "OperatingSystemConfig", "SelfHostedShootExposure", "Worker"))
	})

	DescribeTable("refuses bad input in one line, and leaves nothing behind",
		func(env []string, args, message string) {
			r := start(env, trellis, strings.Fields(args)...)
			Eventually(r).Should(gexec.Exit(1))
			lines := strings.Split(strings.TrimSpace(r.stderr()), "\n")
			Expect(lines).To(ContainElement(MatchRegexp("^trellis: .*" + message)))
			Expect(lines).To(HaveEach(MatchRegexp("^(trellis: |Starting )")))
			Expect(r.stdout()).To(BeEmpty())
			r.expectNothingLeft()
		},
		Entry("a mistyped command", nil, "dmeo", `unknown command "dmeo".*Did you mean this\? demo`),
		Entry("an unknown flag", nil, "up --fast", `unknown flag: --fast; see "trellis up --help"`),
		Entry("an argument too many", nil, "crds all", `"all"`),
		Entry("a missing extension", nil, "up --extension ./nothing", "./nothing is not an executable file; build it"),
		Entry("a folder as extension", nil, "up --extension ./demo", "./demo is not an executable file"),
		Entry("an extension given twice", nil, "up --extension /bin/sh --extension /bin/sh", "names sh twice"),
		Entry("missing CRDs", nil, "up --crds ./nothing", "./nothing"),
		Entry("nothing to run alone", nil, "up --alone", "add --extension"),
		Entry("examples that are none", nil, "up --example .", "holds no object"),
		Entry("a sweep without a command", nil, "sweep -f record.yaml", "give the command"),
		Entry("a sweep without an object", nil, "sweep -- true", "give an object"),
		Entry("a sweep of a missing file", nil, "sweep -f nothing.yaml -- true", "-f nothing.yaml: .*no such file"),
		Entry("a sweep of a missing binary", nil, "sweep -f record.yaml -- ./nothing", "./nothing is not an executable file"),
		Entry("an unknown operation", nil, "sweep -f record.yaml --operations=update -- true", `"update" is no operation`),
		Entry("an unknown story", nil, "sweep -f record.yaml --replay=create/kill/1 -- true", "names no story"),
		Entry("a change without fields", nil, "sweep -f record.yaml --change=red -- true", "must be fields of the spec"),
		Entry("assets without servers", []string{"KUBEBUILDER_ASSETS=."}, "demo", "KUBEBUILDER_ASSETS.*kube-apiserver"),
	)
})

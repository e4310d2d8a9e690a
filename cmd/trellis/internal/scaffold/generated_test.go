package scaffold_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"go/format"
	"io"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/scaffold"
	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

var seed *testenv.Seed

var needSeed = specs.Once(func(ctx context.Context) { seed = testenv.StartSeed(ctx) })

func runIn(ctx context.Context, dir, program string, args ...string) string {
	GinkgoHelper()
	cmd, stderr := exec.CommandContext(ctx, program, args...), &bytes.Buffer{}
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), "GOWORK=off"), stderr
	output, err := cmd.Output()
	Expect(err).NotTo(HaveOccurred(), "%s %v:\n%s%s", program, args, output, stderr)
	return string(output)
}

// create refuses any field that the API server does not know.
func create(ctx context.Context, manifests []byte, opts ...client.CreateOption) {
	GinkgoHelper()
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(manifests)); ; {
		obj := &unstructured.Unstructured{}
		err := decoder.Decode(obj)
		if errors.Is(err, io.EOF) {
			return
		}
		Expect(err).NotTo(HaveOccurred())
		Expect(seed.Client.Create(ctx, obj, append(opts, client.FieldValidation("Strict"))...)).To(Succeed())
	}
}

var _ = Describe("The provider of every kind", func() {
	// Twelve modules would be linked twelve times, so each becomes a package of one test binary.
	It("passes its tests and the conformance suite", func(ctx SpecContext) {
		specs.Needs("the linker")
		all, testName := scaffold.Files{}, regexp.MustCompile(`(?m)^func (Test\w+)`)
		var imports, calls string
		for _, kind := range scaffold.Kinds() {
			pkg := strings.ToLower(kind)
			files := render("acme", kind)
			all["go.mod"], all["go.sum"] = files["go.mod"], files["go.sum"]
			imports += fmt.Sprintf("import %q\n", "example.com/acme/"+pkg)
			for name, content := range files {
				if strings.HasSuffix(name, ".go") || path.Dir(name) == "example" {
					all[path.Join(pkg, strings.Replace(name, "_test", "_check", 1))] = bytes.Replace(content, []byte("package main"), []byte("package "+pkg), 1)
				}
				for _, test := range testName.FindAllSubmatch(content, -1) {
					calls += fmt.Sprintf("t.Run(\"%s/%s\", %[1]s.%[2]s)\n", pkg, test[1])
				}
			}
		}
		source, err := format.Source(fmt.Appendf(nil, "package all\nimport \"testing\"\n%sfunc TestAll(t *testing.T) {\n%s}\n", imports, calls))
		Expect(err).NotTo(HaveOccurred())
		all["all_test.go"] = source
		// Go's build cache goes by the folder too, so a temporary one would compile all twelve on every run.
		dir := testenv.Root("bin/test/providers")
		Expect(os.RemoveAll(dir)).To(Succeed())
		DeferCleanup(os.RemoveAll, dir)
		Expect(all.Write(dir)).To(Succeed())

		output := runIn(ctx, dir, "go", "test", "-vet=off", "-ldflags=-s -w", "-v", "-skip=TestAll/.*/TestFaultSweep", ".")
		Expect(regexp.MustCompile(`PASS: \S+/TestConformance`).FindAllString(output, -1)).To(HaveLen(12))
	})

	It("has a sample that the API server accepts", func(ctx SpecContext) {
		needSeed()
		for _, kind := range scaffold.Kinds() {
			files := render("acme", kind)
			create(ctx, files["example/sample.yaml"], client.DryRunAll)
			mapping, err := seed.Client.RESTMapper().RESTMapping(extensionsv1alpha1.SchemeGroupVersion.WithKind(kind).GroupKind())
			Expect(err).NotTo(HaveOccurred())
			Expect(files["chart/templates/rbac.yaml"]).To(ContainSubstring(`"%s/status"`, mapping.Resource.Resource))
		}
	})
})

var _ = Describe("The tutorial's provider", Ordered, func() {
	var dir string
	var files scaffold.Files

	BeforeAll(func(ctx SpecContext) {
		needSeed()
		tutorial, err := os.ReadFile(testenv.Root("docs/writing-a-provider.md"))
		Expect(err).NotTo(HaveOccurred())
		command := regexp.MustCompile(`trellis new (\S+) --kind (\S+)`).FindStringSubmatch(string(tutorial))
		Expect(command[1:]).To(Equal([]string{"acme-dns", "DNSRecord"}))
		dir, files = GinkgoT().TempDir(), render(command[1], command[2])
		for _, block := range regexp.MustCompile("(?s)```go file=(\\S+)\n(.*?)```").FindAllSubmatch(tutorial, -1) {
			files[string(block[1])] = block[2]
		}
		Expect(files.Write(dir)).To(Succeed())
		Expect(checkout().Resolve(ctx, dir)).To(Succeed())
	})

	It("passes go test, with the framework's own versions of everything", func(ctx SpecContext) {
		Expect(runIn(ctx, dir, "go", "test", "-ldflags=-s -w", "-v", "./...")).To(MatchRegexp(`Faults survived: \d{3}`))

		versions := func(dir string) []string {
			content, err := os.ReadFile(filepath.Join(dir, "go.mod"))
			Expect(err).NotTo(HaveOccurred())
			return regexp.MustCompile(`(?m)^\t\S+ v\S+`).FindAllString(string(content), -1)
		}
		Expect(append(versions(testenv.Root("")), "\tgithub.com/trellis-kit/trellis v0.0.0")).To(ContainElements(versions(dir)))
	})

	DescribeTable("has a valid chart", func(ctx SpecContext, values, flag string) {
		manifests := runIn(ctx, dir, helm(), "template", "trial", "chart", "--namespace=default", "--set="+values)
		create(ctx, []byte(manifests), client.DryRunAll)
		Expect(manifests).To(And(ContainSubstring(flag), ContainSubstring("--ignore-operation-annotation=false")))
	},
		Entry("in a Gardener seed", "gardener.version=v1.155.2", "--heartbeat-namespace=default"),
		Entry("in Gardener's runtime cluster", "gardener.runtimeCluster.enabled=true", "--extension-classes=garden"),
	)

	It("serves its sample with the flags and permissions of its chart", func(ctx SpecContext) {
		create(ctx, []byte(runIn(ctx, dir, helm(), "template", "acme", "chart", "--namespace=default")))
		deployment, things := &appsv1.Deployment{}, GinkgoT().TempDir()
		Expect(seed.Client.Get(ctx, client.ObjectKey{Namespace: "default", Name: "acme"}, deployment)).To(Succeed())
		pod := deployment.Spec.Template.Spec
		runIn(ctx, dir, "go", "build", "-ldflags=-s -w", "-o", "bin/acme-dns", ".")
		session := testenv.Start(filepath.Join(dir, "bin", "acme-dns"), append(pod.Containers[0].Args,
			"--kubeconfig="+kubeconfigOf(pod.ServiceAccountName), "--metrics-bind-address=0", "--health-bind-address=0", "--service-dir="+things)...)

		for _, name := range slices.Sorted(maps.Keys(files)) {
			if path.Dir(name) == "example" {
				create(ctx, files[name])
			}
		}
		record := &extensionsv1alpha1.DNSRecord{}
		read := func() (*extensionsv1alpha1.DNSRecord, error) {
			return record, seed.Client.Get(ctx, client.ObjectKey{Namespace: "default", Name: "sample"}, record)
		}
		Eventually(read).Should(HaveField("Status.Conditions", ContainElement(And(
			HaveField("Type", BeEquivalentTo("Published")), HaveField("Status", BeEquivalentTo("True"))))))
		Expect(os.ReadFile(filepath.Join(things, "default_sample"))).To(BeEquivalentTo("www.example.test A [192.0.2.1] first draft\n"))

		Expect(seed.Client.Delete(ctx, record)).To(Succeed())
		Eventually(func() error { _, err := read(); return err }).Should(MatchError(apierrors.IsNotFound, "IsNotFound"))
		Expect(os.ReadDir(things)).To(BeEmpty())
		Expect(session.Err.Contents()).NotTo(ContainSubstring("forbidden"))
	})
})

func helm() string {
	GinkgoHelper()
	return testenv.RequireProgram("helm", "micromamba install -c conda-forge kubernetes-helm")
}

func kubeconfigOf(serviceAccount string) string {
	GinkgoHelper()
	config, err := clientcmd.LoadFromFile(seed.Kubeconfig())
	Expect(err).NotTo(HaveOccurred())
	for _, user := range config.AuthInfos {
		user.Impersonate = "system:serviceaccount:default:" + serviceAccount
	}
	path := filepath.Join(GinkgoT().TempDir(), "kubeconfig")
	Expect(clientcmd.WriteToFile(*config, path)).To(Succeed())
	return path
}

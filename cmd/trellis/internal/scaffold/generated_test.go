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

	gardencorev1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	operatorv1alpha1 "github.com/gardener/gardener/pkg/apis/operator/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/mod/modfile"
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

// resolve writes a module, and tidies it without the network.
func resolve(ctx context.Context, files scaffold.Files, dir string) {
	GinkgoHelper()
	GinkgoT().Setenv("GOPROXY", "off")
	Expect(files.Write(dir)).To(Succeed())
	Expect(scaffold.Resolve(ctx, dir)).To(Succeed())
}

// everyKind has two of an author's own, whose plurals are not made with an s alone.
func everyKind() []string {
	return append(scaffold.Kinds(), "Policy.example.com", "Mailbox.example.com")
}

var _ = Describe("The provider of every kind and template", func() {
	// So many modules would be linked as many times, so each becomes a package of one test binary.
	It("passes its tests and the conformance suite", func(ctx SpecContext) {
		specs.Needs("the linker")
		providers := map[string]scaffold.Options{
			"basics":   {Kinds: everyKind()},
			"clouds":   {Template: "cloud", Kinds: everyKind()},
			"cloud":    {Template: "cloud"},
			"addon":    {Template: "addon"},
			"ownaddon": {Template: "addon", Kinds: []string{"Widget.example.com"}},
			"own":      serving("Widget.example.com"),
		}
		all, testName := render(serving("Network")), regexp.MustCompile(`(?m)^func (Test\w+)`)
		maps.DeleteFunc(all, func(name string, _ []byte) bool { return !strings.HasPrefix(name, "go.") })
		var imports, calls string
		for _, pkg := range slices.Sorted(maps.Keys(providers)) {
			opts := providers[pkg]
			opts.Module = "example.com/acme/" + pkg
			imports += fmt.Sprintf("import %q\n", opts.Module)
			files := render(opts)
			for _, name := range slices.Sorted(maps.Keys(files)) {
				if !strings.HasPrefix(name, "go.") {
					all[path.Join(pkg, strings.Replace(name, "_test", "_check", 1))] = bytes.Replace(files[name], []byte("package main"), []byte("package "+pkg), 1)
				}
				for _, test := range testName.FindAllSubmatch(files[name], -1) {
					if !bytes.HasSuffix(test[1], []byte("FaultSweep")) || pkg == "cloud" {
						calls += fmt.Sprintf("t.Run(\"%s/%s\", %[1]s.%[2]s)\n", pkg, test[1])
					}
				}
			}
		}
		source, err := format.Source(fmt.Appendf(nil, "package all\nimport \"testing\"\n%sfunc TestAll(t *testing.T) {\n%s}\n", imports, calls))
		Expect(err).NotTo(HaveOccurred())
		all["all_test.go"] = source
		// Go's build cache goes by the folder too, so a temporary one would compile them all on every run.
		dir := testenv.Root("bin/test/providers")
		Expect(os.RemoveAll(dir)).To(Succeed())
		DeferCleanup(os.RemoveAll, dir)
		resolve(ctx, all, dir)

		output := runIn(ctx, dir, "go", "test", "-vet=off", "-ldflags=-s -w", "-v", ".")
		Expect(regexp.MustCompile(`PASS: \S+Conformance `).FindAllString(output, -1)).To(HaveLen(2*len(everyKind()) + 4))
		Expect(output).To(MatchRegexp(`Faults survived: \d{3}`))
	})

	It("has a chart that brings its CRDs to a Gardener seed, and samples that the API server accepts", func(ctx SpecContext) {
		needSeed()
		dir, files := GinkgoT().TempDir(), render(serving(everyKind()...))
		Expect(files.Write(dir)).To(Succeed())
		manifests := runIn(ctx, dir, helm(), "template", "every", "chart", "--namespace=default", "--set=gardener.version=v1.155.2")
		create(ctx, []byte(manifests))

		for _, kind := range everyKind() {
			kind, _, _ = strings.Cut(kind, ".")
			sample := &unstructured.Unstructured{}
			Expect(yaml.Unmarshal(files["example/"+strings.ToLower(kind)+"_sample.yaml"], sample)).To(Succeed())
			Eventually(seed.Client.Create).WithArguments(ctx, sample, client.DryRunAll, client.FieldValidation("Strict")).Should(Succeed())
			mapping, err := seed.Client.RESTMapper().RESTMapping(sample.GroupVersionKind().GroupKind())
			Expect(err).NotTo(HaveOccurred())
			Expect(manifests).To(ContainSubstring("- %s/status\n", mapping.Resource.Resource))
		}
		Expect(manifests).To(And(ContainSubstring("policies.example.com"), ContainSubstring("mailboxes.example.com")))
	})

	It("has registrations in Gardener's types, for the chart that it packages", func(ctx SpecContext) {
		helm()
		dir := GinkgoT().TempDir()
		Expect(render(serving("Infrastructure", "Extension", "Widget.example.com")).Write(dir)).To(Succeed())
		runIn(ctx, dir, testenv.RequireProgram("make", "apt-get install make"), "dist", "REGISTRY=registry.example.test/team", "VERSION=1.2.3")
		deployment, registration, extension := &gardencorev1.ControllerDeployment{}, &gardencorev1beta1.ControllerRegistration{}, &operatorv1alpha1.Extension{}
		first, second, _ := strings.Cut(textOf(filepath.Join(dir, "dist/gardenlet.yaml")), "---\n")
		Expect([]error{
			yaml.UnmarshalStrict([]byte(first), deployment), yaml.UnmarshalStrict([]byte(second), registration),
			yaml.UnmarshalStrict([]byte(textOf(filepath.Join(dir, "dist/operator.yaml"))), extension),
		}).To(HaveEach(Succeed()))

		resources := []gardencorev1beta1.ControllerResource{{Kind: "Infrastructure", Type: "acme"}, {Kind: "Extension", Type: "acme"}}
		Expect(registration.Spec.Resources).To(Equal(resources))
		Expect(extension.Spec.Resources).To(Equal(resources))
		Expect(registration.Spec.Deployment.DeploymentRefs).To(ConsistOf(HaveField("Name", deployment.Name)))
		operated := extension.Spec.Deployment.ExtensionDeployment
		Expect([]string{*deployment.Helm.OCIRepository.Ref, *operated.Helm.OCIRepository.Ref}).To(HaveEach("registry.example.test/team/charts/acme:1.2.3"))
		for _, values := range [][]byte{deployment.Helm.Values.Raw, operated.Values.Raw, operated.RuntimeClusterValues.Raw} {
			Expect(runIn(ctx, dir, helm(), "template", "dist/acme-1.2.3.tgz", "--set-json="+string(values))).To(ContainSubstring(`"registry.example.test/team/acme:1.2.3"`))
		}
	})
})

var _ = Describe("The tutorial's provider", Ordered, func() {
	var dir string
	var files scaffold.Files

	BeforeAll(func(ctx SpecContext) {
		needSeed()
		tutorial, err := os.ReadFile(testenv.Root("docs/tutorials/provider.md"))
		Expect(err).NotTo(HaveOccurred())
		command := regexp.MustCompile(`trellis new (\S+) --kind (\S+)`).FindStringSubmatch(string(tutorial))
		Expect(command[1:]).To(Equal([]string{"acme-dns", "DNSRecord"}))
		dir, files = GinkgoT().TempDir(), render(scaffold.Options{Name: command[1], Kinds: command[2:]})
		for _, block := range regexp.MustCompile("(?s)```go file=(\\S+)\n(.*?)```").FindAllSubmatch(tutorial, -1) {
			files[string(block[1])] = block[2]
		}
		resolve(ctx, files, dir)
	})

	It("passes go test, and requires only what it uses, in the framework's own versions", func(ctx SpecContext) {
		Expect(runIn(ctx, dir, "go", "test", "-ldflags=-s -w", "-v", "./...")).To(MatchRegexp(`Faults survived: \d{3}`))

		ours, theirs := requirements(testenv.Root("")), requirements(dir)
		var direct []string
		for _, required := range theirs {
			if !required.Indirect {
				direct = append(direct, required.Mod.Path)
			}
			if required.Mod.Path != "github.com/trellis-kit/trellis" {
				Expect(ours).To(ContainElement(HaveField("Mod", required.Mod)))
			}
		}
		Expect(direct).To(ConsistOf("github.com/gardener/gardener/pkg/apis", "github.com/go-logr/logr", "github.com/onsi/gomega",
			"github.com/trellis-kit/trellis", "go.uber.org/mock", "k8s.io/api", "sigs.k8s.io/controller-runtime", "sigs.k8s.io/yaml"))
		Expect(theirs).NotTo(ContainElement(HaveField("Mod.Path", HavePrefix("github.com/aws/"))))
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
		create(ctx, []byte(runIn(ctx, dir, helm(), "template", "acme-dns", "chart", "--namespace=default")))
		deployment, things := &appsv1.Deployment{}, GinkgoT().TempDir()
		Expect(seed.Client.Get(ctx, client.ObjectKey{Namespace: "default", Name: "acme-dns"}, deployment)).To(Succeed())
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

func requirements(dir string) []*modfile.Require {
	GinkgoHelper()
	parsed, err := modfile.Parse("go.mod", []byte(textOf(filepath.Join(dir, "go.mod"))), nil)
	Expect(err).NotTo(HaveOccurred())
	return parsed.Require
}

var _ = It("A name that YAML would read as a boolean stays text", func(ctx SpecContext) {
	dir, files := GinkgoT().TempDir(), render(scaffold.Options{Name: "no", Template: "addon"})
	Expect(files.Write(dir)).To(Succeed())
	for name, text := range files {
		if strings.HasSuffix(name, ".yaml") {
			Expect(string(text)).NotTo(MatchRegexp(`(?m): no($|})`), name)
		}
	}
	Expect(runIn(ctx, dir, helm(), "template", "no", "chart", "--namespace=default")).NotTo(MatchRegexp(`(?m)[:-] no($|[],}])`))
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

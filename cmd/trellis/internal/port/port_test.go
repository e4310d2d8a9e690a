package port

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/tools/txtar"
)

// unpack writes the sample extension to a new folder, and returns that with what --fix should make of its files.
func unpack(edits ...func(string) string) (dir string, want map[string]string) {
	dir, want = GinkgoT().TempDir(), map[string]string{}
	for _, file := range must(txtar.ParseFile("testdata/acme.txtar")).Files {
		text := string(file.Data)
		if name, ok := strings.CutPrefix(file.Name, "want/"); ok {
			want[name] = text
			continue
		}
		for _, edit := range edits {
			text = edit(text)
		}
		write(dir, file.Name, text)
	}
	return dir, want
}

func write(dir, name, text string) {
	GinkgoHelper()
	Expect(os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o755)).To(Succeed())
	Expect(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o640)).To(Succeed())
}

func read(dir, name string) string { return string(must(os.ReadFile(filepath.Join(dir, name)))) }

func finding(subject, advice string) OmegaMatcher {
	return And(HaveField("Subject", subject), HaveField("Advice", ContainSubstring(advice)))
}

func printed(r Checklist) string {
	var out bytes.Buffer
	Expect(r.Print(&out)).To(Succeed())
	return out.String()
}

var _ = Describe("Check", func() {
	var dir string
	var report Checklist
	BeforeEach(func() {
		dir, _ = unpack()
		report = must(Check(dir))
	})

	It("gives each symbol of the binaries its replacement, or says that there is none", func() {
		Expect(printed(report)).To(And(
			MatchRegexp(`extensions/pkg/controller\n(  .*\n)*  IsHibernated +use: cluster.Cluster.Hibernated\n`),
			MatchRegexp(`pkg/api/core/v1beta1/helper\n  IsWorkerless +write: `),
			MatchRegexp(`  cluster +github.com/trellis-kit/trellis/pkg/cluster\n`),
			MatchRegexp(`Without a replacement\n  extensions/pkg/terraformer.CreateState +cmd/acme/main.go:20\n  extensions/pkg/terraformer.Novelty +cmd/acme/main.go:21\n\n`),
			HaveSuffix(", 2 without a replacement.\n"),
		))
		Expect(report.Symbols).NotTo(ContainElement(HaveField("Name", BeElementOf("MergeMaps", "Extension", "Start"))), "a variable, an API type and a test's")
		Expect(report.TestPackages).To(HaveExactElements(finding("pkg/utils/test/matchers", "managedresource.Objects"), finding("test/framework", "a module of their own")))
	})

	It("does not overlook what a dot import hides", func() {
		write(dir, "pkg/lifecycle/dot.go", "package lifecycle\nimport . \"github.com/gardener/gardener/pkg/utils/flow\"\n")
		Expect(must(Check(dir)).Missing()).To(ContainElement(HaveField("Package", "pkg/utils/flow")))
	})

	It("finds the flags that would not work, in every branch of the extension's own container", func() {
		Expect(report.Flags).To(HaveExactElements(
			finding("--lifecycle-max-concurrent-reconciles", `add "lifecycle" to`), finding("--lifecycle-qps", "full name"), finding("--mystery", "else remove it")))
	})

	It("finds the names and finalizers that controllers must keep", func() {
		Expect(report.Controllers).To(HaveExactElements(
			finding("acme_controller", "Options.Name"), finding("gone", "no such controller"), finding("type acme", "extensions.gardener.cloud/acme-service,")))
	})

	It("finds the permissions that are lacking", func() {
		Expect(report.Permissions).To(HaveExactElements(
			finding("namespaces", "grant get, list, watch, for"), finding("events", "grant patch, for"),
			finding("configmaps", "Terraform"), finding("pods", "Terraform"), finding("leases.coordination.k8s.io", "grant get, patch, for the heartbeat")))
	})

	It("follows an alias in a role's rules", func() {
		write(dir, "charts/acme/templates/more.yaml", "kind: ClusterRole\nrules:\n- {apiGroups: &core [''], resources: [pods], verbs: &read [get, list, watch]}\n"+
			"- {apiGroups: *core, resources: [namespaces], verbs: *read}\n")
		Expect(must(Check(dir)).Permissions).NotTo(ContainElement(finding("namespaces", "grant")))
	})

	It("says so if it cannot see a role's rules, or any chart", func() {
		write(dir, "charts/acme/templates/more.yaml", "kind: Role\nrules: {{ toYaml .Values.rules }}\n")
		Expect(must(Check(dir)).Permissions).To(ContainElement(finding("charts/acme/templates/more.yaml", "cannot be read")))
		Expect(os.RemoveAll(filepath.Join(dir, "charts"))).To(Succeed())
		Expect(must(Check(dir)).Flags).To(HaveExactElements(finding("no chart", "not checked")))
	})

	It("names the versions to move to", func() {
		Expect(report.Versions).To(HaveExactElements(
			finding("go", "from 1.24.0"), finding(gardenerModule, "from v1.130.0 to "+gardenerVersion), finding(gardenerModule+"/pkg/apis", "require "+gardenerVersion),
			finding("sigs.k8s.io/controller-runtime", "remove the replace line"), finding("k8s.io/client-go", "from v0.33.0")))
	})

	It("reads files that were saved on Windows in the same way", func() {
		dir, _ := unpack(func(text string) string {
			if !strings.HasPrefix(text, "module") { // Go refuses a go.mod with a byte order mark.
				text = "\ufeff" + text
			}
			return strings.ReplaceAll(text, "\n", "\r\n")
		})
		Expect(must(Check(dir))).To(Equal(report))
	})

	It("keeps control codes from the terminal", func() {
		write(dir, "cmd/acme/name.go", "package main\nimport \"github.com/gardener/gardener/extensions/pkg/controller/cmd\"\nvar _ = cmd.Switch(\"\\x1b[2J\", nil)\n")
		Expect(printed(must(Check(dir)))).To(And(ContainSubstring(`\x1b[2J`), Not(ContainSubstring("\x1b"))))
	})

	It("refuses a folder that is no module, and a file past the limit", func() {
		Expect(Check(filepath.Join(dir, "cmd"))).Error().To(MatchError(ContainSubstring("name the folder that has the extension's go.mod")))
		Expect(os.Truncate(filepath.Join(dir, "cmd/acme/main.go"), maxFileSize+1)).To(Succeed())
		Expect(Check(dir)).Error().To(MatchError(ContainSubstring("main.go is larger than 16 MiB")))
	})
})

var _ = Describe("Fix", func() {
	It("rewrites imports, signatures and calls, once", func() {
		dir, want := unpack()
		done := must(Fix(dir))
		Expect(done.Files).To(HaveLen(len(want)))
		for name, text := range want {
			Expect(read(dir, name)).To(Equal(text), name)
			Expect(must(os.Stat(filepath.Join(dir, name))).Mode().Perm()).To(BeEquivalentTo(0o640))
		}
		Expect(done.ContextClients).To(ConsistOf("pkg/lifecycle/actuator.go:35", "pkg/lifecycle/migrate.go:12"))
		Expect(Fix(dir)).To(BeZero())
	})

	It("overwrites nothing that Git could not bring back", func() {
		dir, _ := unpack()
		git := func(args ...string) {
			Expect(exec.Command("git", append([]string{"-C", dir}, args...)...).Run()).To(Succeed())
		}
		git("init")
		before := read(dir, "pkg/lifecycle/migrate.go")
		Expect(Fix(dir)).Error().To(MatchError(ContainSubstring("git add")))
		Expect(read(dir, "pkg/lifecycle/migrate.go")).To(Equal(before))
		git("add", ".")
		Expect(Fix(dir)).To(HaveField("Files", ContainElement("pkg/lifecycle/migrate.go")))
	})

	It("leaves code that compiles against Trellis", func(ctx SpecContext) {
		if testing.Short() {
			Skip("it runs the compiler")
		}
		dir, _ := unpack()
		must(Fix(dir))
		for _, pkg := range []string{"lifecycle", "machines"} {
			files := slices.DeleteFunc(must(filepath.Glob(filepath.Join(dir, "pkg", pkg, "*.go"))), func(name string) bool { return strings.HasSuffix(name, "_test.go") })
			out, err := exec.CommandContext(ctx, "go", append([]string{"build"}, files...)...).CombinedOutput()
			Expect(err).NotTo(HaveOccurred(), string(out))
		}
	})

	DescribeTable("leaves alone what would not behave the same", func(statement string) {
		dir, _ := unpack()
		text := "package lifecycle\nimport (\n\"github.com/gardener/gardener/extensions/pkg/webhook\"\n\"github.com/gardener/gardener/pkg/utils/kubernetes\"\n" +
			"\"github.com/gardener/gardener/pkg/utils/managedresources\"\n)\nfunc f() {\n" + statement + "\n}\n"
		write(dir, "pkg/lifecycle/other.go", text)
		must(Fix(dir))
		Expect(read(dir, "pkg/lifecycle/other.go")).To(Equal(text))
	},
		Entry("a result that goes elsewhere", `b = webhook.EnsureVolumeWithName(a, v)`),
		Entry("a prefix that is no whole flag", `a = webhook.EnsureNoStringWithPrefix(a, "--feature-")`),
		Entry("another constant", `managedresources.SetKeepObjects(ctx, c, ns, name, false)`),
		Entry("a client that may be a shoot's", `kubernetes.DeleteObject(ctx, c, obj)`),
		Entry("a call with a comment", `a = webhook.EnsureVolumeWithName(a /* why */, v)`),
	)

	It("changes nothing if a file cannot be parsed", func() {
		dir, _ := unpack()
		before := read(dir, "pkg/lifecycle/actuator.go")
		write(dir, "pkg/machines/broken.go", "package machines\nfunc {")
		Expect(Fix(dir)).Error().To(MatchError(ContainSubstring("pkg/machines/broken.go:2")))
		Expect(read(dir, "pkg/lifecycle/actuator.go")).To(Equal(before))
	})
})

package sandbox_test

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/pkg/sandbox"
)

func useEmptyTempDir() string {
	dir := filepath.Join(GinkgoT().TempDir(), "it's a $folder")
	Expect(os.Mkdir(dir, 0o700)).To(Succeed())
	GinkgoT().Setenv("TMPDIR", dir)
	return dir
}

var _ = Describe("A seed", Ordered, func() {
	var (
		seed    *sandbox.Seed
		c       client.Client
		tempDir string
	)

	BeforeAll(func(ctx SpecContext) {
		specs.Needs("kube-apiserver and etcd")
		tempDir = useEmptyTempDir()
		var err error
		seed, err = sandbox.StartSeed(ctx, sandbox.Options{Name: "west", CRDPaths: []string{"testdata"}})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(seed.Stop)
		c, err = client.New(seed.Config(), client.Options{Scheme: testenv.Scheme()})
		Expect(err).NotTo(HaveOccurred())
	})

	It("outlives the context of its start, and serves the extension kinds", func(ctx SpecContext) {
		record := &extensionsv1alpha1.DNSRecord{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "www"},
			Spec:       extensionsv1alpha1.DNSRecordSpec{Values: []string{"192.0.2.1"}},
		}
		Expect(c.Create(ctx, record)).To(Succeed())
		record.Status.ObservedGeneration = 1
		Expect(c.Status().Update(ctx, record)).To(Succeed())
	})

	It("serves the caller's kinds", func(ctx SpecContext) {
		widget := &unstructured.Unstructured{}
		widget.SetAPIVersion("example.com/v1")
		widget.SetKind("Widget")
		widget.SetNamespace("default")
		widget.SetName("w")
		Expect(c.Create(ctx, widget)).To(Succeed())
	})

	It("has no CRD so young that the server would delay creates", func(ctx SpecContext) {
		var crds apiextensionsv1.CustomResourceDefinitionList
		Expect(c.List(ctx, &crds)).To(Succeed())
		Expect(len(crds.Items)).To(BeNumerically(">=", 14))
		for _, crd := range crds.Items {
			established := apihelpers.FindCRDCondition(&crd, apiextensionsv1.Established).LastTransitionTime
			Expect(established.Time).To(BeTemporally("<", crd.CreationTimestamp.Add(-5*time.Second)), crd.Name)
		}
	})

	It("hands out copies of a configuration with no rate limit", func() {
		seed.Config().QPS = 1
		Expect(seed.Config().QPS).To(BeNumerically("<", 0))
	})

	It("has a working kubeconfig under its name", func() {
		Expect(clientcmd.LoadFromFile(seed.Kubeconfig())).To(HaveField("CurrentContext", "west"))
		config, err := clientcmd.BuildConfigFromFlags("", seed.Kubeconfig())
		Expect(err).NotTo(HaveOccurred())
		Expect(discovery.NewDiscoveryClientForConfigOrDie(config).ServerGroups()).To(HaveField("Groups", Not(BeEmpty())))
	})

	It("leaves no server and no file when stopped", func(ctx SpecContext) {
		address, err := url.Parse(seed.Config().Host)
		Expect(err).NotTo(HaveOccurred())
		Expect(address.Hostname()).To(Equal("127.0.0.1"))

		Expect(seed.Stop()).To(Succeed())

		Expect(new(net.Dialer).DialContext(ctx, "tcp", address.Host)).Error().To(HaveOccurred())
		Expect(os.ReadDir(tempDir)).To(BeEmpty())
	})
})

var _ = Describe("A start that fails", func() {
	useServers := func(script string) {
		dir := GinkgoT().TempDir()
		for _, name := range []string{"etcd", "kube-apiserver"} {
			Expect(os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n[ \"$2\" = --version ] && exit\n"+script), 0o700)).To(Succeed())
		}
		GinkgoT().Setenv("KUBEBUILDER_ASSETS", dir)
	}

	It("quotes the server, and leaves no file", func(ctx SpecContext) {
		useServers("echo starting >&2; echo disk on fire >&2; exit 1")
		tempDir := useEmptyTempDir()
		Expect(sandbox.StartSeed(ctx, sandbox.Options{})).Error().To(MatchError(ContainSubstring(`"disk on fire"`)))
		Expect(os.ReadDir(tempDir)).To(BeEmpty())
	})

	It("tries other ports when one was taken", func(ctx SpecContext) {
		attempts := filepath.Join(GinkgoT().TempDir(), "attempts")
		useServers("printf x >>" + attempts + "; echo bind: address already in use >&2; exit 1")
		Expect(sandbox.StartSeed(ctx, sandbox.Options{})).Error().To(HaveOccurred())
		Expect(os.ReadFile(attempts)).To(BeEquivalentTo("xxx"))
	})

	It("gives up with its context", func(ctx SpecContext) {
		useServers("exec sleep 600")
		tempDir := useEmptyTempDir()
		short, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
		defer cancel()
		Expect(sandbox.StartSeed(short, sandbox.Options{})).Error().To(MatchError(context.DeadlineExceeded))
		Expect(os.ReadDir(tempDir)).To(BeEmpty())
	}, SpecTimeout(time.Minute))

	It("reads CRDs as kubectl prints them, under any letter case and from Windows", func(ctx SpecContext) {
		crd := func(kind string) string {
			return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[1]ss.example.test, resourceVersion: "7", uid: x},
  spec: {group: example.test, scope: Namespaced, names: {plural: %[1]ss, kind: X%[1]s}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`, kind)
		}
		dir := GinkgoT().TempDir()
		for name, text := range map[string]string{
			"list.YAML": "apiVersion: v1\nkind: List\nitems:\n- " + crd("cog") + "\n- {apiVersion: v1, kind: Namespace, spec: 1}\n- " + crd("nut"),
			"bolt.Yml":  "\ufeff# A comment\r\n---\r\n" + crd("bolt") + "\r\n---\r\n",
			"notes.txt": "not: [YAML",
		} {
			Expect(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)).To(Succeed())
		}
		Expect(sandbox.ReadCRDs(dir)).To(And(HaveEach(HaveField("ResourceVersion", "")),
			ConsistOf(HaveField("Name", "cogs.example.test"), HaveField("Name", "nuts.example.test"), HaveField("Name", "bolts.example.test"))))
		Expect(os.WriteFile(filepath.Join(dir, "bad.yaml"), []byte("not: [YAML"), 0o600)).To(Succeed())
		Expect(sandbox.StartSeed(ctx, sandbox.Options{CRDPaths: []string{dir}})).Error().To(MatchError(ContainSubstring("bad.yaml")))
	})

	DescribeTable("names a bad CRD path",
		func(ctx SpecContext, path, message string) {
			Expect(sandbox.StartSeed(ctx, sandbox.Options{CRDPaths: []string{"testdata", path}})).Error().To(MatchError(ContainSubstring(message)))
		},
		Entry("that does not exist", "no-such-folder", "reading the CRDs in no-such-folder"),
		Entry("that holds nothing", os.DevNull, "holds no CustomResourceDefinition"),
		Entry("that holds something else", "seed.go", "reading the CRDs in seed.go: line "),
		Entry("that has no end", "/dev/zero", "limit of 64 MiB; split the file"),
	)
})

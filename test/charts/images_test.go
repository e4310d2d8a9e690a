package charts_test

import (
	"cmp"
	"crypto/x509"
	"debug/elf"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/trellis-kit/trellis/internal/testenv"
)

// startRegistry returns the address of a real one.
func startRegistry() string {
	program, dir, address := testenv.RequireProgram("docker-registry", "apt-get install docker-registry"), GinkgoT().TempDir(), testenv.FreeAddress()
	config := filepath.Join(dir, "config.yaml")
	Expect(os.WriteFile(config, fmt.Appendf(nil, "{version: 0.1, log: {level: warn}, storage: {filesystem: {rootdirectory: %q}}, http: {addr: %q}}", dir, address), 0o600)).To(Succeed())
	testenv.Start(program, "serve", config)
	Eventually(testenv.Fetch(address, "/v2/")).Should(HavePrefix("{}"))
	return address
}

// runMake has no credentials, and is patient with a cold cache.
func runMake(umask, line string) *gexec.Session {
	script := "umask " + umask + " && make --no-print-directory -C " + testenv.Root("") + " " + line
	return testenv.StartWithEnv([]string{"DOCKER_CONFIG=" + GinkgoT().TempDir()}, "sh", "-c", script).Wait(time.Hour)
}

func decodeFile[T any](path string) (into T) {
	GinkgoHelper()
	text, err := os.ReadFile(path)
	Expect(err).NotTo(HaveOccurred())
	Expect(json.Unmarshal(text, &into)).To(Succeed())
	return into
}

var _ = Describe("make image", func() {
	It("pushes the same image each time, which pulls, unpacks and runs", func() {
		skopeo, registry := testenv.RequireProgram("skopeo", "apt-get install skopeo"), startRegistry()
		// TRELLIS_IMAGE=plant builds a real one, which takes many minutes.
		image := cmp.Or(os.Getenv("TRELLIS_IMAGE"), "entry=./test/charts/testdata/entry")
		name, _, _ := strings.Cut(image, "=")
		line := "image VERSION=v1.2.3 PLATFORMS=linux/amd64,darwin/arm64,linux/arm64 IMAGES=" + image + " IMAGE_REGISTRY=" + registry + "/team DIST="
		unpushed, pushed := runMake("022", line+GinkgoT().TempDir()), runMake("077", line+GinkgoT().TempDir()+" PUSH=true")
		Expect([]*gexec.Session{unpushed, pushed}).To(HaveEach(gexec.Exit(0)))
		reference, digest, _ := strings.Cut(strings.TrimSpace(string(pushed.Out.Contents())), "@")
		Expect(string(unpushed.Out.Contents())).To(Equal(registry + "/team/trellis-" + name + ":v1.2.3@" + digest + "\n"))

		for architecture, machine := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
			blobs, root, source := GinkgoT().TempDir(), GinkgoT().TempDir(), reference
			if architecture == "arm64" {
				source = strings.TrimSuffix(reference, ":v1.2.3") + "@" + digest
			}
			Eventually(testenv.Start(skopeo, "--insecure-policy", "--override-os=linux", "--override-arch="+architecture,
				"copy", "--src-tls-verify=false", "docker://"+source, "dir:"+blobs)).Should(gexec.Exit(0))
			manifest := decodeFile[ocispec.Manifest](filepath.Join(blobs, "manifest.json"))
			for _, layer := range manifest.Layers {
				Expect(exec.Command("tar", "-xzpf", filepath.Join(blobs, layer.Digest.Encoded()), "-C", root).Run()).To(Succeed())
			}
			config := decodeFile[ocispec.Image](filepath.Join(blobs, manifest.Config.Digest.Encoded()))
			Expect(config).To(And(HaveField("Architecture", architecture), HaveField("Config.User", "65532:65532")))
			roots, _ := os.ReadFile(filepath.Join(root, "etc/ssl/certs/ca-certificates.crt"))
			Expect(x509.NewCertPool().AppendCertsFromPEM(roots)).To(BeTrue())
			Expect(filepath.Join(root, "licenses/go/LICENSE")).To(BeARegularFile())

			entry := filepath.Join(root, config.Config.Entrypoint[0])
			Expect(os.Stat(entry)).To(HaveField("Mode()", os.FileMode(0o755)))
			program, err := elf.Open(entry)
			Expect(err).NotTo(HaveOccurred())
			DeferCleanup(program.Close)
			Expect(program.Machine).To(Equal(machine))
			Expect(program.ImportedLibraries()).To(BeEmpty())
			if runtime.GOOS == "linux" && runtime.GOARCH == architecture {
				Expect(exec.Command(entry, "--version").Output()).To(MatchRegexp(`^trellis\S* v1.2.3\n$`))
			}
		}
	})

	DescribeTable("refuses", func(variables, complaint string) {
		session := runMake("022", "image "+variables)
		Expect(session).To(gexec.Exit(2))
		Expect(string(session.Err.Contents())).To(ContainSubstring(complaint))
	},
		Entry(nil, "IMAGES=dsn", "dsn is not an image"),
		Entry(nil, "PUSH=true IMAGE_REGISTRY=", "needs IMAGE_REGISTRY"),
		Entry(nil, "PLATFORMS=darwin/arm64", "none for Linux"),
	)
})

var _ = It("make dist pushes the charts to where the operator's Extension looks for them", func() {
	registry, dir := startRegistry(), GinkgoT().TempDir()
	Eventually(testenv.StartWithEnv([]string{
		"DIST=" + dir, "VERSION=v1.2.3", "IMAGE_REGISTRY=" + registry, "PUSH=true", "DOCKER_CONFIG=" + dir, "PATH=" + filepath.Dir(helmPath()) + ":" + os.Getenv("PATH"),
	}, testenv.Root("hack/dist"), "charts")).Should(gexec.Exit(0))
	Expect(os.ReadFile(filepath.Join(dir, "gardener-operator-trellis-dns.yaml"))).To(ContainSubstring("ref: " + registry + "/charts/trellis-dns:1.2.3\n"))
	Expect(helm("template", "oci://"+registry+"/charts/trellis-dns", "--version=1.2.3", "--plain-http", "--set=monitoring.dashboard.enabled=true")).
		To(And(ContainSubstring(registry+"/trellis-dns:v1.2.3"), ContainSubstring("trellis_backend_up")))
})

package cli_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/trellis-kit/trellis/internal/testenv"
)

// idle is an extension that records how it was started.
const idle = `echo "$@" >>"$0.args"; sleep 600; exit`

func pathWith(dir string) []string {
	return []string{"PATH=" + dir + string(os.PathListSeparator) + os.Getenv("PATH")}
}

var _ = Describe("trellis up", func() {
	BeforeEach(needBinary)

	Describe("while it runs", Ordered, func() {
		var (
			r                        run
			beside, onPath, replaced string
			authors                  []string
		)

		BeforeAll(func() {
			home, elsewhere, project := GinkgoT().TempDir(), GinkgoT().TempDir(), GinkgoT().TempDir()
			Eventually(testenv.Start("cp", trellis, home)).Should(gexec.Exit(0))
			beside = writeScript(home, "trellis-cni", idle)
			replaced = writeScript(home, "trellis-seedsync", idle)
			onPath = writeScript(elsewhere, "trellis-plant", idle)
			authors = []string{writeScript(project, "my-provider", idle), writeScript(project, "trellis-seedsync", idle)}
			r = start(pathWith(elsewhere), filepath.Join(home, "trellis"), "up", "--extension", authors[0], "--extension", authors[1])
			r.await("Press Ctrl-C")
		})

		It("runs each extension against each seed, an author's in place of ours", func() {
			for _, program := range append(authors, beside, onPath) {
				for _, seed := range []string{"seed-a", "seed-b"} {
					Eventually(os.ReadFile).WithArguments(program + ".args").Should(ContainSubstring(
						"--kubeconfig=" + r.await(seed+` .*\(kubeconfig (.*)\)`) + " --seed-name=" + seed +
							" --ignore-operation-annotation --leader-election=false --metrics-bind-address=0 --health-bind-address=0 --log-format=text\n"))
				}
			}
			Expect(replaced + ".args").NotTo(BeAnExistingFile())
		})

		It("prints commands that work as they stand", func() {
			testenv.RequireProgram("dig", "apt-get install bind9-dnsutils")
			shell := testenv.StartWithEnv([]string{"HOME=" + GinkgoT().TempDir()}, "sh", "-ec", r.await(`(?s)another terminal:\n(.*?)\n\n`))
			Eventually(shell).Should(gexec.Exit(0))
			Expect(string(shell.Out.Contents())).To(MatchRegexp(`(?s)www +rfc2136.*Succeeded.*\n192\.0\.2\.1\n`))
		})

		It("takes the examples as they are", func() {
			// The Secret goes first and is awaited, so that its placeholder is never looked up. The CNI here is idle.
			kubectl := r.await(`\n  (\S+ --context seed-a) apply`)
			script := r.await(`(export KUBECONFIG=.*\n)`) + "cd " + testenv.Root("example") + strings.ReplaceAll(`
				KUBECTL apply -f dns/secret-rfc2136.yaml
				until KUBECTL get secret/dns -o go-template='{{base64decode .data.server}}' | grep -q ^127; do :; done
				KUBECTL apply -f dns -f cni -f plant -f seedsync -f secretsync -f hello/card.yaml -f addon/extension.yaml --dry-run=server
				KUBECTL apply -f dns/record.yaml -f cni -f plant -f seedsync
				KUBECTL apply -f cloud/manifests
				KUBECTL wait --for=condition=Ready dnsrecord/api
				KUBECTL get secret $(KUBECTL get plant/edge -o jsonpath={.spec.secretRef.name})
				KUBECTL get secret $(KUBECTL get networks -o jsonpath={..kubeconfigSecretName})
				KUBECTL -n trellis-system get secret $(KUBECTL -n trellis-system get seed/europe -o jsonpath={.spec.secretRef.name})
				KUBECTL delete -f plant -f seedsync`, "KUBECTL", kubectl)
			shell := testenv.StartWithEnv([]string{"HOME=" + GinkgoT().TempDir()}, "sh", "-ec", script)
			Eventually(shell).Should(gexec.Exit(0))
			Expect(string(shell.Out.Contents())).To(MatchRegexp(`(?s)api condition met.*\nedge .*\nworkload-cluster .*\neurope `))
		})

		It("offers a fleet for the fleet extensions that it found", func() {
			commands := r.await(`(?s)hub of seed-b:\n(.*?)\n\n`)
			Expect(commands).NotTo(ContainSubstring("secret/"))
			// These extensions are idle, so there is nothing to wait for.
			script := r.await(`(export KUBECONFIG=.*\n)`) + regexp.MustCompile(`.* wait .*`).ReplaceAllString(commands, "")
			shell := testenv.StartWithEnv([]string{"HOME=" + GinkgoT().TempDir()}, "sh", "-ec", script)
			Eventually(shell).Should(gexec.Exit(0))
			Expect(string(shell.Out.Contents())).To(MatchRegexp(`(?s)node/pretend created.*seed.trellis.dev/seed-b created.*APISERVER.*\nseed-b `))
		})

		It("leaves no process and no file on Ctrl-C", func() {
			testenv.RequireProgram("ps", "apt-get install procps")
			Expect(r.children()).To(ContainElements(
				ContainSubstring("/etcd "), ContainSubstring("/kube-apiserver "), ContainSubstring("/trellis run-dns-extension")))

			Eventually(r.Interrupt()).Should(gexec.Exit(0))

			r.expectNothingLeft()
		})
	})

	It("leaves nothing on Ctrl-C during the start either", func() {
		testenv.RequireProgram("ps", "apt-get install procps")
		r := start(nil, trellis, "up")
		Eventually(r.children).Should(ContainElement(ContainSubstring("kube-apiserver ")))

		Eventually(r.Interrupt()).Should(gexec.Exit(0))

		r.expectNothingLeft()
	})

	It("ends with the log of an extension that died", func() {
		r := start(nil, trellis, "up", "--extension", writeScript(GinkgoT().TempDir(), "broken", "echo no such cloud >&2; exit 3"))

		Eventually(r).Should(gexec.Exit(1))

		Expect(r.stderr()).To(MatchRegexp(`\| no such cloud\ntrellis: broken ended on seed-. \(exit status 3\).*\n$`))
		r.expectNothingLeft()
	})
})

package cli_test

import (
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/trellis-kit/trellis/internal/testenv"
)

// recordManifest has no namespace, and is saved as on Windows.
const recordManifest = "\ufeffapiVersion: extensions.gardener.cloud/v1alpha1\r\nkind: DNSRecord\r\nmetadata: {name: www}\r\n" +
	"spec: {type: minimal, secretRef: {name: none}, name: www.example.test, recordType: A, values: [192.0.2.1]}\r\n"

var _ = Describe("trellis sweep", func() {
	BeforeEach(needBinary)

	It("finds nothing in example/minimal", func(ctx SpecContext) {
		dir := GinkgoT().TempDir()
		Expect(os.WriteFile(filepath.Join(dir, "record.YAML"), []byte(recordManifest), 0o600)).To(Succeed())
		// Leader election stays on, so a restart that waited for the Lease would outlast the spec.
		r := start([]string{"DIR=" + dir}, trellis, "sweep", "-f", dir, "--operations=Reconcile, restore", "--patience=5m",
			"--change={values: [192.0.2.2]}", "--observe", `find "$DIR" -name '*.record' -exec cat {} +`, "--",
			"sh", "-c", `cd "$DIR" && "$0" --metrics-bind-address=0 --health-bind-address=0; exit`, testenv.Build(ctx, "example/minimal"))

		Eventually(r, "10m").Should(gexec.Exit())

		Expect(r.ExitCode()).To(BeZero())
		Expect(r.stdout()).To(MatchRegexp(`^Stories: 2\d\. Faults that struck: 2\d\.\n(Faults that did not.*\n)?(.*  held\n){6}$`))
		Expect(os.ReadDir(dir)).To(HaveLen(1))
		r.expectNothingLeft()
	})
})

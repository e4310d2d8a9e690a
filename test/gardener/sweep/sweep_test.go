package sweep

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

func TestSweep(t *testing.T) { specs.Run(t, "trellis sweep") }

const record = `
apiVersion: extensions.gardener.cloud/v1alpha1
kind: DNSRecord
metadata: {name: www}
spec: {type: noop, secretRef: {name: none}, name: www.example.test, recordType: A, values: [192.0.2.1]}
`

var _ = It("finds the request that Gardener's library loses, and says how to replay that", func(ctx SpecContext) {
	trellis, provider := testenv.Build(ctx, "cmd/trellis"), testenv.Build(ctx, "test/gardener/bench/gardener")
	file := filepath.Join(GinkgoT().TempDir(), "a record.yaml")
	Expect(os.WriteFile(file, []byte(record), 0o600)).To(Succeed())
	report := func(session *gexec.Session) string {
		GinkgoHelper()
		Eventually(session, "10m").Should(gexec.Exit(1))
		return string(session.Out.Contents())
	}

	found := report(testenv.Start(trellis, "sweep", "-f", file, "--operations=reconcile", "--patience=5m", "--", provider))
	Expect(found).To(MatchRegexp(`\nNo request is lost +BROKEN in reconcile/kill-after/1, reconcile/kill-before/2\n(.*  (held|not tried).*\n){5}$`))

	replay := regexp.MustCompile(`To replay it:\n +(.*)`).FindStringSubmatch(found)[1]
	again := report(testenv.StartWithEnv([]string{"PATH=" + filepath.Dir(trellis) + ":" + os.Getenv("PATH")}, "sh", "-c", replay))
	Expect(again).To(MatchRegexp(`(?s)never carried out.*request reconcile\n +patch the object: Create/Succeeded\n +! killed.*Stories: 1\.`))
})

package dns_test

import (
	"context"
	"errors"
	"os"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	awsroute53 "github.com/aws/aws-sdk-go-v2/service/route53"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/extensions/dns"
	"github.com/trellis-kit/trellis/extensions/dns/internal/dnstest"
	"github.com/trellis-kit/trellis/extensions/dns/route53"
	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

// moto is someone else's reading of Route 53's API, so it can find what our fake and our backend both get wrong.
// It is too large to ask of every machine, so this spec exists only if $MOTO_SERVER names the program.
var _ = Describe("Route 53 on moto", func() {
	moto := os.Getenv("MOTO_SERVER")
	if moto == "" {
		return
	}

	It("creates, leaves alone, hands over, updates and deletes records", func(ctx SpecContext) {
		specs.Needs("moto")
		address := regexp.MustCompile(`http://127\.0\.0\.1:[1-9]\d*`)
		output := testenv.Start(moto, "-H", "127.0.0.1", "-p", "0").Err
		Eventually(output.Contents).Should(MatchRegexp(address.String()))
		endpoint := string(address.Find(output.Contents()))
		for name, value := range dnstest.AWSEnv(endpoint) {
			GinkgoT().Setenv(name, value)
		}
		api := awsroute53.New(awsroute53.Options{Region: "us-east-1", BaseEndpoint: &endpoint, Credentials: credentials.NewStaticCredentialsProvider("id", "secret", "")})
		zone, err := api.CreateHostedZone(ctx, &awsroute53.CreateHostedZoneInput{Name: aws.String("example.test."), CallerReference: aws.String("test")})
		Expect(err).NotTo(HaveOccurred())
		listing := func(ctx context.Context) (lines []string) {
			for pages := awsroute53.NewListResourceRecordSetsPaginator(api, &awsroute53.ListResourceRecordSetsInput{HostedZoneId: zone.HostedZone.Id}); pages.HasMorePages(); {
				page, err := pages.NextPage(ctx)
				Expect(err).NotTo(HaveOccurred())
				for _, set := range page.ResourceRecordSets {
					if set.AliasTarget != nil {
						lines = append(lines, *set.Name+" alias "+*set.AliasTarget.DNSName)
					}
					for _, rr := range set.ResourceRecords {
						lines = append(lines, *set.Name+" "+*rr.Value)
					}
				}
			}
			return lines
		}
		empty := listing(ctx)

		w := &world{provider: route53.Provider(), zone: "example.test"}
		newSeed := func(name string) *seed {
			secret := map[string][]byte{"accessKeyID": []byte("id"), "secretAccessKey": []byte("secret")}
			return &seed{Actuator: dns.NewActuator(true, false, w.provider), name: name, secrets: map[string]map[string][]byte{"dns": secret}}
		}
		a, b := newSeed("seed-a"), newSeed("seed-b")
		objects := append(w.records(400), w.record("*.w", "AAAA", "2001:db8::1"), w.record("@", "TXT", `say "hi" \ é`+strings.Repeat("x", 300)),
			w.record("c", "CNAME", "t.other.test"), w.record("lb", "CNAME", "x.eu-west-1.elb.amazonaws.com"))
		objects[1].Spec.Zone = zone.HostedZone.Id
		Expect(errors.Join(atOnce(ctx, objects, a.reconcile)...)).To(Succeed())
		created := listing(ctx)
		Expect(created).To(SatisfyAll(HaveLen(len(empty)+2*len(objects)), ContainElements("r0.example.test. 192.0.2.1",
			"*.w.example.test. 2001:db8::1", "lb.example.test. alias x.eu-west-1.elb.amazonaws.com.", HavePrefix(`example.test. "say \"hi\" \\ \303\251x`))))
		changes := func() int { return strings.Count(string(output.Contents()), "POST ") }
		before := changes()
		Expect(errors.Join(atOnce(ctx, objects, a.reconcile)...)).To(Succeed())
		Expect(changes()).To(Equal(before))

		Expect(b.reconcile(ctx, fromGit(objects[0]))).To(failWith(misconfigured, "seed-a"))
		objects[0].Spec.Values = []string{"192.0.2.2"}
		Expect(errors.Join(atOnce(ctx, objects, b.restore)...)).To(Succeed())
		Expect(listing(ctx)).To(SatisfyAll(HaveLen(len(created)), ContainElement("r0.example.test. 192.0.2.2"), Not(ContainElement(ContainSubstring("seed-a")))))
		Expect(errors.Join(atOnce(ctx, objects, b.delete)...)).To(Succeed())
		Expect(listing(ctx)).To(Equal(empty))
	})
})

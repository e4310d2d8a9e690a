package dns_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/extensions/dns/internal/dnstest"
	"github.com/trellis-kit/trellis/extensions/dns/route53"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

var _ = Describe("Route 53", func() {
	var (
		w    *world
		fake *dnstest.Route53
		s    *seed
		obj  *dnsRecord
	)
	begin := func(in *world) {
		w, fake, s, obj = in, in.Service.(*dnstest.Route53), in.seed("seed-a"), in.record("a", "A", "192.0.2.1")
	}
	BeforeEach(func() { begin(onRoute53()) })

	Describe("zones", func() {
		It("finds one on a later page, and lists once for many records", func(ctx SpecContext) {
			for range 120 {
				w.zone, w.zoneID = w.newZone()
			}
			for _, obj := range w.records(3) {
				Expect(s.reconcile(ctx, obj)).To(Succeed())
				Expect(obj.Status.Zone).To(HaveValue(Equal(w.zoneID)))
			}
			Expect(fake.Calls("ListHostedZones")).To(Equal(2))
		})

		It("asks for spec.zone when two have one name, but keeps the one in status", func(ctx SpecContext) {
			Expect(s.reconcile(ctx, obj)).To(Succeed())
			twin := w.AddZone(w.zone)
			s = w.seed("seed-a")
			Expect(s.reconcile(ctx, w.record("b", "A", "192.0.2.1"))).To(failWith(misconfigured, "spec.zone", w.zoneID, twin))
			Expect(s.reconcile(ctx, obj)).To(Succeed())
			Expect(obj.Status.Zone).To(HaveValue(Equal(w.zoneID)))
		})

		It("moves a record when spec.zone changes, with no right to list zones needed", func(ctx SpecContext) {
			obj.Spec.Zone = new(" /hostedzone/" + w.zoneID)
			Expect(s.reconcile(ctx, obj)).To(Succeed())
			child := w.AddZone(w.name("a"))
			obj.Spec.Zone = &child
			Expect(s.reconcile(ctx, obj)).To(Succeed())
			Expect(w.values("a", "A")).To(HaveLen(1))
			w.RemoveZone(w.name("a"))
			Expect(w.values("a", "A")).To(BeEmpty(), "in the old zone")
			Expect(s.reconcile(ctx, obj)).To(failWith(misconfigured, "no hosted zone "+child))
			Expect(fake.Calls("ListHostedZones")).To(BeZero())
		})
	})

	Describe("credentials", func() {
		It("reads the keys that are spelled like the SDK's variables", func(ctx SpecContext) {
			s.secrets["dns"] = map[string][]byte{
				"AWS_ACCESS_KEY_ID": []byte(dnstest.AccessKeyID), "AWS_SECRET_ACCESS_KEY": []byte(dnstest.SecretAccessKey), "AWS_REGION": []byte("eu-west-1"),
			}
			Expect(s.reconcile(ctx, obj)).To(Succeed())
		})

		It("uses the pod's own only by the operator's flag", func(ctx SpecContext) {
			s.secrets["dns"] = map[string][]byte{}
			Expect(s.reconcile(ctx, obj)).To(failWith(misconfigured, "accessKeyID", "--route53-pod-credentials"))
			Expect(fake.Calls("")).To(BeZero())

			begin(onRoute53With("--route53-pod-credentials"))
			s.secrets["dns"] = map[string][]byte{}
			Expect(s.reconcile(ctx, obj)).To(Succeed())
		})

		It("refuses a config whose aliases are past the limit, under a cap on memory", func(ctx SpecContext) {
			specs.Capped(func() {
				s.secrets["dns"] = map[string][]byte{"config": []byte("roleARN: &a " + strings.Repeat("x", 32_000) + "\nb: [" + strings.Repeat("*a,", 10_000) + "]")}
				Expect(s.reconcile(ctx, obj)).To(failWith(misconfigured, "limit of 64 KiB", "keep only roleARN"))
			})
		})

		It("waits for a web identity's token, and follows its rotation", func(ctx SpecContext) {
			s.secrets["dns"] = map[string][]byte{"config": []byte("kind: WorkloadIdentityConfig\nroleARN: " + dnstest.RoleARN)}
			_, waiting := errors.AsType[*actuator.InProgressError](s.reconcile(ctx, obj))
			Expect(waiting).To(BeTrue())

			for _, token := range []string{"first", "second"} {
				fake.AcceptToken(token)
				s.secrets["dns"]["token"] = []byte(token)
				Expect(errors.Join(s.reconcile(ctx, obj), s.reconcile(ctx, obj))).To(Succeed())
			}
			Expect(fake.Calls("AssumeRoleWithWebIdentity")).To(Equal(2))

			s.secrets["dns"]["token"] = []byte("unknown")
			Expect(s.reconcile(ctx, obj)).To(failWith(unauthenticated, "token"))
			fake.AcceptToken("unknown")
			s.secrets["dns"]["roleARN"] = []byte(dnstest.RoleARN + "-other")
			Expect(s.reconcile(ctx, obj)).To(failWith(unauthorized, "trust policy"))
		})

		Context("in many Secrets", func() {
			// withSecrets returns records that have a Secret each.
			withSecrets := func(count int, secret func(i int) map[string][]byte) []*dnsRecord {
				objects := w.records(count)
				for i, obj := range objects {
					obj.Spec.SecretRef.Name, s.secrets[obj.Name] = obj.Name, secret(i)
				}
				return objects
			}
			withTokens := func(tokens ...string) []*dnsRecord {
				return withSecrets(len(tokens), func(i int) map[string][]byte {
					return map[string][]byte{"roleARN": []byte(dnstest.RoleARN), "token": []byte(tokens[i])}
				})
			}

			It("batches those of one role, and lends nothing to a token that is refused", func(ctx SpecContext) {
				begin(onRoute53With())
				var tokens []string
				for i := range 150 {
					tokens = append(tokens, fmt.Sprint("token-", i))
				}
				fake.AcceptToken(tokens[1:]...)
				objects := withTokens(tokens...)
				Expect(s.reconcile(ctx, objects[0])).To(failWith(unauthenticated, "token"))
				outcomes := atOnce(ctx, objects, s.reconcile)
				Expect(outcomes[1:]).To(HaveEach(Succeed()))
				Expect(fake.Calls("") - fake.Calls("AssumeRoleWithWebIdentity")).To(BeNumerically("<", 75))

				Expect(s.reconcile(ctx, objects[0])).To(failWith(unauthenticated, "token"))
				Expect(w.served(objects[0])).To(BeEmpty())
				objects[1].Spec.SecretRef.Name = objects[0].Name
				Expect(s.delete(ctx, fromGit(objects[1]))).To(failWith(unauthenticated))
				Expect(w.served(objects[1])).To(HaveLen(1))
			})

			It("keeps tokens with different session tags apart", func(ctx SpecContext) {
				jwt := func(subject, team string) string {
					claims := fmt.Sprintf(`{"sub":%q,"https://aws.amazon.com/tags":{"principal_tags":{"team":[%q]}}}`, subject, team)
					return "header." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".signature"
				}
				tokens := []string{jwt("a", "web"), jwt("b", "web"), jwt("c", "mail")}
				fake.AcceptToken(tokens...)
				Expect(atOnce(ctx, withTokens(tokens...), s.reconcile)).To(HaveEach(Succeed()))
				Expect(fake.Calls("ListHostedZones")).To(Equal(2))
			})

			It("shares an access key across regions and spellings, but not with its ID alone", func(ctx SpecContext) {
				objects := withSecrets(4, func(i int) map[string][]byte {
					secret := w.Secret()
					secret["region"], secret["note"] = fmt.Appendf(nil, "eu-west-%d", i%3+1), []byte{byte(i)}
					return secret
				})
				Expect(atOnce(ctx, objects, s.reconcile)).To(HaveEach(Succeed()))
				Expect(fake.Calls("ListHostedZones")).To(Equal(1))
				s.secrets["r3"]["secretAccessKey"] = []byte("guessed")
				Expect(s.reconcile(ctx, objects[3])).To(failWith(unauthenticated))
			})
		})

		It("does not repeat what AWS says about a bad signature", func(ctx SpecContext) {
			s.secrets["dns"]["secretAccessKey"], s.secrets["dns"]["sessionToken"] = []byte("wrong"), []byte("my-session-token")
			Expect(s.reconcile(ctx, obj)).To(SatisfyAll(failWith(unauthenticated), Not(MatchError(ContainSubstring("my-session-token")))))
		})

		It("refuses a region that is none", func(ctx SpecContext) {
			obj.Spec.Region = new("elsewhere.test/")
			Expect(s.reconcile(ctx, obj)).To(failWith(misconfigured, "spec.region"))
		})
	})

	Describe("aliases", func() {
		const balancer = "x.eu-west-1.elb.amazonaws.com"
		target := &dnstest.AliasTarget{HostedZoneID: "Z32O12XQLNTSW2", DNSName: balancer + ".", EvaluateTargetHealth: true}
		aliasOf := func(recordType string) *dnstest.AliasTarget { return fake.Set(w.name("a"), recordType).AliasTarget }
		BeforeEach(func() { obj = w.record("a", "CNAME", balancer) })

		It("follows the ip-stack annotation, and removes both whatever it says by then", func(ctx SpecContext) {
			for _, stack := range []string{"ipv6", "", "dual-stack"} {
				obj.Annotations = map[string]string{"dns.gardener.cloud/ip-stack": stack}
				Expect(s.reconcile(ctx, obj)).To(Succeed())
				Expect([]bool{aliasOf("A") != nil, aliasOf("AAAA") != nil}).To(Equal([]bool{stack != "ipv6", stack != ""}))
			}
			Expect(s.reconcile(ctx, obj)).To(Succeed())
			Expect(w.Writes()).To(Equal(3))
			Expect(aliasOf("AAAA")).To(Equal(target))

			obj.Annotations["dns.gardener.cloud/ip-stack"] = "both"
			Expect(s.reconcile(ctx, obj)).To(failWith(misconfigured, "ip-stack", "dual-stack"))
			obj.Annotations = nil
			Expect(s.delete(ctx, obj)).To(Succeed())
			Expect([]*dnstest.AliasTarget{aliasOf("A"), aliasOf("AAAA")}).To(HaveEach(BeNil()))
		})

		It("says that if-equal cannot make one of a plain CNAME", func(ctx SpecContext) {
			Expect(s.reconcile(ctx, w.existing("a", "CNAME", balancer+"."))).To(failWith(misconfigured, "stored as an alias"))
		})

		It("takes over the alias that Gardener's provider made, and swaps it with a CNAME in one request", func(ctx SpecContext) {
			fake.PutSet(dnstest.RRSet{Name: w.name("a"), Type: "A", AliasTarget: target})
			Expect(s.reconcile(ctx, obj)).To(failWith(misconfigured, "no ownership marker"))
			obj.Status.Zone = &w.zoneID
			Expect(s.reconcile(ctx, obj)).To(Succeed())

			obj.Spec.Values = []string{"t.other.test"}
			Expect(s.reconcile(ctx, obj)).To(Succeed())
			Expect(w.values("a", "CNAME")).To(ConsistOf("t.other.test"))
			obj.Spec.Values = []string{"n.elb.eu-west-1.amazonaws.com"}
			Expect(s.reconcile(ctx, obj)).To(Succeed())
			Expect(aliasOf("A").HostedZoneID).To(Equal("Z2IFOLAFXWLO4F"))
			Expect(w.Writes()).To(Equal(3))
		})

		DescribeTable("is swapped with an A record, and back, in one request each", func(ctx SpecContext, markers bool) {
			s = w.seedWith("seed-a", markers, false)
			alias, address := obj.Spec, w.record("a", "A", "192.0.2.1").Spec
			Expect(s.reconcile(ctx, obj)).To(Succeed())
			obj.Spec = address
			Expect(s.reconcile(ctx, obj)).To(Succeed())
			Expect(w.values("a", "A")).To(ConsistOf("192.0.2.1"))
			obj.Spec = alias
			Expect(s.reconcile(ctx, obj)).To(Succeed())
			Expect(aliasOf("A")).To(Equal(target))
			Expect(w.Writes()).To(Equal(3))
		}, Entry("with markers", true), Entry("without", false))

		It("does not let an A record adopt another DNSRecord's alias", func(ctx SpecContext) {
			Expect(s.reconcile(ctx, obj)).To(Succeed())
			eager, rival := w.seedWith("seed-a", true, true), w.record("a", "A", "192.0.2.1")
			Expect(eager.reconcile(ctx, rival)).To(failWith(misconfigured, "conflict"))
			Expect(eager.delete(ctx, rival)).To(Succeed())
			Expect(aliasOf("A")).To(Equal(target))
		})

		It("does not claim someone else's alias of the other family, even in a batch", func(ctx SpecContext) {
			fake.PutSet(dnstest.RRSet{Name: w.name("a"), Type: "AAAA", AliasTarget: target})
			outcomes := atOnce(ctx, slices.Insert(w.records(200), 100, obj), s.reconcile)
			Expect(outcomes[100]).To(failWith(misconfigured, "no ownership marker"))
		})

		DescribeTable("is made for the targets that Gardener's provider knows", func(ctx SpecContext, target, zoneID string) {
			Expect(s.reconcile(ctx, w.record("a", "CNAME", target))).To(Succeed())
			if zoneID == "" {
				Expect(w.values("a", "CNAME")).To(ConsistOf(target))
			} else {
				Expect(aliasOf("A")).To(HaveField("HostedZoneID", zoneID))
			}
		},
			Entry(nil, "vpce-1.vpce-svc-2.eu-west-1.vpce.amazonaws.com", "Z38GZ743OKFT7T"), Entry(nil, "d-1.execute-api.us-east-1.amazonaws.com", "Z1UJRXOUMOOFQ8"),
			Entry(nil, "x.elb.cn-north-1.amazonaws.com.cn", "Z3QFB96KMJ7ED6"), Entry(nil, "d1.cloudfront.net", "Z2FDTNDATAQYW2"),
			Entry(nil, "x.us-gov-west-1.elb.amazonaws.com", ""), Entry(nil, "x.elb.us-gov-east-1.amazonaws.com", ""), Entry(nil, "x.us-gov-west-1.vpce.amazonaws.com", ""),
			Entry(nil, "x.eu-west-1.elb.amazonaws.com.cn", ""), Entry(nil, "x.mx-central-1.vpce.amazonaws.com", ""), Entry(nil, "notcloudfront.net", ""),
		)

		DescribeTable("changes the form that an earlier version chose, in one request that a plan shows", func(ctx SpecContext, target string, wasAlias bool) {
			obj = w.record("a", "CNAME", "t.other.test")
			Expect(s.reconcile(ctx, obj)).To(Succeed())
			obj.Spec.Values = []string{target}
			w.Put(w.name("a"), "CNAME", target)
			if wasAlias {
				w.Put(w.name("a"), "CNAME")
				fake.PutSet(dnstest.RRSet{Name: w.name("a"), Type: "A", AliasTarget: &dnstest.AliasTarget{HostedZoneID: "Z1", DNSName: target + "."}})
			}
			Expect(s.plan(ctx, obj)).To(ConsistOf(HaveField("Action", actuator.ChangeUpdate)))
			Expect(s.reconcile(ctx, obj)).To(Succeed())
			Expect([]bool{aliasOf("A") == nil, len(w.served(obj)) == 1}).To(HaveEach(wasAlias))
			Expect(w.Writes()).To(Equal(2))
		}, Entry(nil, "x.eu-west-1.vpce.amazonaws.com", false), Entry(nil, "x.us-gov-west-1.elb.amazonaws.com", true))

		It("may stand at the apex, where a CNAME may not", func(ctx SpecContext) {
			Expect(s.reconcile(ctx, w.record("@", "CNAME", "t.other.test"))).To(failWith(misconfigured, "CNAME"))
			Expect(s.reconcile(ctx, w.record("@", "CNAME", balancer))).To(Succeed())
		})
	})

	DescribeTable("adopts a record in another spelling, and leaves that", func(ctx SpecContext, recordType, stored, typed string) {
		w.Put(w.name("a"), recordType, stored)
		obj = w.record("a", recordType, typed)
		obj.Spec.TTL, obj.Annotations = new(int64(600)), map[string]string{"trellis.dev/adopt": "if-equal"}
		Expect(s.reconcile(ctx, obj)).To(Succeed())
		Expect(w.served(obj)).To(ConsistOf(stored))
	},
		Entry(nil, "MX", "10 Mail.Other.test", "10 mail.other.test."), Entry(nil, "NS", "NS.other.test", "ns.other.test."),
		Entry(nil, "CAA", `0 issue "ca.test\073 id=1"`, `0 issue "ca.test; id=1"`),
	)

	It("has Route 53 refuse the old seed's write and delete", func(ctx SpecContext) {
		takeOver := func() {
			defer GinkgoRecover()
			Expect(w.seed("seed-b").restore(ctx, w.record("a", "A", "192.0.2.1"))).To(Succeed())
		}
		Expect(s.reconcile(ctx, obj)).To(Succeed())
		late := obj.DeepCopy()
		late.Spec.Values = []string{"192.0.2.3"}
		fake.BeforeNextChange(takeOver)
		Expect(s.reconcile(ctx, late)).To(failWith(misconfigured, "seed-b"))

		Expect(s.restore(ctx, toRestore(obj))).To(Succeed())
		fake.BeforeNextChange(takeOver)
		Expect(s.delete(ctx, obj)).To(Succeed())
		Expect(w.values("a", "A")).To(ConsistOf("192.0.2.1"))
	})

	It("leaves records under a routing policy alone, however many pages they fill", func(ctx SpecContext) {
		Expect(s.reconcile(ctx, w.record("a", "TXT", "after them"))).To(Succeed())
		for i := range 60 {
			fake.PutSet(dnstest.RRSet{Name: w.name("a"), Type: "A", SetIdentifier: fmt.Sprint(i), AliasTarget: &dnstest.AliasTarget{}})
		}
		obj.Annotations = adopt
		Expect(s.reconcile(ctx, obj)).To(failWith(misconfigured, "routing policy"))
		Expect(s.delete(ctx, w.record("a", "TXT", "after them"))).To(Succeed())
		Expect(w.values("a", "TXT")).To(BeEmpty())
	})

	It("finds every record among others, wherever the pages end", func(ctx SpecContext) {
		var objects []*dnsRecord
		for _, name := range []string{"a", "a-b", "*.a", "a0", "0.a", "b.a-b", "z.a", "*", "m", "zz"} {
			objects = append(objects, w.record(name, "A", "192.0.2.1"))
			for i := range 40 {
				w.Put(w.name(fmt.Sprintf("%d-%s", i, strings.ReplaceAll(name, "*", "star"))), "TXT", "filler")
				w.Put(w.name(fmt.Sprintf("f%d.%s", i, strings.ReplaceAll(name, "*", "star"))), "TXT", "filler")
			}
		}
		Expect(errors.Join(atOnce(ctx, objects, s.reconcile)...)).To(Succeed())
		writes := w.Writes()
		Expect(errors.Join(atOnce(ctx, objects, s.reconcile)...)).To(Succeed())
		Expect(w.Writes()).To(Equal(writes))
		Expect(errors.Join(atOnce(ctx, objects, s.delete)...)).To(Succeed())
		for _, obj := range objects {
			Expect(w.Get(obj.Spec.Name, "A").Values).To(BeEmpty(), obj.Name)
		}
	})

	It("needs at most 200 calls for 2,000 records, and fails the bad ones alone", func(ctx SpecContext) {
		w.Put(w.name("r700"), "A", "192.0.2.9")
		objects := slices.Insert(w.records(2000), 1500, w.record("denied", "A", "192.0.2.1"))
		begin(newWorld(fake, route53.Provider(), "--route53-qps=50"))
		outcomes := atOnce(ctx, objects, s.reconcile)
		Expect(fake.Calls("")).To(BeNumerically("<=", 200))
		Expect(outcomes[700]).To(failWith(misconfigured, "conflict"))
		Expect(outcomes[1500]).To(failWith(unauthorized, "route53:ChangeResourceRecordSets"))
		Expect(slices.DeleteFunc(outcomes, func(err error) bool { return err == nil })).To(HaveLen(2))
		Expect(w.Get(objects[2000].Spec.Name, "A").Values).To(HaveLen(1))
	})

	It("stays within the limits of a batch without being told off", func(ctx SpecContext) {
		objects := w.records(16)
		for i, obj := range objects {
			for j := range 99 {
				obj.Spec.Values = append(obj.Spec.Values, fmt.Sprintf("198.51.100.%d", j))
			}
			objects = append(objects, w.record(fmt.Sprintf("t%d", i), "TXT", strings.Repeat("x", 3900)))
		}
		Expect(errors.Join(atOnce(ctx, objects, s.reconcile)...)).To(Succeed())
		Expect(fake.Calls("refused")).To(BeZero())
		Expect(w.values("r15", "A")).To(HaveLen(100))

		Expect(s.reconcile(ctx, w.record("t", "TXT", strings.Repeat("é", 600)))).To(SatisfyAll(failWith(misconfigured, "spec.values", "4000"), MatchError(actuator.ErrTerminal)))
	})

	It("rides out brief throttling, and reports the rest by its code", func(ctx SpecContext) {
		fake.FailWith("Throttling", "PriorRequestNotComplete")
		Expect(s.reconcile(ctx, obj)).To(Succeed())
		fake.FailWith("InternalFailure")
		Expect(s.reconcile(ctx, obj)).To(failWith(unavailable))
		fake.Close()
		Expect(s.reconcile(ctx, obj)).To(failWith(unavailable, "does not answer"))
	})
})

package dns_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/extensions/dns/internal/dnstest"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

var _ = Describe("Cloudflare", func() {
	type (
		entry   = dnstest.CloudflareRecord
		failure = dnstest.CloudflareFailure
	)
	var (
		w    *world
		fake *dnstest.Cloudflare
		s    *seed
		obj  *dnsRecord
	)
	BeforeEach(func() {
		w = onCloudflare()
		fake, s, obj = w.Service.(*dnstest.Cloudflare), w.seed("seed-a"), w.record("a", "A", "192.0.2.1")
	})

	It("finds a zone on a later page, also after it has been made anew", func(ctx SpecContext) {
		for range 60 {
			w.zone, w.zoneID = w.newZone()
		}
		obj = w.record("a", "A", "192.0.2.1")
		Expect(s.reconcile(ctx, obj)).To(Succeed())
		w.RemoveZone(w.zone)
		w.AddZone(w.zone)
		Eventually(ctx, s.reconcile).WithArguments(obj).Should(Succeed())
		Expect(w.values("a", "A")).To(HaveLen(1))
	})

	It("reads two names for a record, whatever else the zone and the name hold", func(ctx SpecContext) {
		for _, other := range w.records(1200) {
			w.Put(other.Spec.Name, "A", "192.0.2.9")
		}
		fake.Add(entry{Name: w.name("a"), Type: "NAPTR", Data: []byte(`{"flags":"U","order":100}`)})
		fake.Add(entry{Name: w.name("a"), Type: "LOC", Data: []byte(`{"lat_seconds":23.456}`)})
		Expect(s.reconcile(ctx, obj)).To(Succeed())
		before := len(fake.Requests())
		Expect(s.reconcile(ctx, obj)).To(Succeed())
		Expect(fake.Requests()[before:]).To(ConsistOf(ContainSubstring("name=a."), ContainSubstring("name=_trellis-a.a.")))
	})

	It("sees someone else's record on a later page of its name", func(ctx SpecContext) {
		for i := range 150 {
			fake.Add(entry{Name: w.name("a"), Type: "TXT", Content: fmt.Sprint(i)})
		}
		w.Put(w.name("a"), "A", "192.0.2.9")
		Expect(s.reconcile(ctx, obj)).To(failWith(misconfigured, "conflict"))
	})

	It("takes no other name's record for its own", func(ctx SpecContext) {
		fake.FailOnce(failure{Match: "name=a.", Status: http.StatusOK, Body: fmt.Sprintf(`{"result":[{"id":"1","name":%q,"type":"A","content":"192.0.2.9"}]}`, w.name("b"))})
		Expect(s.reconcile(ctx, obj)).To(Succeed())
	})

	It("shares a token's requests among Secrets that differ otherwise", func(ctx SpecContext) {
		s.secrets["other"] = map[string][]byte{"apiToken": append(w.Secret()["apiToken"], '\n'), "note": []byte("a copy")}
		other := w.record("b", "A", "192.0.2.1")
		other.Spec.SecretRef.Name = "other"
		fake.FailOnce(failure{Status: http.StatusTooManyRequests, Header: map[string]string{"Retry-After": "300"}})
		Expect([]error{s.reconcile(ctx, obj), s.reconcile(ctx, other)}).To(HaveEach(failWith(throttled)))
		Expect(fake.Requests()).To(HaveLen(1))
	})

	It("lets a CNAME at the apex keep its neighbours", func(ctx SpecContext) {
		w.Put(w.zone, "CNAME", "t.other.test")
		mail, apex := w.record("@", "MX", "10 mail.other.test."), w.record("@", "CNAME", "u.other.test")
		apex.Annotations = adopt
		Expect(errors.Join(s.reconcile(ctx, mail), s.reconcile(ctx, apex))).To(Succeed())
		Expect(s.reconcile(ctx, w.record("@", "A", "192.0.2.1"))).To(failWith(misconfigured, "CNAME"))
	})

	Context("with a proxied record", func() {
		var original []entry
		proxied := SatisfyAll(Not(BeEmpty()), HaveEach(HaveField("Proxied", true)))
		described := ContainElement(SatisfyAll(HaveField("Comment", "the shop"), HaveField("Tags", ConsistOf("team:web"))))
		entries := func(recordType string) []entry { return fake.Entries(w.name("a"), recordType) }
		BeforeEach(func(ctx SpecContext) {
			fake.Add(entry{Name: w.name("a"), Type: "A", Content: "192.0.2.1", TTL: 1, Proxied: true, Comment: "the shop", Tags: []string{"team:web"}})
			original, obj.Annotations = entries("A"), adopt
			Expect(s.reconcile(ctx, obj)).To(Succeed())
		})

		It("writes only the marker to adopt it, to keep it and to let it go", func(ctx SpecContext) {
			Expect(errors.Join(s.reconcile(ctx, obj), s.reconcile(ctx, obj), s.orphan(ctx, obj))).To(Succeed())
			Expect(w.Writes()).To(Equal(2))
			Expect(entries("A")).To(Equal(original))
		})

		It("says once that its TTL is ignored, and sees no change in that", func(ctx SpecContext) {
			s.reported()
			Expect(s.plan(ctx, obj)).To(BeEmpty())
			Expect(s.reconcile(ctx, obj)).To(Succeed())
			Expect(s.reported()).To(BeEmpty())
			Expect(s.warnings).To(ConsistOf(MatchRegexp("TTLIgnored: spec.ttl 120 .* proxied")))

			obj.Annotations = nil
			w.Put(w.name("_trellis-a.a"), "TXT")
			Expect(s.reconcile(ctx, obj)).To(Succeed(), "it is known without its marker")
			Expect(s.orphan(ctx, obj)).To(Succeed())
			obj = fromGit(obj)
			obj.Annotations = ifEqual
			Expect(s.planAndApply(ctx, w, obj, s.reconcile)).To(ConsistOf(HaveField("Action", actuator.ChangeAdopt)))
			Expect(entries("A")).To(Equal(original))
		})

		It("keeps it proxied and described through new values and a new type", func(ctx SpecContext) {
			for _, next := range []*dnsRecord{
				w.record("a", "A", "192.0.2.2"), w.record("a", "A", "192.0.2.3", "192.0.2.4"), w.record("a", "CNAME", "t.other.test"), w.record("a", "A", "192.0.2.5"),
			} {
				obj.Spec = next.Spec
				Expect(s.reconcile(ctx, obj)).To(Succeed())
				Expect(w.served(obj)).To(Equal(obj.Spec.Values))
				Expect(entries(string(obj.Spec.RecordType))).To(SatisfyAll(proxied, described))
			}
			obj.Spec = w.record("a", "AAAA", "2001:db8::1").Spec
			Expect(s.reconcile(ctx, obj)).To(Succeed())
			Expect(entries("AAAA")).To(proxied)
		})

		It("keeps the name proxied when its only proxied value goes", func(ctx SpecContext) {
			fake.Add(entry{Name: w.name("a"), Type: "A", Content: "192.0.2.2", TTL: 120})
			obj.Spec.Values = []string{"192.0.2.2"}
			Expect(s.reconcile(ctx, obj)).To(Succeed())
			Expect(entries("A")).To(SatisfyAll(HaveLen(1), proxied))
		})

		It("takes back the calls before one that is refused", func(ctx SpecContext) {
			obj.Spec.Values = []string{"192.0.2.2", "192.168.0.1"}
			Expect(s.reconcile(ctx, obj)).To(failWith(misconfigured, "9003"))
			Expect(entries("A")).To(Equal(original))
		})

		DescribeTable("puts it back if the CNAME for which it made way fails", func(ctx SpecContext, status int) {
			obj.Spec = w.record("a", "CNAME", "t.other.test").Spec
			fake.FailOnce(failure{Match: "t.other.test", Status: status})
			Expect(s.reconcile(ctx, obj)).NotTo(Succeed())
			Expect(entries("A")).To(SatisfyAll(proxied, described))
			Expect(s.reconcile(ctx, obj)).To(Succeed())
			Expect(entries("CNAME")).To(SatisfyAll(proxied, described))
			Expect(w.values("_trellis-a.a", "TXT")).To(BeEmpty())
		}, Entry("for certain", http.StatusBadRequest), Entry("perhaps", http.StatusBadGateway))
	})

	It("proxies a CNAME to a tunnel", func(ctx SpecContext) {
		Expect(s.reconcile(ctx, w.record("a", "CNAME", "id.cfargotunnel.com"))).To(Succeed())
		Expect(fake.Entries(w.name("a"), "CNAME")).To(ConsistOf(HaveField("Proxied", true)))
	})

	It("leaves no marker for a record that is refused, and keeps that of one which may exist", func(ctx SpecContext) {
		w.Put(w.name("sub"), "A", "192.0.2.53") // To us this is glue, and so only the service objects.
		delegation := w.record("sub", "NS", w.name("sub"))
		Expect(s.reconcile(ctx, delegation)).To(SatisfyAll(failWith(misconfigured, "81056"), MatchError(actuator.ErrMadeNothing)))
		Expect(w.marker(delegation)).To(BeEmpty())

		fake.FailOnce(failure{Match: "192.0.2.1", Status: http.StatusBadGateway})
		Expect(s.reconcile(ctx, obj)).To(SatisfyAll(failWith(unavailable), Not(MatchError(actuator.ErrMadeNothing))))
		Expect(w.marker(obj)).To(HaveLen(1))
	})

	It("finishes a deletion that was refused half way", func(ctx SpecContext) {
		Expect(s.reconcile(ctx, obj)).To(Succeed())
		fake.FailOnce(failure{Match: fake.Entries(w.name("_trellis-a.a"), "TXT")[0].ID, Status: http.StatusForbidden})
		Expect(s.delete(ctx, obj)).To(failWith(unauthorized))
		Expect(s.delete(ctx, obj)).To(Succeed())
		Expect(append(w.served(obj), w.marker(obj)...)).To(BeEmpty())
	})

	It("does not succeed if Cloudflare stores something else", func(ctx SpecContext) {
		fake.FailOnce(failure{Match: "192.0.2.1", Status: http.StatusOK, Body: `{"result":{"id":"1","type":"A","content":"192.0.2.1","ttl":300}}`})
		Expect(s.reconcile(ctx, obj)).To(failWith(misconfigured, "TTL 300", "spec.ttl"))
	})

	It("follows no redirect, and repeats little of a reply", func(ctx SpecContext) {
		for _, reply := range []failure{
			{Status: http.StatusTemporaryRedirect, Header: map[string]string{"Location": fake.URL + "/zones"}, Body: "private"},
			{Status: http.StatusOK, Body: "<html>private</html>"},
			{Status: http.StatusOK, Body: `{"success":false,"result":[],"messages":["private"]}`},
			{Status: http.StatusBadGateway, Body: `{"errors":[{"code":1,"message":"` + strings.Repeat("x", 500) + `private"}]}`},
		} {
			fake.FailOnce(reply)
			Expect(s.reconcile(ctx, obj)).To(SatisfyAll(failWith(unavailable), Not(MatchError(ContainSubstring("private")))))
		}
		Expect(fake.Requests()).To(HaveLen(4))
	})

	It("gives each refusal its code", func(ctx SpecContext) {
		Expect(s.reconcile(ctx, w.record("denied", "A", "192.0.2.1"))).To(failWith(unauthorized, "DNS:Edit"))
		fake.FailOnce(failure{Status: http.StatusBadRequest, Match: "POST", Body: `{"errors":[{"code":1004,"error_chain":[{"code":9005,"message":"Bad content"}]}]}`})
		Expect(s.reconcile(ctx, obj)).To(failWith(misconfigured, "9005", "Bad content"))
		fake.Close()
		Expect(s.reconcile(ctx, obj)).To(failWith(unavailable, "does not answer"))
	})

	It("refuses at once what Cloudflare cannot hold", func(ctx SpecContext) {
		obj = w.record("a", "TXT", strings.Repeat("x", 2100))
		Expect(s.reconcile(ctx, obj)).To(SatisfyAll(failWith(misconfigured, "spec.values", "2048"), MatchError(actuator.ErrTerminal)))
		obj.Spec.Values, obj.Spec.TTL = []string{"x"}, new(int64(0))
		Expect(s.reconcile(ctx, obj)).To(failWith(misconfigured, "spec.ttl"))
		s.secrets["dns"]["apiToken"] = []byte("Bearer token")
		Expect(s.reconcile(ctx, w.record("a", "A", "192.0.2.1"))).To(failWith(misconfigured, "apiToken", "space"))
		Expect(fake.Requests()).To(BeEmpty())
	})
})

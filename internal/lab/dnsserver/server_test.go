package dnsserver_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/miekg/dns"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/internal/lab/dnsserver"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

func TestServer(t *testing.T) { specs.Run(t, "dnsserver") }

func records(lines ...string) []dns.RR {
	var all []dns.RR
	parser := dns.NewZoneParser(strings.NewReader("$TTL 60\n"+strings.Join(lines, "\n")), "example.test.", "")
	for rr, ok := parser.Next(); ok; rr, ok = parser.Next() {
		all = append(all, rr)
	}
	Expect(parser.Err()).NotTo(HaveOccurred())
	return all
}

var _ = Describe("the embedded server", func() {
	var server *dnsserver.Server

	send := func(build func(*dns.Msg)) int {
		key := server.SecretData()
		msg := new(dns.Msg).SetUpdate("example.test.")
		build(msg)
		msg.SetTsig(string(key["tsigKeyName"]), dns.HmacSHA256, 300, time.Now().Unix())
		client := dns.Client{Net: "tcp", Timeout: time.Minute, TsigSecret: map[string]string{string(key["tsigKeyName"]): string(key["tsigSecret"])}}
		reply, _, err := client.Exchange(msg, server.Addr())
		Expect(err).NotTo(HaveOccurred())
		return reply.Rcode
	}
	add := func(lines ...string) int { return send(func(m *dns.Msg) { m.Insert(records(lines...)) }) }
	lookup := func(ctx SpecContext, name, recordType string) ([]string, error) {
		return dnsserver.Lookup(ctx, server.Addr(), name+"example.test", recordType)
	}
	overUDP := func(msg *dns.Msg) *dns.Msg {
		reply, _, err := (&dns.Client{Timeout: time.Minute}).Exchange(msg, server.Addr())
		Expect(err).NotTo(HaveOccurred())
		return reply
	}

	BeforeEach(func() {
		var err error
		server, err = dnsserver.Start("Example.test")
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(server.Close)
		Expect(add("a A 192.0.2.1", "c CNAME a", "*.w A 192.0.2.9", "child NS ns.other.test.")).To(BeZero())
	})

	It("answers over TCP and UDP, whatever the case, and follows a CNAME", func(ctx SpecContext) {
		Expect(lookup(ctx, "C.", "A")).To(ConsistOf("192.0.2.1"))
		Expect(overUDP(new(dns.Msg).SetQuestion("a.example.test.", dns.TypeA)).Answer).To(HaveLen(1))
	})

	It("refuses unsigned updates and names outside its zones", func(ctx SpecContext) {
		Expect(overUDP(new(dns.Msg).SetUpdate("example.test.")).Rcode).To(Equal(dns.RcodeRefused))
		Expect(add("a.other.test. A 192.0.2.1")).To(Equal(dns.RcodeNotZone))
		server.RemoveZone("example.test")
		Expect(lookup(ctx, "a.", "A")).Error().To(MatchError(ContainSubstring("REFUSED")))
	})

	It("lets a wildcard answer only for names with nothing below them", func(ctx SpecContext) {
		Expect(add("below.x.w TXT hello")).To(BeZero())
		Expect(lookup(ctx, "y.w.", "A")).To(ConsistOf("192.0.2.9"))
		Expect(lookup(ctx, "x.w.", "A")).To(BeEmpty())
	})

	DescribeTable("says NOERROR to what it will never serve",
		func(ctx SpecContext, line, name, recordType string) {
			Expect(add(line)).To(BeZero())
			Expect(lookup(ctx, name, recordType)).To(BeEmpty())
		},
		Entry("a CNAME beside other data", "a CNAME b", "a.", "CNAME"),
		Entry("other data beside a CNAME", "c TXT hello", "c.", "TXT"),
		Entry("a CNAME at the apex", "@ CNAME b", "", "CNAME"),
		Entry("a name below a delegation", "x.child A 192.0.2.1", "x.child.", "A"),
	)

	DescribeTable("applies nothing when a prerequisite is false",
		func(ctx SpecContext, require func(*dns.Msg, []dns.RR), line string, rcode int) {
			Expect(send(func(m *dns.Msg) {
				require(m, records(line))
				m.Insert(records("new A 192.0.2.2"))
			})).To(Equal(rcode))
			Expect(lookup(ctx, "new.", "A")).To(BeEmpty())
		},
		Entry("set absent", (*dns.Msg).RRsetNotUsed, "a A 192.0.2.1", dns.RcodeYXRrset),
		Entry("set present, though a wildcard answers", (*dns.Msg).RRsetUsed, "x.w A 192.0.2.9", dns.RcodeNXRrset),
		Entry("set equal", (*dns.Msg).Used, "a A 192.0.2.7", dns.RcodeNXRrset),
		Entry("name unused", (*dns.Msg).NameNotUsed, "a TXT x", dns.RcodeYXDomain),
		Entry("name in use", (*dns.Msg).NameUsed, "b TXT x", dns.RcodeNameError),
	)

	It("raises the serial only when something differs", func(ctx SpecContext) {
		before, err := lookup(ctx, "", "SOA")
		Expect(err).NotTo(HaveOccurred())
		Expect(add("a A 192.0.2.1")).To(BeZero())
		Expect(lookup(ctx, "", "SOA")).To(Equal(before))
		Expect(send(func(m *dns.Msg) { m.Remove(records("a A 192.0.2.1")) })).To(BeZero())
		Expect(lookup(ctx, "", "SOA")).NotTo(Equal(before))
	})

	It("has BIND's limits on host names and on the size of a set", func() {
		Expect(add("under_score A 192.0.2.1")).To(Equal(dns.RcodeRefused))
		var lines []string
		for i := range 101 {
			lines = append(lines, fmt.Sprintf("many A 192.0.2.%d", i))
		}
		Expect(add(lines...)).To(Equal(dns.RcodeServerFailure))
		Expect(add(lines[:100]...)).To(BeZero())
	})
})

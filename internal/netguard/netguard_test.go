package netguard_test

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/internal/netguard"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

func TestNetguard(t *testing.T) { specs.Run(t, "netguard") }

// Control is called as a plain function: nothing is ever sent to these addresses.
var _ = DescribeTable("the address check",
	func(address string, want error) {
		err := netguard.Control("tcp", address, nil)
		if want == nil {
			Expect(err).NotTo(HaveOccurred())
		} else {
			Expect(err).To(MatchError(want))
		}
	},
	Entry("refuses IPv4 link-local", "169.254.1.1:80", netguard.ErrForbidden),
	Entry("refuses it mapped into IPv6", "[::ffff:169.254.1.1]:80", netguard.ErrForbidden),
	Entry("refuses it behind NAT64", "[64:ff9b::a9fe:101]:80", netguard.ErrForbidden),
	Entry("refuses IPv6 link-local with a zone", "[fe80::1%eth0]:53", netguard.ErrForbidden),
	Entry("refuses link-local multicast", "224.0.0.251:5353", netguard.ErrForbidden),
	Entry("refuses a metadata range outside link-local", "[fd00:ec2::1]:80", netguard.ErrForbidden),
	Entry("allows loopback", "127.0.0.1:53", nil),
	Entry("allows a private address", "10.0.0.1:443", nil),
	Entry("allows the next range", "169.255.0.1:443", nil),
	Entry("allows global IPv6", "[2001:db8::1]:53", nil),
)

var _ = It("reaches a server but does not follow its redirect", func(ctx SpecContext) {
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		http.Redirect(w, r, "/elsewhere", http.StatusFound)
	}))
	DeferCleanup(server.Close)
	client := http.Client{Transport: netguard.RefuseRedirects(&http.Transport{DialContext: netguard.DialContext})}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, server.URL, nil)
	Expect(err).NotTo(HaveOccurred())

	Expect(client.Do(req)).Error().To(MatchError(netguard.ErrRedirect))
	Expect(calls.Load()).To(BeEquivalentTo(1))
})

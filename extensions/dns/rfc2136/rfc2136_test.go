package rfc2136

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

// The rest of this package is tested against real servers, in the suite of the package above.
func TestRFC2136(t *testing.T) { specs.Run(t, "rfc2136") }

var _ = DescribeTable("the Secret's server",
	func(typed, want string) {
		address, err := hostPort(typed)
		Expect(address).To(Equal(want))
		Expect(err != nil).To(Equal(want == ""))
	},
	Entry("a name", "ns.example.test", "ns.example.test:53"),
	Entry("an address and a port", "192.0.2.53:5353", "192.0.2.53:5353"),
	Entry("bare IPv6", "2001:db8::53", "[2001:db8::53]:53"),
	Entry("IPv6 in brackets", "[2001:db8::53]", "[2001:db8::53]:53"),
	Entry("IPv6 and a port", "[2001:db8::53]:5353", "[2001:db8::53]:5353"),
	Entry("no host", ":53", ""),
	Entry("no such port", "ns.example.test:70000", ""),
	Entry("a URL", "tcp://ns.example.test:53", ""),
)

// Command trellis-dns keeps the records that DNSRecords ask for, on RFC 2136 servers, Route 53 and Cloudflare.
package main

import (
	"github.com/trellis-kit/trellis/extensions/dns"
	"github.com/trellis-kit/trellis/extensions/dns/cloudflare"
	"github.com/trellis-kit/trellis/extensions/dns/rfc2136"
	"github.com/trellis-kit/trellis/extensions/dns/route53"
	"github.com/trellis-kit/trellis/pkg/app"
	"github.com/trellis-kit/trellis/pkg/tracing"
)

func main() {
	a := app.New("trellis-dns")
	dns.Register(a, rfc2136.Provider(), route53.Provider(), cloudflare.Provider())
	tracing.Enable(a)
	a.Main()
}

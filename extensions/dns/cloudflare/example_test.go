package cloudflare_test

import (
	"github.com/trellis-kit/trellis/extensions/dns"
	"github.com/trellis-kit/trellis/extensions/dns/cloudflare"
	"github.com/trellis-kit/trellis/pkg/app"
)

// An extension that links only this backend.
func ExampleProvider() {
	a := app.New("my-dns")
	dns.Register(a, cloudflare.Provider())
	a.Main()
}

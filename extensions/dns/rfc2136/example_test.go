package rfc2136_test

import (
	"github.com/trellis-kit/trellis/extensions/dns"
	"github.com/trellis-kit/trellis/extensions/dns/rfc2136"
	"github.com/trellis-kit/trellis/pkg/app"
)

// An extension that links only this backend.
func ExampleProvider() {
	a := app.New("my-dns")
	dns.Register(a, rfc2136.Provider())
	a.Main()
}

package dns_test

import (
	"errors"
	"fmt"

	somedns "github.com/libdns/cloudflare"

	"github.com/trellis-kit/trellis/extensions/dns"
	"github.com/trellis-kit/trellis/extensions/dns/libdnsadapter"
	"github.com/trellis-kit/trellis/extensions/dns/rfc2136"
	"github.com/trellis-kit/trellis/pkg/app"
)

// A whole extension that serves rfc2136, and a provider from libdns under a type of its own.
func ExampleRegister() {
	a := app.New("my-dns")
	dns.Register(a, rfc2136.Provider(), libdnsadapter.Provider("some-dns", func(config libdnsadapter.Config) (libdnsadapter.Client, error) {
		if config.Secret["apiToken"] == "" {
			return nil, errors.New("key apiToken is missing")
		}
		return &somedns.Provider{APIToken: config.Secret["apiToken"]}, nil
	}))

	// The App now has the extension's flags. A real main ends with a.Main(), which parses them and serves.
	fmt.Println(a.Flags().Lookup("ownership-markers").Value)
	// Output: true
}

package libdnsadapter_test

import (
	"fmt"

	somedns "github.com/libdns/cloudflare"

	"github.com/trellis-kit/trellis/extensions/dns/libdnsadapter"
)

// The result goes to dns.Register.
func ExampleProvider() {
	provider := libdnsadapter.Provider("some-dns", func(config libdnsadapter.Config) (libdnsadapter.Client, error) {
		return &somedns.Provider{APIToken: config.Secret["apiToken"]}, nil
	})
	fmt.Println(provider.Type())
	// Output: some-dns
}

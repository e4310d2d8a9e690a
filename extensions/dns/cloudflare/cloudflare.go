// Package cloudflare serves DNSRecords of type cloudflare-dns, through github.com/libdns/cloudflare and
// [libdnsadapter], whose weaker guarantees apply. The Secret's key is apiToken.
package cloudflare

import (
	"errors"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/trellis-kit/trellis/extensions/dns"
	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/extensions/dns/libdnsadapter"
	"github.com/trellis-kit/trellis/internal/dns/record"
)

// Cloudflare's limits. Characters are counted with quotes and escapes.
const (
	automaticTTL       = 1
	minTTL             = 30
	maxTTL             = 86400
	maxValueCharacters = 2048
	maxSetCharacters   = 8192
)

// Provider returns the provider of type cloudflare-dns, for [dns.Register].
func Provider() dns.Provider {
	apiURL := publicAPI
	spec := backend.SpecOf(libdnsadapter.Provider("cloudflare-dns", func(config libdnsadapter.Config) (libdnsadapter.Client, error) {
		if config.Secret["apiToken"] == "" {
			return nil, errors.New("key apiToken is missing or empty; set it to an API token with the rights Zone:Read and DNS:Edit")
		}
		return newClient(config.Secret["apiToken"], transport{apiURL}), nil
	}))
	spec.Sets = checkLimits
	spec.AddFlags = func(flags *pflag.FlagSet) {
		flags.StringVar(&apiURL, "cloudflare-api-url", apiURL, "base URL of Cloudflare's API")
	}
	return backend.NewProvider(spec)
}

func checkLimits(set record.Set, _ map[string]string) ([]record.Set, error) {
	if set.TTL != automaticTTL && (set.TTL < minTTL || set.TTL > maxTTL) {
		return nil, fmt.Errorf("spec.ttl %d is outside Cloudflare's range; use %d to %d (below 60 needs an Enterprise plan), or %d for automatic",
			set.TTL, minTTL, maxTTL, automaticTTL)
	}
	total := 0
	for _, value := range set.Values {
		size := len(record.Decimal.Quote(value))
		if total += size; size > maxValueCharacters {
			return nil, fmt.Errorf("a value in spec.values has %d characters once quoted and escaped; the limit on Cloudflare is %d", size, maxValueCharacters)
		}
	}
	if total > maxSetCharacters {
		return nil, fmt.Errorf("spec.values has %d characters once quoted and escaped; the limit on Cloudflare is %d", total, maxSetCharacters)
	}
	return []record.Set{set}, nil
}

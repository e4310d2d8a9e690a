// Package cloudflare serves DNSRecords of type cloudflare-dns. The Secret's key is apiToken.
//
// Records are read by name and changed one call at a time. Ownership is checked just before a write, not with it.
// What a DNSRecord cannot say stays as it is: whether a record is proxied, its comment, its tags and its settings.
package cloudflare

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/spf13/pflag"

	"github.com/trellis-kit/trellis/extensions/dns"
	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/internal/dns/record"
)

const publicAPI = "https://api.cloudflare.com/client/v4"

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
	return backend.NewProvider(backend.Spec{
		Type: "cloudflare-dns",
		AddFlags: func(flags *pflag.FlagSet) {
			flags.StringVar(&apiURL, "cloudflare-api-url", apiURL, "base URL of Cloudflare's API")
		},
		Open: func(_ context.Context, tenant backend.Config) (backend.Backend, error) { return open(apiURL, tenant) },
		Sets: checkLimits,
	})
}

// account is Cloudflare as one token sees it.
type account struct {
	api  *client
	list backend.ZoneList
	// zoneIDs maps the names of zones to Cloudflare's IDs, which change when a zone is made anew.
	zoneIDs sync.Map
}

func open(apiURL string, tenant backend.Config) (backend.Backend, error) {
	base, err := url.Parse(apiURL)
	if err != nil || base.Host == "" {
		return nil, backend.Failed.Errorf(backend.Misconfigured, "the operator's --cloudflare-api-url is invalid; write one like %s", publicAPI)
	}
	token, err := tenant.Require("an API token with the rights Zone:Read and DNS:Edit", "apiToken")
	if err != nil {
		return nil, err
	}
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, backend.Failed.Errorf(backend.Misconfigured, "key apiToken has a space, a line break or a character outside ASCII; set it to the token alone")
	}
	a := &account{api: &client{http: httpClient, base: base, token: token}}
	if tenant.Transport != nil {
		a.api.http = new(*httpClient)
		a.api.http.Transport = tenant.Transport(http.DefaultTransport)
	}
	a.list.List = a.listZones
	return a, nil
}

// Traits keeps batches small, since each name and each record is a call of its own.
func (*account) Traits() backend.Traits {
	return backend.Traits{MaxBatch: 16, Patience: 15 * time.Second}
}

// Identity lets Secrets with one token share its limit, whatever else they hold.
func (a *account) Identity(context.Context) (string, error) { return a.api.token, nil }

func checkLimits(set record.Set, _ map[string]string) ([]record.Set, error) {
	if set.TTL != automaticTTL && (set.TTL < minTTL || set.TTL > maxTTL) {
		return nil, fmt.Errorf("spec.ttl %d is outside Cloudflare's range; use %d to %d (below 60 needs an Enterprise plan), or %d for automatic",
			set.TTL, minTTL, maxTTL, automaticTTL)
	}
	if set.Type != record.TXT {
		return []record.Set{set}, nil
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

func (a *account) Address() string { return a.api.base.Host }

// Answers sends no token, so that it spends nobody's rate limit.
func (a *account) Answers(ctx context.Context) bool {
	return backend.AnswersHTTP(ctx, a.api.http.Do, a.api.base.JoinPath("ips"))
}

package backend

import (
	"net/http"
	"strings"

	"github.com/trellis-kit/trellis/internal/yamlfile"
)

// Config is what a tenant says about how to reach a service.
type Config struct {
	// Secret is the data of the Secret that spec.secretRef names.
	Secret map[string][]byte
	// Region is spec.region.
	Region string
	// Transport, if set, stands around the HTTP requests of a cloud's backend. The fault sweep sets it.
	Transport func(http.RoundTripper) http.RoundTripper
}

// Get returns the trimmed value of the first of the Secret's keys that has one.
func (c Config) Get(keys ...string) string {
	for _, key := range keys {
		if value := strings.TrimSpace(string(yamlfile.UTF8(c.Secret[key]))); value != "" {
			return value
		}
	}
	return ""
}

// Require is Get for a value that must be there. Purpose says what it is, for the error.
func (c Config) Require(purpose string, keys ...string) (string, error) {
	if value := c.Get(keys...); value != "" {
		return value, nil
	}
	return "", Failed.Errorf(Misconfigured, "key %s is missing or empty; set it to %s", strings.Join(keys, " or "), purpose)
}

// AnnotationIPStack is Gardener's hint of which address families a load balancer has.
const AnnotationIPStack = "dns.gardener.cloud/ip-stack"

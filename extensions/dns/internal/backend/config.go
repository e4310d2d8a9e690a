package backend

import (
	"bytes"
	"strings"
)

// Config is what a tenant says about how to reach a service.
type Config struct {
	// Secret is the data of the Secret that spec.secretRef names.
	Secret map[string][]byte
	// Region is spec.region.
	Region string
}

// Get returns the trimmed value of the first of the Secret's keys that has one.
func (c Config) Get(keys ...string) string {
	for _, key := range keys {
		// Editors on Windows begin a file with a byte order mark, and kubectl --from-file keeps it.
		if value := bytes.TrimSpace(bytes.TrimPrefix(c.Secret[key], []byte("\ufeff"))); len(value) > 0 {
			return string(value)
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

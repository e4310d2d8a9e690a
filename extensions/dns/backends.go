package dns

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/extensions/dns/internal/updater"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

// idleTime is how long an unused credential is kept, such as a token that has been rotated.
const idleTime = 2 * time.Hour

// backends keeps one Updater for each credential, so that copies of a Secret in many namespaces share their batches and
// their rate limit. Two Secrets count as one if their content is equal, or if a [backend.Sharer] shows that they have
// the same identity.
type backends struct {
	providers map[string]backend.Spec
	opened    cache[backend.Backend]
	updaters  cache[*updater.Updater]
}

func newBackends(providers []Provider) *backends {
	b := &backends{providers: map[string]backend.Spec{}}
	for _, provider := range providers {
		b.providers[provider.Type()] = backend.SpecOf(provider)
	}
	return b
}

// reach returns the Updater for a place's provider and Secret.
func (b *backends) reach(ctx context.Context, p place) (*updater.Updater, error) {
	provider, known := b.providers[p.Provider]
	if !known {
		return nil, backend.Failed.Errorf(backend.Misconfigured,
			"record %s needs the provider %s, which this extension lacks; run trellis-dns, or set spec.type back", p.Name, p.Provider)
	}
	secret, err := actuator.Secret(ctx, p.Secret)
	if err != nil {
		return nil, err
	}
	u, err := b.open(ctx, provider, backend.Config{Secret: secret.Data, Region: p.Region})
	if err != nil {
		return nil, fmt.Errorf("using Secret %s/%s of spec.secretRef: %w", secret.Namespace, secret.Name, err)
	}
	return u, nil
}

func (b *backends) open(ctx context.Context, provider backend.Spec, config backend.Config) (*updater.Updater, error) {
	key := fingerprint(provider.Type, config)
	opened, err := b.opened.get(key, func() (backend.Backend, error) { return provider.Open(ctx, config) })
	if err != nil {
		return nil, err
	}
	if sharer, ok := opened.(backend.Sharer); ok {
		identity, err := sharer.Identity(ctx)
		if err != nil {
			return nil, err
		}
		key = provider.Type + " " + identity
	}
	return b.updaters.get(key, func() (*updater.Updater, error) { return updater.New(opened), nil })
}

func fingerprint(providerType string, config backend.Config) string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q", providerType, config.Region)
	for _, key := range slices.Sorted(maps.Keys(config.Secret)) {
		fmt.Fprintf(hash, " %q %x", key, config.Secret[key])
	}
	return string(hash.Sum(nil))
}

// cache keeps values until they have been idle for idleTime.
type cache[V any] struct {
	mu      sync.Mutex
	entries map[string]*cached[V]
}

type cached[V any] struct {
	value   V
	lastUse time.Time
}

func (c *cache[V]) get(key string, create func() (V, error)) (V, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries[key] == nil {
		value, err := create()
		if err != nil {
			return value, err
		}
		if c.entries == nil {
			c.entries = map[string]*cached[V]{}
		}
		maps.DeleteFunc(c.entries, func(_ string, e *cached[V]) bool { return time.Since(e.lastUse) > idleTime })
		c.entries[key] = &cached[V]{value: value}
	}
	c.entries[key].lastUse = time.Now()
	return c.entries[key].value, nil
}

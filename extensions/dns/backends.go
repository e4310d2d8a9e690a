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
	"github.com/trellis-kit/trellis/extensions/dns/internal/keeper"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

// idleTime is how long an unused credential is kept, such as a token that has been rotated.
const idleTime = 2 * time.Hour

// backends keeps one Keeper for each credential. It goes by a Secret's content, so that copies of one
// Secret in many namespaces share their batches and their rate limit.
type backends struct {
	providers map[string]backend.Spec

	mu      sync.Mutex
	keepers map[string]*usedKeeper
}

type usedKeeper struct {
	*keeper.Keeper
	lastUse time.Time
}

func newBackends(providers []Provider) *backends {
	b := &backends{providers: map[string]backend.Spec{}, keepers: map[string]*usedKeeper{}}
	for _, provider := range providers {
		b.providers[provider.Type()] = backend.SpecOf(provider)
	}
	return b
}

// reach returns the Keeper for a place's provider and Secret.
func (b *backends) reach(ctx context.Context, p place) (*keeper.Keeper, error) {
	provider, known := b.providers[p.Provider]
	if !known {
		return nil, backend.Failed.Errorf(backend.Misconfigured,
			"record %s needs the provider %s, which this extension lacks; run trellis-dns, or set spec.type back", p.Name, p.Provider)
	}
	secret, err := actuator.Secret(ctx, p.Secret)
	if err != nil {
		return nil, err
	}
	k, err := b.open(ctx, provider, backend.Config{Secret: secret.Data, Region: p.Region})
	if err != nil {
		return nil, fmt.Errorf("using Secret %s/%s of spec.secretRef: %w", secret.Namespace, secret.Name, err)
	}
	return k, nil
}

func (b *backends) open(ctx context.Context, provider backend.Spec, config backend.Config) (*keeper.Keeper, error) {
	key := fingerprint(provider.Type, config)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.keepers[key] == nil {
		opened, err := provider.Open(ctx, config)
		if err != nil {
			return nil, err
		}
		maps.DeleteFunc(b.keepers, func(_ string, k *usedKeeper) bool { return time.Since(k.lastUse) > idleTime })
		b.keepers[key] = &usedKeeper{Keeper: keeper.New(opened)}
	}
	b.keepers[key].lastUse = time.Now()
	return b.keepers[key].Keeper, nil
}

func fingerprint(providerType string, config backend.Config) string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q", providerType, config.Region)
	for _, key := range slices.Sorted(maps.Keys(config.Secret)) {
		fmt.Fprintf(hash, " %q %x", key, config.Secret[key])
	}
	return string(hash.Sum(nil))
}

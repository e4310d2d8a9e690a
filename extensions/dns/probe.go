package dns

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	sightings "github.com/trellis-kit/trellis/internal/backends"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

const (
	probeTimeout = 5 * time.Second
	probesAtOnce = 64
)

// watchlist has the services that records live on. Each is asked now and then whether it answers, since an idle
// record would not find out before its next resync. That is one request for a service, however many use it.
type watchlist struct {
	mu    sync.Mutex
	users map[types.UID]use
}

type service struct{ provider, address string }

type use struct {
	service
	prober backend.Prober
	secret string
}

// note has the object count as a user of the service for as long as it is served.
func (w *watchlist) note(ctx context.Context, obj actuator.Object, at place, b backend.Backend) {
	uid := obj.GetUID()
	prober, probes := b.(backend.Prober)
	if !probes {
		w.drop(uid)
		return
	}
	secret := types.NamespacedName{Namespace: cmp.Or(at.Secret.Namespace, obj.GetNamespace()), Name: at.Secret.Name}
	actuator.OnForget(ctx, w, func() { w.drop(uid) })
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.users == nil {
		w.users = map[types.UID]use{}
	}
	w.users[uid] = use{service{at.Provider, prober.Address()}, prober, secret.String()}
}

func (w *watchlist) drop(uid types.UID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.users, uid)
}

type watched struct {
	prober  backend.Prober
	secrets sets.Set[string]
}

func (w *watchlist) services() map[service]watched {
	w.mu.Lock()
	defer w.mu.Unlock()
	all := map[service]watched{}
	for _, u := range w.users {
		if _, seen := all[u.service]; !seen {
			all[u.service] = watched{u.prober, sets.New[string]()}
		}
		all[u.service].secrets.Insert(u.secret)
	}
	return all
}

// run probes until the context ends.
func (w *watchlist) run(ctx context.Context, period time.Duration) {
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	var before map[service]watched
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		now := w.services()
		for s := range before {
			if _, used := now[s]; !used {
				sightings.Forget(s.provider, s.address)
			}
		}
		probeAll(ctx, now)
		before = now
	}
}

func probeAll(ctx context.Context, services map[service]watched) {
	ofProvider := map[string]int{}
	for s := range services {
		ofProvider[s.provider]++
	}
	var group errgroup.Group
	group.SetLimit(probesAtOnce)
	for s, w := range services {
		group.Go(func() error {
			up := answers(ctx, w.prober)
			if !up { // One lost packet is no outage.
				up = answers(ctx, w.prober)
			}
			if ctx.Err() == nil {
				sightings.Saw(sightings.Sighting{
					Type: s.provider, Address: s.address, Up: up, Secrets: slices.Sorted(maps.Keys(w.secrets)), Sole: ofProvider[s.provider] == 1,
				})
			}
			return nil
		})
	}
	_ = group.Wait() // None fails.
}

func answers(ctx context.Context, prober backend.Prober) bool {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	return prober.Answers(ctx)
}

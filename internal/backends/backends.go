// Package backends knows which of the systems that this process talks to answer, for its metrics and its Lease.
package backends

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/trellis-kit/trellis/internal/presence"
	"github.com/trellis-kit/trellis/internal/redact"
)

const (
	// memory is how long a backend is still reported after the last request to it.
	memory = 2 * time.Minute
	// Tenants name backends, so only so many get a series of their own, and the rest share one for each type.
	maxSeries = 100
	others    = "other"
	// A Lease is written every few seconds, and must stay small.
	maxOutages, maxSecrets = 10, 100
	maxAddress             = 255
)

var (
	upDesc = prometheus.NewDesc("trellis_backend_up", "Whether a backend answered when it was last asked.", []string{"type", "backend"}, nil)
	known  = &register{}
)

func init() { metrics.Registry.MustRegister(known) }

// Sighting is the outcome of a request.
type Sighting struct {
	Type, Address string
	Up            bool
	// Secrets lead to the backend, as NAMESPACE/NAME. Without any an outage is not announced.
	Secrets []string
	// Sole says that the type has no other backend.
	Sole bool
}

// Saw notes whether a backend has answered.
func Saw(s Sighting) { known.saw(s, time.Now()) }

// Forget drops a backend that is no longer in use.
func Forget(backendType, address string) {
	known.mu.Lock()
	defer known.mu.Unlock()
	delete(known.entries, key{backendType, address})
}

// Down returns the outages to announce.
func Down() []presence.Outage { return known.down(time.Now()) }

type key struct{ backendType, address string }

type entry struct {
	Sighting
	since, last time.Time
}

type register struct {
	mu      sync.Mutex
	entries map[key]entry
}

func (r *register) saw(s Sighting, now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	k := key{s.Type, s.Address}
	before, seen := r.entries[k]
	if !seen || before.Up != s.Up {
		before.since = now
	}
	if r.entries == nil {
		r.entries = map[key]entry{}
	}
	s.Address = redact.Truncate(s.Address, maxAddress)
	r.entries[k] = entry{s, before.since, now}
}

// recent drops the backends that have not been asked for a while, and returns the others, those that are down first.
func (r *register) recent(now time.Time) []entry {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.entries, func(_ key, e entry) bool { return now.Sub(e.last) > memory })
	return slices.SortedFunc(maps.Values(r.entries), func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.value(), b.value()), strings.Compare(a.Type, b.Type), strings.Compare(a.Address, b.Address))
	})
}

func (e entry) value() float64 {
	if e.Up {
		return 1
	}
	return 0
}

func (r *register) down(now time.Time) (outages []presence.Outage) {
	for _, e := range r.recent(now) {
		if e.Up || len(e.Secrets) == 0 || len(outages) == maxOutages {
			continue
		}
		outage := presence.Outage{Type: e.Type, Address: e.Address, Since: e.since.UTC().Truncate(time.Second)}
		if !e.Sole || len(e.Secrets) <= maxSecrets {
			outage.Secrets = e.Secrets[:min(len(e.Secrets), maxSecrets)]
		}
		outages = append(outages, outage)
	}
	return outages
}

func (*register) Describe(into chan<- *prometheus.Desc) { into <- upDesc }

func (r *register) Collect(into chan<- prometheus.Metric) {
	sent := map[key]bool{}
	for i, e := range r.recent(time.Now()) {
		k := key{e.Type, e.Address}
		if i >= maxSeries {
			k.address = others
		}
		if !sent[k] { // The first is the worst.
			sent[k] = true
			into <- prometheus.MustNewConstMetric(upDesc, prometheus.GaugeValue, e.value(), k.backendType, k.address)
		}
	}
}

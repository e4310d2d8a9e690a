package clientmap

import (
	"errors"
	"net/url"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

// dropSeries forgets the requests to a server that has no user left. Tenants name servers, so they would pile up.
func (m *Map) dropSeries(server string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, e := range m.entries {
		if e.remote.config.Host == server {
			return
		}
	}
	// controller-runtime does not export its counter, but the registry hands it to whoever registers an equal one.
	twin := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "rest_client_requests_total", Help: "Number of HTTP requests, partitioned by status code, method, and host.",
	}, []string{"code", "method", "host"})
	taken, _ := errors.AsType[prometheus.AlreadyRegisteredError](metrics.Registry.Register(twin))
	if requests, ok := taken.ExistingCollector.(*prometheus.CounterVec); ok {
		address, _ := url.Parse(server) // It has been validated.
		requests.DeletePartialMatch(prometheus.Labels{"host": address.Host})
	}
}

package clientmap

import (
	"sync/atomic"

	"golang.org/x/sync/singleflight"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/restmapper"
)

// mapper asks the cluster when it meets an unknown kind. The usual mappers do so under a lock, behind which the
// users of a hanging cluster wait one timeout each. Here they share one request, and known kinds never wait.
type mapper struct {
	given      meta.RESTMapper
	discovery  discovery.DiscoveryInterface
	discovered atomic.Pointer[meta.RESTMapper]
	flight     singleflight.Group
}

func ask[R any](m *mapper, question func(meta.RESTMapper) (R, error)) (answer R, err error) {
	for _, known := range []*meta.RESTMapper{&m.given, m.discovered.Load()} {
		if known == nil || *known == nil {
			continue
		}
		if answer, err = question(*known); !meta.IsNoMatchError(err) {
			return answer, err
		}
	}
	if _, err, _ = m.flight.Do("", func() (any, error) { return nil, m.discover() }); err != nil {
		return answer, err
	}
	return question(*m.discovered.Load())
}

func (m *mapper) discover() error {
	groups, err := restmapper.GetAPIGroupResources(m.discovery)
	if err == nil {
		m.discovered.Store(new(restmapper.NewDiscoveryRESTMapper(groups)))
	}
	return err
}

// Reset forgets what was discovered. Helm calls it after it has installed CRDs.
func (m *mapper) Reset() { m.discovered.Store(new(meta.RESTMapper(meta.MultiRESTMapper{}))) }

func (m *mapper) KindFor(resource schema.GroupVersionResource) (schema.GroupVersionKind, error) {
	return ask(m, func(in meta.RESTMapper) (schema.GroupVersionKind, error) { return in.KindFor(resource) })
}

func (m *mapper) KindsFor(resource schema.GroupVersionResource) ([]schema.GroupVersionKind, error) {
	return ask(m, func(in meta.RESTMapper) ([]schema.GroupVersionKind, error) { return in.KindsFor(resource) })
}

func (m *mapper) ResourceFor(input schema.GroupVersionResource) (schema.GroupVersionResource, error) {
	return ask(m, func(in meta.RESTMapper) (schema.GroupVersionResource, error) { return in.ResourceFor(input) })
}

func (m *mapper) ResourcesFor(input schema.GroupVersionResource) ([]schema.GroupVersionResource, error) {
	return ask(m, func(in meta.RESTMapper) ([]schema.GroupVersionResource, error) { return in.ResourcesFor(input) })
}

func (m *mapper) RESTMapping(kind schema.GroupKind, versions ...string) (*meta.RESTMapping, error) {
	return ask(m, func(in meta.RESTMapper) (*meta.RESTMapping, error) { return in.RESTMapping(kind, versions...) })
}

func (m *mapper) RESTMappings(kind schema.GroupKind, versions ...string) ([]*meta.RESTMapping, error) {
	return ask(m, func(in meta.RESTMapper) ([]*meta.RESTMapping, error) { return in.RESTMappings(kind, versions...) })
}

func (m *mapper) ResourceSingularizer(resource string) (string, error) {
	kind, err := m.KindFor(schema.GroupVersionResource{Resource: resource})
	_, singular := meta.UnsafeGuessKindToResource(kind)
	return singular.Resource, err
}
